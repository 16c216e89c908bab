//! The one pipeline behind `serve`, `scan` and `POST /scan`: read, store, detect, tell.

mod actions;
mod check;
mod daemon;
mod discovery;
mod facts;
mod judge;
mod listed;
mod listing;
mod locked;
mod logs;
mod progress;
mod record_policy;
mod record_state;
mod renames;
mod retention;
mod scopes;
mod source;
mod states;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::alert::Route;
use crate::backend::{Backends, Found, Sources};
use crate::clock;
use crate::cloud::{Clouds, Ledger};
use crate::config::Config;
use crate::model::{StateName, Time};
use crate::net::Http;
use crate::store::setting::{self, Setting};
use crate::store::{Store, turn};
pub use actions::Refusal;
pub use check::UnknownState;
use progress::Progress;

pub struct Watcher {
    pub config: Config,
    pub store: Store,
    /// None when offline.
    clouds: Option<Clouds>,
    backends: Backends,
    sources: Sources,
    /// None for `scan`, which leaves the telling to the daemon.
    routes: Option<Vec<Route>>,
    /// Where the last listing found each state.
    found: Mutex<HashMap<StateName, Found>>,
    has_listed: AtomicBool,
    /// When each project number or folder was last asked about in vain.
    asked: Mutex<HashMap<String, Instant>>,
    last_search: tokio::sync::Mutex<Option<Instant>>,
    cores: tokio::sync::Semaphore,
    progress: Progress,
    /// Rung by `POST /scan`.
    scan_now: Bell,
    /// Rung after each pass over the states.
    states_read: Bell,
    /// Rung when there may be new work in the database.
    pub work: Bell,
}

#[derive(Clone, Copy)]
enum Sweep {
    /// A read that is under way will do.
    Scheduled,
    /// Every scope gets a read that began after this time.
    Asked(Time),
}

/// Cuts a worker's nap short. The database holds the work, so a ring that nobody hears loses nothing.
#[derive(Clone, Default)]
pub struct Bell(watch::Sender<()>);

pub struct Ear(watch::Receiver<()>);

impl Bell {
    pub fn ring(&self) {
        self.0.send_replace(());
    }

    pub fn ear(&self) -> Ear {
        Ear(self.0.subscribe())
    }
}

impl Ear {
    /// Says whether the bell rang.
    pub async fn nap(&mut self, longest: Duration) -> bool {
        tokio::time::timeout(longest, self.0.changed()).await.is_ok()
    }
}

impl Watcher {
    pub async fn new(
        config: Config,
        clouds: Option<Clouds>,
        http: &Http,
        routes: Option<Vec<Route>>,
    ) -> anyhow::Result<Arc<Self>> {
        let store = Store::open(&config.database).await?;
        if let Some(clouds) = clouds.as_ref().filter(|_| store.is_shared) {
            clouds.share_quota(Arc::new(store.clone()));
        }
        Ok(Arc::new(Self {
            store,
            backends: Backends::new(&config, http),
            progress: Progress::new(routes.is_none()),
            config,
            clouds,
            routes,
            sources: Sources::default(),
            found: Mutex::default(),
            has_listed: AtomicBool::default(),
            asked: Mutex::default(),
            last_search: Default::default(),
            cores: tokio::sync::Semaphore::new(std::thread::available_parallelism().map_or(1, Into::into)),
            scan_now: Bell::default(),
            states_read: Bell::default(),
            work: Bell::default(),
        }))
    }

    /// Reads everything once, and judges it.
    pub async fn scan(self: &Arc<Self>) -> anyhow::Result<()> {
        self.discover().await?;
        self.read_states().await?;
        self.read_logs().await?;
        self.start_sweep(Sweep::Asked(clock::now())).await?;
        self.read_queued_scopes().await?;
        self.bring_up_due(false).await?;
        self.progress.finish();
        self.judge().await?;
        self.prune().await
    }

    fn is_daemon(&self) -> bool {
        self.routes.is_some()
    }

    async fn prune(&self) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        retention::prune_if_due(&mut db, &self.config, clock::now()).await?;
        Ok(db.commit().await?)
    }

    pub fn destination_names(&self) -> Vec<String> {
        self.routes.iter().flatten().map(|route| route.destination.clone()).collect()
    }

    pub fn is_offline(&self) -> bool {
        self.clouds.is_none()
    }

    async fn start_sweep(&self, sweep: Sweep) -> anyhow::Result<()> {
        let since = match sweep {
            Sweep::Scheduled => clock::now(),
            Sweep::Asked(at) => at,
        };
        let mut db = self.store.write().await?;
        if let Sweep::Asked(at) = sweep {
            setting::set_time(&mut db, Setting::FreshAfter, at).await?;
        }
        turn::sweep(&mut db, since, clock::now()).await?;
        setting::set_time(&mut db, Setting::LastSweep, since).await?;
        db.commit().await?;
        self.work.ring();
        Ok(())
    }
}

#[async_trait::async_trait]
impl Ledger for Store {
    async fn book(&self, quota: &str, interval: Duration) -> Option<Duration> {
        Store::book(self, quota, interval).await.ok()
    }
}
