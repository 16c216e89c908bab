//! Each kind of read, as a fetch that writes nothing and a record that calls nobody. No read waits for another.
//!
//! One that fails records the failure against its source, and leaves the last good read standing.

pub mod account;
mod agents;
mod code;
pub mod context;
pub mod discovery;
pub mod listing;
pub mod logs;
pub mod policy;
mod replaced;
pub mod state;
mod versions;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use futures_util::FutureExt;
use sqlx::Connection;

use super::Pipeline;
use crate::model::{SourceType, Time};
use crate::net::Failure;
use crate::store::queue::{Job, JobKind};
use crate::store::{Db, Result, source};

/// What a process keeps only to save work.
#[derive(Default)]
pub struct Memory {
    search: listing::LastSearch,
    sources: state::Sources,
    agents: agents::Placed,
    log_splits: std::sync::atomic::AtomicUsize,
}

pub enum Fetched {
    /// A state that is as it was, and that answered last time too. Most are, and they are recorded together.
    SameState,
    /// The config no longer has it.
    Unwanted,
    Listing(listing::Read),
    State(state::Read),
    Versions(Box<versions::Batch>),
    Policy(policy::Read),
    Logs(logs::Found),
    LogCall(logs::Answer),
    Discovery(Vec<crate::cloud::DiscoveredScope>),
    Alias(String),
    Ancestry(crate::cloud::Ancestry),
    Account(Option<crate::model::Home>),
}

/// What a source gave, or why it did not.
type Outcome<T> = std::result::Result<T, Failure>;

pub struct Done {
    pub job: Job,
    pub began: Time,
    pub fetched: anyhow::Result<Fetched>,
}

impl Pipeline {
    /// How many reads a lane has at once, and how many if some have stalled.
    pub(super) fn places(&self, kind: JobKind, lane: &str) -> RangeInclusive<usize> {
        match kind {
            JobKind::Policy => {
                // About two seconds of quota, which is all that an urgent read can wait behind.
                let by_quota = self.config.clouds.all().iter().filter_map(|table| table.reads_at_once()).min();
                let usual = self.config.concurrent_reads.map_or(by_quota.unwrap_or(0).clamp(8, 48), Into::into);
                usual..=usual
            }
            // A read on disk is slow only for want of a core, and more of them would only take memory.
            JobKind::State | JobKind::Listing if !lane.contains(listing::ON_DISK) => 8..=128,
            // Fewer, so that they leave the cores and the server to fresh reads.
            JobKind::Versions => 2..=4,
            _ => 8..=8,
        }
    }

    pub(super) async fn fetch(self: Arc<Self>, job: Job, began: Time) -> anyhow::Result<Fetched> {
        match (job.kind, self.readers.clone()) {
            (JobKind::Listing, _) => listing::fetch(&self, &job).await,
            (JobKind::State, _) => state::fetch(self, &job, began).await,
            (JobKind::Versions, _) => versions::fetch(&self, &job, began).await,
            (_, None) => Ok(Fetched::Unwanted),
            (JobKind::Policy, Some(readers)) => policy::fetch(&self, &readers, &job).await,
            (JobKind::Logs, Some(readers)) => logs::find(&self, &readers).await,
            (JobKind::LogCall, Some(readers)) => logs::fetch(&self, &readers, &job).await,
            (JobKind::Discovery, Some(readers)) => discovery::fetch(&readers, &job).await,
            (JobKind::Alias, Some(readers)) => discovery::fetch_alias(&readers, &job).await,
            (JobKind::Ancestry, Some(readers)) => context::fetch(&readers, &job).await,
            (JobKind::Account, Some(readers)) => account::fetch(&self, &readers).await,
        }
    }

    pub(super) async fn record_batch(&self, db: &mut Db, mut batch: Vec<Done>) -> anyhow::Result<()> {
        let same = Vec::from_iter(batch.extract_if(.., |done| matches!(done.fetched, Ok(Fetched::SameState))));
        if let Some(earliest) = same.iter().map(|done| done.began).min() {
            let names = BTreeSet::from_iter(same.iter().map(|done| done.job.name.as_str()));
            source::all_succeeded(db, SourceType::State, names, earliest).await?;
        }
        for Done { job, began, fetched } in batch {
            let failure = match fetched.map_err(anyhow::Error::downcast::<sqlx::Error>) {
                Ok(fetched) => self.record_alone(db, &job, fetched, began).await?,
                // A database that is away says nothing about the source.
                Err(Ok(error)) if !crate::store::is_about_the_data(&error) => return Err(error.into()),
                Err(Ok(error)) => Some(Failure::lasting(error)),
                Err(Err(error)) => Some(error.into()),
            };
            if let Some(failure) = failure {
                self.record_failure(db, &job, failure, began).await?;
            }
        }
        Ok(())
    }

    /// What the database will not take costs only this job.
    async fn record_alone(&self, db: &mut Db, job: &Job, fetched: Fetched, at: Time) -> Result<Option<Failure>> {
        let mut savepoint = db.begin().await?;
        let record = async {
            match fetched {
                Fetched::SameState | Fetched::Unwanted => Ok(()),
                Fetched::Listing(listed) => listing::record(self, &mut savepoint, job, Ok(listed), at).await,
                Fetched::State(read) => state::record(self, &mut savepoint, job, Ok(read), at).await,
                Fetched::Versions(batch) => versions::record(self, &mut savepoint, job, Ok(*batch), at).await,
                Fetched::Policy(read) => policy::record(self, &mut savepoint, job, read).await,
                Fetched::Logs(found) => logs::ask_for_calls(self, &mut savepoint, job, found, at).await,
                Fetched::LogCall(answer) => logs::record(self, &mut savepoint, job, answer, at).await,
                Fetched::Discovery(found) => discovery::record(&mut savepoint, job, Ok(found), at).await,
                Fetched::Alias(name) => crate::store::alias::add(&mut savepoint, &job.name, &name).await,
                Fetched::Ancestry(ancestry) => context::record(&mut savepoint, job, Ok(ancestry), at).await,
                Fetched::Account(own) => account::record(self, &mut savepoint, own, at).await,
            }
        };
        let recorded = std::panic::AssertUnwindSafe(record).catch_unwind().await;
        match recorded.unwrap_or_else(|_| Err(sqlx::Error::Encode("flapwatch has a bug; the log has more".into()))) {
            Ok(()) => savepoint.commit().await.map(|()| None),
            Err(error) if crate::store::is_about_the_data(&error) => {
                savepoint.rollback().await?;
                Ok(Some(Failure::lasting(format!("it cannot be stored: {error}"))))
            }
            Err(error) => Err(error),
        }
    }

    async fn record_failure(&self, db: &mut Db, job: &Job, failure: Failure, at: Time) -> Result<()> {
        match job.kind {
            JobKind::Listing => listing::record(self, db, job, Err(failure), at).await,
            JobKind::State => state::record(self, db, job, Err(failure), at).await,
            JobKind::Versions => versions::record(self, db, job, Err(failure), at).await,
            JobKind::Policy => policy::record(self, db, job, policy::Read::failed(failure, at)).await,
            JobKind::Discovery | JobKind::Alias => discovery::record(db, job, Err(failure), at).await,
            JobKind::Ancestry => context::record(db, job, Err(failure), at).await,
            JobKind::LogCall => logs::record(self, db, job, logs::Answer::failed(failure), at).await,
            JobKind::Logs | JobKind::Account => {
                tracing::warn!(job = %job.kind, error = %failure, "cannot read");
                Ok(())
            }
        }
    }

    /// What is done once for a batch, and not for each job in it.
    pub(super) async fn follow_up(&self, db: &mut Db, finished: &[Job]) -> Result<()> {
        if finished.iter().any(|job| matches!(job.kind, JobKind::Discovery | JobKind::Alias)) {
            discovery::update_listed_scopes(self, db, self.now()).await?;
        }
        Ok(())
    }
}
