//! Google Cloud. `cloud` and `provider` are pure, and so is all that they use; the rest calls Google's JSON APIs.

mod acl;
mod adopt;
mod ancestry;
mod audit_config;
mod auth;
mod binding;
mod bucket;
mod claims;
mod client;
mod cloud;
mod config;
mod dataset;
mod doctor;
mod family;
mod follows;
mod group;
mod hcl;
mod log;
mod log_entry;
mod made_up;
mod member;
mod modules;
mod names;
mod object;
mod pattern;
mod policy_data;
mod project;
mod provider;
mod read;
mod role;
mod route;
mod scope;
mod types;

use std::sync::Arc;

pub use auth::{Auth, QUOTA_PROJECT};
use client::Google;
pub use cloud::GoogleCloud;
pub use config::Config;
pub use member::member;
pub use scope::project_scope;

use super::{Access, Ancestry, Diagnosis, DiscoveredScope, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Adoption, Cloud, Grant, Scope, Time};
use crate::net::pace::Ledger;
use crate::net::{Failure, Pages};

#[async_trait::async_trait]
impl Reader for Google {
    fn cloud(&self) -> &'static dyn Cloud {
        &GoogleCloud
    }

    fn table(&self) -> &dyn Table {
        &self.config
    }

    fn share_quota(&self, ledger: Arc<dyn Ledger>) {
        self.paces.ledger.get_or_init(|| ledger);
    }

    async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        match (group::address_of(reader), role::role_of(reader)) {
            (Some(address), _) => self.read_group(reader, address).await,
            (_, Some(name)) => self.read_role(reader, name).await,
            _ => self.read_policy(reader).await,
        }
    }

    async fn ancestry(&self, scope: &Scope) -> Result<Ancestry, Failure> {
        self.ancestry_of(scope).await
    }

    /// One call can search the logs of many projects, so all are of one batch.
    async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure> {
        let name = match bucket::bucket_of(reader) {
            _ if !self.config.audit || role::role_of(reader).is_some() => None,
            Some(bucket) => Some(format!("projects/{}", self.project_of_bucket(bucket).await?)),
            None => log::log_of(reader),
        };
        Ok(name.map(|name| LogId { cloud: GoogleCloud.terms().cloud.into(), batch: String::new(), name }))
    }

    async fn log_entries(&self, logs: &[LogId], since: Time) -> Pages<(Scope, LogEntry)> {
        self.search_logs(&logs.iter().map(|log| log.name.as_str()).collect::<Vec<_>>(), since).await
    }

    async fn discover(&self, root: &str) -> Result<Vec<DiscoveredScope>, Failure> {
        let projects = self.projects_under(root, |folder| self.config.excludes(folder)).await?.into_iter();
        Ok(projects
            .map(|project| DiscoveredScope {
                alias: project.number().map(str::to_owned),
                placement: project
                    .parent
                    .map(|parent| (project_scope(&project.project_id), scope::scope("cloudresourcemanager", &parent))),
                name: project.project_id,
            })
            .collect())
    }

    async fn resolve_alias(&self, number: &str) -> Result<String, Failure> {
        self.project_id(number).await
    }

    async fn alias_of_project(&self, scope: &Scope) -> Option<String> {
        self.project_number(scope).await
    }

    async fn adoptions(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        self.adopt(scope, grants).await
    }

    fn remedy(&self, access: Access, failure: &Failure) -> Option<String> {
        doctor::remedy(access, failure)
    }

    async fn diagnose(&self, readers: &[&Scope], _: &[&Scope]) -> Vec<Diagnosis> {
        self.diagnose_project_numbers(readers).await
    }
}
