//! The workers of `serve`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::scopes::Until;
use super::{Ear, Watcher};
use crate::config::Schedule;
use crate::store::finding;
use crate::{alert, clock};

/// Work that another process left in the database is noticed within this time.
const POLL: Duration = Duration::from_secs(1);

impl Watcher {
    /// The workers run until the set is dropped.
    pub async fn start(self: &Arc<Self>) -> anyhow::Result<JoinSet<()>> {
        let mut db = self.store.write().await?;
        finding::retell_all(&mut db).await?;
        db.commit().await?;
        let mut workers = JoinSet::new();
        workers.spawn(keep_running("states", self.clone(), |watcher| async move {
            let mut ear = watcher.scan_now.ear();
            watcher.read_states().await?;
            watcher.start_sweep().await?;
            loop {
                let asked = wait_for(&watcher.config.schedule.states, &mut ear).await;
                watcher.read_states().await?;
                if asked {
                    watcher.start_sweep().await?;
                }
            }
        }));
        workers.spawn(keep_running("sweeps", self.clone(), |watcher| async move {
            let unrung = super::Bell::default();
            loop {
                wait_for(&watcher.config.schedule.policies, &mut unrung.ear()).await;
                watcher.start_sweep().await?;
            }
        }));
        workers.spawn(keep_running("logs", self.clone(), |watcher| async move {
            let mut ear = watcher.states_read.ear();
            loop {
                watcher.read_logs().await?;
                ear.nap(Duration::MAX).await;
            }
        }));
        workers.spawn(keep_running("upkeep", self.clone(), |watcher| async move {
            let mut ear = watcher.states_read.ear();
            loop {
                if watcher.discover().await? {
                    watcher.update_listed_scopes().await?;
                }
                watcher.prune().await?;
                ear.nap(Duration::MAX).await;
            }
        }));
        // On its own clock, as a failing source may be what holds the other workers up.
        workers.spawn(keep_running("health", self.clone(), |watcher| async move {
            while let Some(routes) = watcher.routes.as_ref().filter(|routes| !routes.is_empty()) {
                tokio::time::sleep((watcher.config.failing_after / 30).clamp(POLL, 30 * POLL)).await;
                let mut db = watcher.store.write().await?;
                alert::tell_of_sources(&mut db, &watcher.config, routes, clock::now()).await?;
                db.commit().await?;
            }
            Ok(())
        }));
        workers.spawn(keep_running("scopes", self.clone(), |w| async move { w.read_scopes(Until::Stopped).await }));
        workers.spawn(keep_running("due", self.clone(), |watcher| async move {
            loop {
                tokio::time::sleep(POLL).await;
                watcher.bring_up_due(true).await?;
            }
        }));
        workers.spawn(keep_running("judge", self.clone(), |watcher| async move {
            let mut ear = watcher.work.ear();
            loop {
                ear.nap(POLL).await;
                watcher.judge().await?;
            }
        }));
        Ok(workers)
    }

    pub fn scan_soon(&self) {
        self.scan_now.ring();
    }
}

/// Says whether the bell came first.
async fn wait_for(schedule: &Schedule, ear: &mut Ear) -> bool {
    let now = clock::now();
    ear.nap(schedule.after(now).map_or(Duration::MAX, |next| next.since(now))).await
}

/// Starts a worker again after an error or a panic. Its work is in the database, so none is lost.
async fn keep_running<F>(name: &'static str, watcher: Arc<Watcher>, work: impl Fn(Arc<Watcher>) -> F)
where
    F: Future<Output = anyhow::Result<()>>,
{
    loop {
        match std::panic::AssertUnwindSafe(work(watcher.clone())).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => tracing::error!(worker = name, error = format!("{error:#}"), "starting again"),
            Err(_) => tracing::error!(worker = name, "panicked; starting again"),
        }
        tokio::time::sleep(2 * POLL).await;
    }
}
