//! Azure. `dialect` and `provider` are pure, and so is all that they use; the rest calls Resource Manager.

mod auth;
mod certificate;
mod claims;
mod client;
mod config;
mod credential;
mod dialect;
mod doctor;
mod environment;
mod log;
mod names;
mod object;
mod oidc;
mod pim;
mod provider;
mod read;
mod roles;

use std::sync::Arc;

use futures_util::future::join_all;

pub use auth::Auth;
use client::Azure;
pub use config::Config;
pub use dialect::AzureDialect;
pub use environment::Environment;
#[cfg(test)]
pub use names::{grant, scope};
use names::{is_root, subscription_scope};

use super::{Access, Diagnosis, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Dialect, Role, Scope, Time};
use crate::net::pace::Ledger;
use crate::net::{Failure, Pages};

#[async_trait::async_trait]
impl Reader for Azure {
    fn dialect(&self) -> &'static dyn Dialect {
        &AzureDialect
    }

    fn table(&self) -> &dyn Table {
        &self.config
    }

    fn share_quota(&self, ledger: Arc<dyn Ledger>) {
        self.paces.ledger.get_or_init(|| ledger);
    }

    async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        self.read_assignments(reader).await
    }

    /// A call searches one log, so each is a batch of its own.
    async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure> {
        let log = || LogId { cloud: AzureDialect.terms().cloud, batch: reader.to_string(), name: reader.to_string() };
        Ok((self.config.audit && !is_root(reader)).then(log))
    }

    async fn log_entries(&self, logs: &[LogId], since: Time) -> Pages<(Scope, LogEntry)> {
        match logs {
            [log] => self.search_log(&log.name, since).await,
            _ => Pages::failed(Failure::lasting("an Activity Log is searched alone")),
        }
    }

    async fn role_named(&self, scope: &Scope, name: &str) -> Option<Role> {
        self.find_role(scope, name).await
    }

    fn remedy(&self, access: Access, failure: &Failure) -> Option<String> {
        doctor::remedy(access, failure)
    }

    async fn diagnose(&self, _: &[&Scope], readable: &[&Scope]) -> Vec<Diagnosis> {
        join_all(readable.iter().map(|reader| self.diagnose_activations(reader))).await
    }
}
