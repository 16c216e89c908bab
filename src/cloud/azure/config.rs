//! The `[azure]` table of the config.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::{Azure, Environment, subscription_scope};
use crate::cloud::{Reader, Table};
use crate::model::Scope;
use crate::net::Http;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub subscriptions: Vec<String>,
    pub credential: Option<Credential>,
    #[serde(deserialize_with = "crate::net::endpoint")]
    pub endpoint: String,
    pub reads_per_minute: NonZeroU32,
    pub audit: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            subscriptions: Vec::new(),
            credential: None,
            endpoint: Environment::of_variable().unwrap_or(Environment::Public).endpoint().into(),
            reads_per_minute: const { NonZeroU32::new(750).unwrap() },
            audit: true,
        }
    }
}

#[derive(Clone, Copy, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Credential {
    Managed,
    Certificate,
    Secret,
    /// A token from another issuer, by OpenID Connect.
    Workload,
    Cli,
}

impl Table for Config {
    fn reader(&self, http: Http, token: Option<&str>) -> Box<dyn Reader> {
        Box::new(Azure::new(self, http, token))
    }

    fn listed_scopes(&self) -> Vec<Scope> {
        self.subscriptions.iter().map(|id| subscription_scope(id)).collect()
    }
}
