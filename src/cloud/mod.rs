//! Reads from clouds, and nothing else: no call here writes.

mod gcp;
mod pace;

pub use gcp::Gcp;

use crate::config::{Config, secret_from_env};
use crate::model::{Policy, Scope, Time};
use crate::net::{Failure, Http};

/// The answer about one reader: a scope whose read may cover others.
pub struct Reading {
    /// When the attempt that succeeded began.
    pub at: Time,
    /// None when the scope no longer exists.
    pub policies: Option<Vec<(Scope, Policy)>>,
}

pub struct Clouds {
    pub gcp: Gcp,
}

/// The scope to read in order to learn this one's policy; None where there is no live reader.
pub fn reader_of(scope: &Scope) -> Option<Scope> {
    gcp::can_read(scope).then(|| scope.clone())
}

impl Clouds {
    pub fn new(config: &Config, http: &Http) -> anyhow::Result<Self> {
        let token = secret_from_env(gcp::TOKEN)?;
        Ok(Self { gcp: Gcp::new(&config.gcp, http.clone(), token) })
    }

    /// With this token, whatever the environment holds.
    pub fn with_token(config: &Config, http: &Http, token: &str) -> Self {
        Self { gcp: Gcp::new(&config.gcp, http.clone(), Some(token.into())) }
    }

    pub async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        self.gcp.read(reader).await
    }
}
