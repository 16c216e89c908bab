//! Azure. `dialect` and `provider` are pure, and so is all that they use; the rest calls Resource Manager.

mod auth;
mod claims;
mod client;
mod config;
mod dialect;
mod doctor;
mod log;
mod names;
mod object;
mod provider;
mod read;
mod roles;

use std::sync::Arc;

use futures_util::future::join_all;

pub use auth::Auth;
use client::Azure;
pub use config::Config;
pub use dialect::AzureDialect;
use names::subscription_scope;
#[cfg(test)]
pub use names::{grant, scope};

use super::{Access, Diagnosis, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Dialect, Role, Scope, Time};
use crate::net::Failure;
use crate::net::pace::Ledger;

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
    fn log_of(&self, reader: &Scope) -> Option<LogId> {
        let log = || LogId { cloud: AzureDialect.terms().cloud, batch: reader.to_string(), name: reader.to_string() };
        self.config.audit.then(log)
    }

    async fn log_entries(&self, logs: &[LogId], since: Time) -> Result<Vec<(Scope, LogEntry)>, Failure> {
        let mut entries = Vec::new();
        for log in logs {
            entries.extend(self.search_log(&log.name, since).await?);
        }
        Ok(entries)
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
