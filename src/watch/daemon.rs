//! The workers of `serve`. Every replica reads policies. Each other job is done by one at a time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::{Sweep, Watcher};
use crate::config::Schedule;
use crate::store::setting::{self, Setting};
use crate::store::{Result, finding, turn};
use crate::{alert, clock};

/// Work that another process left in the database is noticed within this time.
const POLL: Duration = Duration::from_secs(1);

type Ended = anyhow::Result<()>;

impl Watcher {
    /// The workers run until the set is dropped.
    pub fn start(self: &Arc<Self>) -> JoinSet<()> {
        let mut workers = JoinSet::new();
        workers.spawn(self.clone().alone("states", Self::states));
        workers.spawn(self.clone().alone("sweeps", Self::sweeps));
        workers.spawn(self.clone().alone("logs", Self::logs));
        workers.spawn(self.clone().alone("upkeep", Self::upkeep));
        workers.spawn(self.clone().alone("health", Self::health));
        workers.spawn(self.clone().alone("due", Self::due));
        workers.spawn(self.clone().keep_running("scopes", Self::scopes));
        workers.spawn(self.clone().alone("judge", Self::judging));
        if self.store.is_shared {
            workers.spawn(self.clone().keep_running("listen", Self::listen));
        }
        workers
    }

    /// Whichever replica reads the states hears of it.
    pub async fn scan_soon(&self) -> Result<()> {
        if !self.store.is_shared {
            self.scan_now.ring();
            return Ok(());
        }
        setting::set_time(&mut *self.store.answer().await?, Setting::ScanAsked, clock::now()).await
    }

    async fn states(self: Arc<Self>) -> Ended {
        let (mut ear, mut has_rung) = (self.scan_now.ear(), false);
        loop {
            let (start, asked) =
                (clock::now(), setting::time(&mut *self.store.read().await?, Setting::ScanAsked).await?);
            self.read_states().await?;
            // What was asked before a takeover is still owed.
            if has_rung || asked > setting::time(&mut *self.store.read().await?, Setting::LastSweep).await? {
                self.start_sweep(Sweep::Asked(start)).await?;
            }
            has_rung = ear.nap(until_next(&self.config.schedule.states)).await;
        }
    }

    /// At a start too, if a sweep is overdue.
    async fn sweeps(self: Arc<Self>) -> Ended {
        let schedule = &self.config.schedule.policies;
        let last = setting::time(&mut *self.store.read().await?, Setting::LastSweep).await?;
        if last.and_then(|last| schedule.after(last)).is_some_and(|next| next > clock::now()) {
            tokio::time::sleep(until_next(schedule)).await;
        }
        loop {
            self.start_sweep(Sweep::Scheduled).await?;
            tokio::time::sleep(until_next(schedule)).await;
        }
    }

    async fn logs(self: Arc<Self>) -> Ended {
        let mut ear = self.states_read.ear();
        loop {
            self.read_logs().await?;
            ear.nap(Duration::MAX).await;
        }
    }

    async fn upkeep(self: Arc<Self>) -> Ended {
        let mut ear = self.states_read.ear();
        loop {
            if self.discover().await? {
                self.update_listed_scopes().await?;
            }
            self.prune().await?;
            ear.nap(Duration::MAX).await;
        }
    }

    /// On its own clock, as a failing source may be what holds the other workers up.
    async fn health(self: Arc<Self>) -> Ended {
        while let Some(routes) = self.routes.as_ref().filter(|routes| !routes.is_empty()) {
            tokio::time::sleep((self.config.failing_after / 30).clamp(POLL, 30 * POLL)).await;
            let mut db = self.store.write().await?;
            alert::tell_of_sources(&mut db, &self.config, routes, clock::now()).await?;
            db.commit().await?;
        }
        Ok(())
    }

    async fn due(self: Arc<Self>) -> Ended {
        loop {
            tokio::time::sleep(POLL).await;
            self.bring_up_due(true).await?;
        }
    }

    async fn scopes(self: Arc<Self>) -> Ended {
        let mut db = self.store.write().await?;
        turn::release(&mut db, &self.store.holder).await?;
        db.commit().await?;
        self.read_scopes(turn::ALL).await
    }

    /// One replica judges, so that two with different configs, in the middle of an update, do not undo each other.
    async fn judging(self: Arc<Self>) -> Ended {
        let mut db = self.store.write().await?;
        finding::retell_all(&mut db).await?;
        db.commit().await?;
        let mut ear = self.work.ear();
        loop {
            self.judge().await?;
            // In a fast sweep the bell never stops, and a pause makes the batches worth their while.
            tokio::time::sleep(POLL / 20).await;
            ear.nap(POLL).await;
        }
    }

    /// Rings this replica's bells for what happened on another.
    async fn listen(self: Arc<Self>) -> Ended {
        let mut signals = [(Setting::ScanAsked, &self.scan_now, None), (Setting::LastScan, &self.states_read, None)];
        loop {
            for (setting, bell, last) in &mut signals {
                let now = setting::get(&mut *self.store.read().await?, *setting).await?;
                if last.replace(now.clone()).is_some_and(|last| last != now) {
                    bell.ring();
                }
            }
            tokio::time::sleep(POLL / 2).await;
        }
    }

    async fn alone<F: Future<Output = Ended>>(self: Arc<Self>, name: &'static str, work: fn(Arc<Self>) -> F) {
        let leased = move |watcher: Arc<Self>| async move {
            watcher
                .store
                .under_lease(name, work(watcher.clone()))
                .await?
                .unwrap_or_else(|| Err(anyhow::anyhow!("another replica took over")))
        };
        self.keep_running(name, leased).await;
    }

    /// Starts a worker again after an error or a panic. Its work is in the database, so none is lost.
    async fn keep_running<F: Future<Output = Ended>>(
        self: Arc<Self>,
        name: &'static str,
        work: impl Fn(Arc<Self>) -> F,
    ) {
        loop {
            match std::panic::AssertUnwindSafe(work(self.clone())).catch_unwind().await {
                Ok(Ok(())) => return,
                Ok(Err(error)) => tracing::error!(worker = name, %error, "starting again"),
                Err(_) => tracing::error!(worker = name, "panicked; starting again"),
            }
            tokio::time::sleep(2 * POLL).await;
        }
    }
}

fn until_next(schedule: &Schedule) -> Duration {
    let now = clock::now();
    schedule.after(now).map_or(Duration::MAX, |next| next.since(now))
}
