//! The workers of `serve`. Every replica reads policies. Each other job is done by one at a time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use crate::clock;
use crate::config::Schedule;
use crate::pipeline::{Pipeline, Sweep};
use crate::store::setting::{self, Setting};
use crate::store::{finding, outbox, read_queue};

/// Work that another process left in the database is noticed within this time.
const POLL: Duration = Duration::from_secs(1);

type Ended = anyhow::Result<()>;

/// The workers run until the set is dropped.
pub fn start(pipeline: &Arc<Pipeline>) -> JoinSet<()> {
    let mut workers = JoinSet::new();
    workers.spawn(alone(pipeline.clone(), "states", states));
    workers.spawn(alone(pipeline.clone(), "sweeps", sweeps));
    workers.spawn(alone(pipeline.clone(), "logs", logs));
    workers.spawn(alone(pipeline.clone(), "upkeep", upkeep));
    workers.spawn(alone(pipeline.clone(), "health", health));
    workers.spawn(alone(pipeline.clone(), "due", due));
    workers.spawn(keep_running(pipeline.clone(), "scopes", scopes));
    workers.spawn(alone(pipeline.clone(), "judge", judging));
    if pipeline.store.is_shared {
        workers.spawn(keep_running(pipeline.clone(), "listen", listen));
    }
    workers
}

async fn states(pipeline: Arc<Pipeline>) -> Ended {
    let (mut wake_ups, mut was_woken) = (pipeline.wake_ups.scan_asked.listen(), false);
    loop {
        let (start, asked) =
            (clock::now(), setting::time(&mut *pipeline.store.read().await?, Setting::ScanAsked).await?);
        pipeline.read_states().await?;
        // What was asked before a takeover is still owed.
        if was_woken || asked > setting::time(&mut *pipeline.store.read().await?, Setting::LastSweep).await? {
            pipeline.scopes.start_sweep(Sweep::Asked(start)).await?;
        }
        was_woken = wake_ups.wait(until_next(&pipeline.config.schedule.states)).await;
    }
}

/// At a start too, if a sweep is overdue.
async fn sweeps(pipeline: Arc<Pipeline>) -> Ended {
    let schedule = &pipeline.config.schedule.policies;
    let last = setting::time(&mut *pipeline.store.read().await?, Setting::LastSweep).await?;
    if last.and_then(|last| schedule.after(last)).is_some_and(|next| next > clock::now()) {
        tokio::time::sleep(until_next(schedule)).await;
    }
    loop {
        pipeline.scopes.start_sweep(Sweep::Scheduled).await?;
        tokio::time::sleep(until_next(schedule)).await;
    }
}

async fn logs(pipeline: Arc<Pipeline>) -> Ended {
    let mut wake_ups = pipeline.wake_ups.states_read.listen();
    loop {
        pipeline.logs.read_all().await?;
        wake_ups.wait(Duration::MAX).await;
    }
}

async fn upkeep(pipeline: Arc<Pipeline>) -> Ended {
    let mut wake_ups = pipeline.wake_ups.states_read.listen();
    loop {
        if pipeline.discovery.discover().await? {
            pipeline.discovery.update_listed_scopes().await?;
        }
        pipeline.prune().await?;
        wake_ups.wait(Duration::MAX).await;
    }
}

/// On its own clock, as a failing source may be what holds the other workers up.
async fn health(pipeline: Arc<Pipeline>) -> Ended {
    while !pipeline.judge.routes.is_empty() {
        tokio::time::sleep((pipeline.config.failing_after / 30).clamp(POLL, 30 * POLL)).await;
        pipeline.judge.tell_of_sources().await?;
    }
    Ok(())
}

async fn due(pipeline: Arc<Pipeline>) -> Ended {
    loop {
        tokio::time::sleep(POLL).await;
        pipeline.scopes.take_up_due(true).await?;
    }
}

async fn scopes(pipeline: Arc<Pipeline>) -> Ended {
    let mut db = pipeline.store.write().await?;
    read_queue::release(&mut db, &pipeline.store.holder).await?;
    db.commit().await?;
    pipeline.scopes.read_within(read_queue::ALL).await
}

/// One replica judges, so that two with different configs, in the middle of an update, do not undo each other.
async fn judging(pipeline: Arc<Pipeline>) -> Ended {
    let mut db = pipeline.store.write().await?;
    let destinations: Vec<_> = pipeline.judge.routes.iter().map(|route| route.destination.as_str()).collect();
    outbox::keep_only(&mut db, &destinations).await?;
    finding::retell_all(&mut db).await?;
    db.commit().await?;
    let mut wake_ups = pipeline.wake_ups.work.listen();
    loop {
        pipeline.judge.judge().await?;
        // In a fast sweep the wake-ups never stop, and a pause makes the batches worth their while.
        tokio::time::sleep(POLL / 20).await;
        wake_ups.wait(POLL).await;
    }
}

/// Wakes this replica's workers for what happened on another.
async fn listen(pipeline: Arc<Pipeline>) -> Ended {
    let mut signals = [
        (Setting::ScanAsked, &pipeline.wake_ups.scan_asked, None),
        (Setting::LastScan, &pipeline.wake_ups.states_read, None),
    ];
    loop {
        for (setting, wake_up, last) in &mut signals {
            let now = setting::get(&mut *pipeline.store.read().await?, *setting).await?;
            if last.replace(now.clone()).is_some_and(|last| last != now) {
                wake_up.wake();
            }
        }
        tokio::time::sleep(POLL / 2).await;
    }
}

async fn alone<F: Future<Output = Ended>>(pipeline: Arc<Pipeline>, name: &'static str, work: fn(Arc<Pipeline>) -> F) {
    let leased = move |pipeline: Arc<Pipeline>| async move {
        pipeline
            .store
            .under_lease(name, work(pipeline.clone()))
            .await?
            .unwrap_or_else(|| Err(anyhow::anyhow!("another replica took over")))
    };
    keep_running(pipeline, name, leased).await;
}

/// Starts a worker again after an error or a panic. Its work is in the database, so none is lost.
async fn keep_running<F: Future<Output = Ended>>(
    pipeline: Arc<Pipeline>,
    name: &'static str,
    work: impl Fn(Arc<Pipeline>) -> F,
) {
    loop {
        match std::panic::AssertUnwindSafe(work(pipeline.clone())).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => tracing::error!(worker = name, %error, "starting again"),
            Err(_) => tracing::error!(worker = name, "panicked; starting again"),
        }
        tokio::time::sleep(2 * POLL).await;
    }
}

fn until_next(schedule: &Schedule) -> Duration {
    let now = clock::now();
    schedule.after(now).map_or(Duration::MAX, |next| next.since(now))
}
