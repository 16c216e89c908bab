//! AWS. `cloud` and `provider` are pure, and so is all that they use; the rest calls IAM, STS, S3, CloudTrail and Identity Center.

mod adopt;
mod auth;
mod bucket;
mod call;
mod claims;
mod client;
mod cloud;
mod clue;
mod config;
mod details;
mod doctor;
mod document;
mod follows;
mod hcl;
mod hosts;
mod identity_center;
mod lake;
mod lambda;
mod log;
mod log_entry;
mod names;
mod organization;
mod permission_set;
mod policy_document;
mod provider;
mod read;
mod resource_policy;
mod tools;
mod types;

use std::sync::Arc;

pub use auth::{Session, Sources};
pub use call::Call;
use client::Aws;
pub use cloud::AwsCloud;
pub use config::{Config, home};
use names::Arn;

use super::{Access, Diagnosis, DiscoveredScope, LogId, Reader, Reading, Table};
use crate::history::LogEntry;
use crate::model::{Adoption, Cloud, FailureKind, Grant, Home, Scope, Site, Time};
use crate::net::pace::Ledger;
use crate::net::{Failure, Pages};

#[async_trait::async_trait]
impl Reader for Aws {
    fn cloud(&self) -> &'static dyn Cloud {
        &AwsCloud
    }

    fn table(&self) -> &dyn Table {
        &self.config
    }

    fn share_quota(&self, ledger: Arc<dyn Ledger>) {
        self.paces.ledger.get_or_init(|| ledger);
    }

    async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        self.read_scope(reader, None).await
    }

    async fn read_from(&self, reader: &Scope, site: &Site) -> Result<Reading, Failure> {
        self.read_scope(reader, Some(site)).await
    }

    /// A call searches one account's events, so each is a batch of its own.
    async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure> {
        let log =
            || LogId { cloud: AwsCloud.terms().cloud.into(), batch: reader.to_string(), name: reader.to_string() };
        Ok((self.config.audit && Arn::of(reader).is_some_and(|arn| arn.is_account())).then(log))
    }

    async fn log_entries(&self, logs: &[LogId], since: Time) -> Pages<(Scope, LogEntry)> {
        let [log] = logs else { return Pages::failed(Failure::lasting("an account's events are searched alone")) };
        let scope = Scope::from_canonical(&log.name);
        let Pages { items, failure } = self.search_trail(&scope, since).await.unwrap_or_else(Pages::failed);
        Pages { items: items.into_iter().map(|entry| (scope.clone(), entry)).collect(), failure }
    }

    async fn discover(&self, _: &str) -> Result<Vec<DiscoveredScope>, Failure> {
        self.active_accounts().await
    }

    async fn own_home(&self) -> Option<Home> {
        Arn::of(&self.own_account().await.ok()?).map(|arn| Home::in_realm(arn.partition, arn.account))
    }

    fn learn_site(&self, bucket: &Scope, site: &Site) {
        self.bucket_sites.insert(bucket.clone(), site.clone());
    }

    async fn adoptions(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        self.adopt(scope, grants).await
    }

    fn remedy(&self, access: Access, failure: &Failure) -> Option<String> {
        doctor::remedy(access, failure)
    }

    async fn diagnose(&self, readers: &[&Scope], _: &[&Scope]) -> Vec<Diagnosis> {
        if readers.is_empty() {
            return Vec::new();
        }
        vec![Diagnosis::new("AWS identity".into(), self.caller().await, |_| None)]
    }
}

impl Aws {
    /// No 404 but a bucket's own says that a scope is gone.
    async fn read_scope(&self, reader: &Scope, site: Option<&Site>) -> Result<Reading, Failure> {
        let arn = Arn::of(reader).ok_or(Failure::lasting("no live reader"))?;
        let read = if arn.is_bucket() {
            self.read_bucket(reader, arn, site).await
        } else if identity_center::is_its_scope(&arn) {
            self.read_identity_center(reader, arn).await
        } else {
            self.read_account(reader, arn).await
        };
        read.map_err(|failure| match failure.kind {
            FailureKind::Gone => Failure { kind: FailureKind::Invalid, ..failure },
            _ => failure,
        })
    }
}
