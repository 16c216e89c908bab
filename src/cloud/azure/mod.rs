//! Azure. `cloud` and `provider` are pure, and so is all that they use; the rest calls Resource Manager and Graph.

mod adopt;
mod ancestry;
mod auth;
mod certificate;
mod claims;
mod client;
mod cloud;
mod cluster;
mod config;
mod credential;
mod definition;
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

use super::{Access, Ancestry, Diagnosis, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Adoption, Cloud, Grant, Lookup, Member, Role, Scope, Site, Time};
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
        self.read_from(reader, &Site::default()).await
    }

    async fn read_from(&self, reader: &Scope, site: &Site) -> Result<Reading, Failure> {
        let reading = match (vault_of(reader), group_of(reader)) {
            _ if let Some(role) = definition::role_of(reader) => {
                let home = site.home.clone().or_else(|| self.role_homes.get(reader));
                return self.read_definition(reader, role, home.as_ref()).await;
            }
            (Some(vault), _) => self.read_vault(reader, vault).await?,
            (_, Some(group)) => self.read_group(reader, group).await?,
            _ => return self.read_assignments(reader, reader).await,
        };
        Ok(self.with_member_names(reading, &[]).await)
    }

    fn learn_site(&self, reader: &Scope, site: &Site) {
        match site.home.clone().filter(|_| definition::role_of(reader).is_some()) {
            Some(home) => self.role_homes.insert(reader.clone(), home),
            None => drop(self.role_homes.remove(reader)),
        }
    }

    async fn ancestry(&self, scope: &Scope) -> Result<Ancestry, Failure> {
        self.ancestry_of(scope).await
    }

    async fn read_from_below(&self, scope: &Scope, heir: &Scope) -> Option<Reading> {
        let Some(role) = definition::role_of(scope) else { return self.read_inherited(scope, heir).await };
        self.role_places.insert(Role::new(role), heir.to_string());
        self.read_definition(scope, role, None).await.ok()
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
        let has_log =
            self.config.audit && !is_root(reader) && group_of(reader).or(definition::role_of(reader)).is_none();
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
