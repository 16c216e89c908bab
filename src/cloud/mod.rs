//! Reads from clouds, and nothing else: no call here writes.

mod azure;
mod gcp;
mod pace;

pub use azure::Auth as AzureAuth;
pub use gcp::{Auth as GoogleAuth, Gcp};

use crate::config::Config;
use crate::history::LogEntry;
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
    pub const LOGS_IN_A_CALL: usize = 100;

    pub fn new(config: &Config, http: &Http) -> Self {
        Self { gcp: Gcp::new(&config.gcp, http.clone(), GoogleAuth::for_policies()) }
    }

    /// With this token, whatever the environment holds.
    pub fn with_token(config: &Config, http: &Http, token: &str) -> Self {
        Self { gcp: Gcp::new(&config.gcp, http.clone(), GoogleAuth::with_token(token)) }
    }

    pub async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        self.gcp.read(reader).await
    }

    /// The audit log that holds a reader's changes, if it is known and wanted.
    pub fn log_of(&self, reader: &Scope) -> Option<String> {
        self.gcp.log_of(reader)
    }

    /// Logs of one group can be asked for in one call.
    pub fn log_group(&self, _log: &str) -> Option<String> {
        None
    }

    pub async fn log_entries(&self, logs: &[String], since: Time) -> Result<Vec<(Scope, LogEntry)>, Failure> {
        self.gcp.log_entries(logs, since).await
    }
}
