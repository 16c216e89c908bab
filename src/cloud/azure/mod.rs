//! Azure. `cloud` and `provider` are pure, and so is all that they use; the rest calls Resource Manager and Graph.

mod adopt;
mod auth;
mod certificate;
mod claims;
mod client;
mod cloud;
mod cluster;
mod config;
mod credential;
mod doctor;
mod environment;
mod graph;
mod group;
mod log;
mod names;
mod object;
mod oidc;
mod pim;
mod provider;
mod read;
mod roles;
mod vault;
mod vault_read;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use auth::Auth;
use client::Azure;
pub use cloud::AzureCloud;
pub use config::Config;
pub use environment::Environment;
use names::{VAULTS, group_of, is_root, subscription_of, subscription_scope, vault_of};
#[cfg(test)]
pub use names::{grant, scope};

use super::{Access, Diagnosis, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Adoption, Cloud, Grant, Lookup, Member, Role, Scope, Time};
use crate::net::pace::Ledger;
use crate::net::{Failure, Pages};

#[async_trait::async_trait]
impl Reader for Azure {
    fn cloud(&self) -> &'static dyn Cloud {
        &AzureCloud
    }

    fn table(&self) -> &dyn Table {
        &self.config
    }

    fn share_quota(&self, ledger: Arc<dyn Ledger>) {
        self.paces.ledger.get_or_init(|| ledger);
    }

    async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        let reading = match (vault_of(reader), group_of(reader)) {
            (Some(vault), _) => self.read_vault(reader, vault).await?,
            (_, Some(group)) => self.read_group(reader, group).await?,
            _ => return self.read_assignments(reader).await,
        };
        Ok(self.with_member_names(reading, &[]).await)
    }

    /// Without an assignment nothing tells another tenant's principal from a deleted one, so only names count.
    async fn name_members(&self, ids: &BTreeSet<Member>) -> Vec<(Member, Lookup)> {
        let lookups = self.look_up(ids).await.unwrap_or_default();
        lookups.into_iter().filter(|(_, lookup)| matches!(lookup, Lookup::Found(_))).collect()
    }

    /// A call searches one log, so each is a batch of its own.
    async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure> {
        let name = match vault_of(reader).and(subscription_of(reader)) {
            Some(subscription) => format!("{}{VAULTS}", subscription_scope(subscription)),
            None => reader.to_string(),
        };
        let has_log = self.config.audit && !is_root(reader) && group_of(reader).is_none();
        Ok(has_log.then(|| LogId { cloud: AzureCloud.terms().cloud.into(), batch: name.clone(), name }))
    }

    async fn log_entries(&self, logs: &[LogId], since: Time) -> Pages<(Scope, LogEntry)> {
        match logs {
            [log] => self.search_log(&log.name, since).await,
            _ => Pages::failed(Failure::lasting("an Activity Log is searched alone")),
        }
    }

    async fn name_roles(&self, roles: BTreeMap<Role, Scope>) -> Vec<(Role, String)> {
        self.names_of(roles).await
    }

    async fn role_named(&self, scope: &Scope, name: &str) -> Option<Role> {
        self.find_role(scope, name).await
    }

    async fn adoptions(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        self.adopt(scope, grants).await
    }

    fn remedy(&self, access: Access, failure: &Failure) -> Option<String> {
        doctor::remedy(access, failure)
    }

    async fn diagnose(&self, _: &[&Scope], readable: &[&Scope]) -> Vec<Diagnosis> {
        self.diagnose_extras(readable).await
    }
}
