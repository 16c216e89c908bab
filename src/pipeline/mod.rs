//! The one pipeline behind `serve`, `scan` and `check`: read, store, detect, tell.
//!
//! Every read is a row in one queue. `passes` asks for reads, and `runner` leases them and has `jobs` fetch and record
//! each, which marks scopes dirty. `judge` runs the rules on the dirty scopes. The parts meet only in the database, so they
//! can run in turn, as in a scan, or side by side, as in the daemon.

mod actions;
mod aliases;
mod facts;
mod jobs;
mod judge;
mod passes;
mod plan;
mod progress;
mod record;
mod retention;
mod runner;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use actions::Refusal;
use jobs::{context, listing};
use passes::OF_STATES;
pub use passes::Ticker;
pub use plan::UnknownState;
use progress::Progress;
use runner::Runner;
use strum::VariantArray;

use crate::alert::Route;
use crate::backend::{Backends, Search};
use crate::clock::{self, Clock};
use crate::cloud::Readers;
use crate::config::Config;
use crate::model::Time;
use crate::net::Http;
use crate::store::queue::{self, Freshness, JobKind};
use crate::store::setting::{self, Setting};
use crate::store::{self, Store};
use crate::sync::WakeUp;

/// A scan reads a state or a policy again when the other changed under it, but does not chase a busy one for ever.
const ROUNDS: usize = 3;
/// Enough for the deepest group on the highest folder.
const CONTEXT_ROUNDS: usize = 3 * crate::query::DEEPEST;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A command that reads everything once. It leaves the telling to a daemon.
    Once,
    Daemon,
}

/// The ways in which one part of a process tells another to look at the database now.
#[derive(Clone, Default)]
pub struct WakeUps {
    /// There may be jobs in the queue.
    pub jobs: WakeUp,
    /// Reads have been recorded, or someone has asked for them.
    pub verdicts: WakeUp,
    /// There may be messages in the outbox.
    pub messages: WakeUp,
}

pub struct Pipeline {
    pub config: Arc<Config>,
    pub store: Store,
    /// None when offline.
    pub readers: Option<Arc<Readers>>,
    pub wake_ups: WakeUps,
    pub routes: Vec<Route>,
    mode: Mode,
    clock: Clock,
    backends: Backends,
    progress: Progress,
    memory: jobs::Memory,
}

impl Pipeline {
    /// With no `readers`, no cloud is asked.
    pub async fn new(
        config: Config,
        readers: Option<Readers>,
        http: &Http,
        mode: Mode,
        routes: Vec<Route>,
    ) -> anyhow::Result<Arc<Self>> {
        let store = Store::open(&config.database).await?;
        crate::query::keep_out_of_the_log(&store::sensitive::all(&mut *store.read().await?).await?);
        for reader in readers.iter().flat_map(Readers::all).filter(|_| store.is_shared) {
            reader.share_quota(Arc::new(store.clone()));
        }
        Ok(Arc::new(Self {
            backends: config.backends(http),
            config: Arc::new(config),
            store,
            readers: readers.map(Arc::new),
            wake_ups: WakeUps::default(),
            routes,
            mode,
            clock: Arc::new(clock::now),
            progress: Progress::new(mode == Mode::Once),
            memory: Default::default(),
        }))
    }

    fn now(&self) -> Time {
        (self.clock)()
    }

    /// Reads everything once, and judges it.
    pub async fn scan(self: &Arc<Self>) -> anyhow::Result<()> {
        let began = self.now();
        self.read_states().await?;
        if self.readers.is_some() {
            self.write(passes::ask_for_logs).await?;
            self.finish("audit logs", &[JobKind::Logs, JobKind::LogCall]).await?;
            self.write(async |db, now| passes::sweep(db, now, Freshness::FromNow, now).await).await?;
            for _ in 0..ROUNDS {
                self.finish("policies", &[JobKind::Policy]).await?;
                self.finish("states", &[JobKind::State]).await?;
            }
        }
        self.finish("old versions", &[JobKind::Versions]).await?;
        self.write(async |db, now| passes::take_up_due(self, db, false, now).await).await?;
        self.progress.finish();
        self.judge().await?;
        if self.readers.is_some() {
            self.read_context(began).await?;
        }
        Ok(self.write(async |db, now| retention::prune_if_due(db, &self.config, now).await).await?)
    }

    /// Groups, custom roles and the scopes above, a level at a time, as each read can name more of them.
    async fn read_context(self: &Arc<Self>, scan_began: Time) -> anyhow::Result<()> {
        self.write(async |db, now| context::sweep(self, db, scan_began, Freshness::FromNow, now).await).await?;
        for _ in 0..CONTEXT_ROUNDS {
            self.finish("groups and folders", &[JobKind::Policy, JobKind::Ancestry]).await?;
            self.write(async |db, _| context::renew_hits(db).await).await?;
            self.progress.finish();
            self.judge().await?;
            if setting::get(&mut *self.store.read().await?, Setting::ContextChanged).await?.is_none() {
                break;
            }
            self.write(async |db, now| context::update(self, db, now).await).await?;
        }
        Ok(())
    }

    /// One step, in a transaction of its own.
    async fn write(&self, step: impl AsyncFnOnce(&mut store::Db, Time) -> store::Result<()>) -> store::Result<()> {
        let mut db = self.store.write().await?;
        step(&mut db, self.now()).await?;
        db.commit().await
    }

    /// One pass over the states, with the discovery and the aliases that tell which scopes they are about.
    pub async fn read_states(self: &Arc<Self>) -> anyhow::Result<()> {
        self.write(async |db, now| passes::begin(self, db, Freshness::FromNow, now).await).await?;
        // Every listing comes first, so that a state which has moved is known to be absent from its old place.
        self.finish("listings", &[JobKind::Listing, JobKind::Discovery]).await?;
        self.finish("states", &OF_STATES).await?;
        self.write(async |db, now| listing::retire_the_absent(db, now).await.map(drop)).await?;
        self.write(async |db, now| passes::after_the_states(self, db, Freshness::FromNow, now).await).await?;
        self.finish("accounts", &[JobKind::Alias, JobKind::Account]).await?;
        self.finish("states", &OF_STATES).await?;
        self.progress.finish();
        Ok(())
    }

    /// Until the jobs of these kinds that are wanted now have ended.
    async fn finish(self: &Arc<Self>, what: &'static str, kinds: &[JobKind]) -> anyhow::Result<()> {
        let kinds = self.can_do(kinds);
        let count = queue::count(&mut *self.store.read().await?, &kinds).await?;
        self.progress.begin(what, count as usize);
        if count > 0 { Runner::new(self).run(&kinds, self.now()).await } else { Ok(()) }
    }

    fn can_do(&self, kinds: &[JobKind]) -> Vec<JobKind> {
        kinds
            .iter()
            .copied()
            .filter(|kind| self.readers.is_some() || OF_STATES.contains(kind) || *kind == JobKind::Versions)
            .collect()
    }

    /// For ever. Whatever this process had in hand before has been dropped.
    pub async fn run_jobs(self: &Arc<Self>) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        queue::release(&mut db, &self.store.holder).await?;
        db.commit().await?;
        Runner::new(self).run(&self.can_do(JobKind::VARIANTS), Time::MAX).await
    }

    /// The states of the config, as they were last listed.
    pub async fn states(&self) -> store::Result<Arc<Search>> {
        listing::search(self, &mut *self.store.read().await?).await
    }

    pub fn destination_names(&self) -> Vec<String> {
        self.routes.iter().map(|route| route.destination.clone()).collect()
    }
}
