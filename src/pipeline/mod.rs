//! The one pipeline behind `serve`, `scan` and `check`: read, store, detect, tell.
//!
//! `read` fetches states, policies and logs, and `record` stores what they showed and marks scopes dirty. `judge` runs
//! the rules on the dirty scopes. The parts meet only in the database, so they can run in turn, as in a scan, or side by
//! side, as the daemon's workers have them.

mod actions;
mod aliases;
mod facts;
mod judge;
mod plan;
mod progress;
mod read;
mod record;
mod retention;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use actions::Refusal;
use judge::Judge;
use plan::PlanChecker;
pub use plan::UnknownState;
use progress::Progress;
pub use read::Sweep;
use read::{Discovery, LogReader, ScopeReader, StateReader};

use crate::alert::Route;
use crate::clock;
use crate::cloud::Readers;
use crate::config::Config;
use crate::net::Http;
use crate::store::Store;
use crate::sync::WakeUp;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A command that reads everything once. It leaves the telling to a daemon.
    Once,
    Daemon,
}

impl Mode {
    /// How long to wait for an answer. A command waits until it comes, as it has no later pass.
    fn patience(self, of_a_daemon: Duration) -> Duration {
        if self == Self::Daemon { of_a_daemon } else { Duration::MAX }
    }
}

/// The ways in which one part of a process tells another to look at the database now.
#[derive(Clone, Default)]
pub struct WakeUps {
    /// Someone has asked for everything to be read.
    pub scan_asked: WakeUp,
    /// A pass over the states has ended.
    pub states_read: WakeUp,
    /// There may be reads in the queue, or dirty scopes.
    pub work: WakeUp,
    /// There may be letters in the outbox.
    pub letters: WakeUp,
}

pub struct Pipeline {
    pub config: Arc<Config>,
    pub store: Store,
    pub wake_ups: WakeUps,
    pub states: Arc<StateReader>,
    pub discovery: Discovery,
    pub scopes: Arc<ScopeReader>,
    pub logs: LogReader,
    pub judge: Judge,
    pub plans: PlanChecker,
    /// None when offline.
    pub readers: Option<Arc<Readers>>,
    progress: Progress,
}

/// What the parts are made from. Each takes only what it needs.
struct Parts {
    config: Arc<Config>,
    store: Store,
    /// None when offline.
    readers: Option<Arc<Readers>>,
    mode: Mode,
    progress: Progress,
    wake_ups: WakeUps,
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
        crate::query::keep_out_of_the_log(&crate::store::sensitive::all(&mut *store.read().await?).await?);
        for reader in readers.iter().flat_map(Readers::all).filter(|_| store.is_shared) {
            reader.share_quota(Arc::new(store.clone()));
        }
        let parts = Parts {
            config: Arc::new(config),
            store,
            readers: readers.map(Arc::new),
            mode,
            progress: Progress::new(mode == Mode::Once),
            wake_ups: WakeUps::default(),
        };
        let states = Arc::new(StateReader::new(&parts, http));
        Ok(Arc::new(Self {
            discovery: Discovery::new(&parts),
            scopes: Arc::new(ScopeReader::new(&parts, states.clone())),
            logs: LogReader::new(&parts, states.clone()),
            judge: Judge::new(&parts, routes),
            plans: PlanChecker::new(&parts, states.clone()),
            states,
            config: parts.config,
            store: parts.store,
            wake_ups: parts.wake_ups,
            readers: parts.readers,
            progress: parts.progress,
        }))
    }

    /// Reads everything once, and judges it.
    pub async fn scan(&self) -> anyhow::Result<()> {
        self.discovery.discover().await?;
        self.read_states().await?;
        self.logs.read_all().await?;
        self.scopes.start_sweep(Sweep::Asked(clock::now())).await?;
        self.scopes.read_queued().await?;
        self.scopes.take_up_due(false).await?;
        self.progress.finish();
        self.judge.judge().await?;
        self.prune().await
    }

    /// One pass over the states. They may name scopes whose aliases are still to be resolved.
    pub async fn read_states(&self) -> anyhow::Result<()> {
        self.states.read_all().await?;
        if read::homes::update_own_home(&self.store, self.readers.as_deref()).await? {
            self.states.read_all().await?;
        }
        self.discovery.update_listed_scopes().await?;
        self.wake_ups.states_read.wake();
        Ok(())
    }

    pub async fn prune(&self) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        retention::prune_if_due(&mut db, &self.config, clock::now()).await?;
        Ok(db.commit().await?)
    }

    pub fn finish_progress(&self) {
        self.progress.finish();
    }

    pub fn destination_names(&self) -> Vec<String> {
        self.judge.routes.iter().map(|route| route.destination.clone()).collect()
    }
}
