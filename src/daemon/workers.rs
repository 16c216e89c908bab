//! The three loops of `serve`. Every replica runs jobs, and one at a time asks for them and judges.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::clock;
use crate::pipeline::{Pipeline, Ticker};
use crate::store::{finding, outbox};

/// Work that another process left in the database, and a schedule's time, are noticed within this time.
const POLL: Duration = Duration::from_millis(500);
/// In a fast sweep the wake-ups never stop, and a pause makes the batches worth their while.
const PAUSE: Duration = Duration::from_millis(50);

type Ended = anyhow::Result<()>;

/// The workers run until the set is dropped.
pub fn start(pipeline: &Arc<Pipeline>) -> JoinSet<()> {
    let mut workers = JoinSet::new();
    workers.spawn(alone(pipeline.clone(), "ticker", ticking));
    workers.spawn(keep_running(pipeline.clone(), "runner", async |pipeline| pipeline.run_jobs().await));
    workers.spawn(alone(pipeline.clone(), "judge", judging));
    workers
}

async fn ticking(pipeline: Arc<Pipeline>) -> Ended {
    let (mut ticker, mut wake_ups) = (Ticker::default(), pipeline.wake_ups.verdicts.listen());
    loop {
        if ticker.tick(&pipeline, clock::now()).await? {
            pipeline.wake_ups.jobs.wake();
            pipeline.wake_ups.verdicts.wake();
        }
        tokio::time::sleep(PAUSE).await;
        wake_ups.wait(POLL).await;
    }
}

/// One replica judges, so that two with different configs, in the middle of an update, do not undo each other.
async fn judging(pipeline: Arc<Pipeline>) -> Ended {
    let mut db = pipeline.store.write().await?;
    outbox::keep_only(&mut db, &Vec::from_iter(pipeline.routes.iter().map(|route| route.destination.as_str()))).await?;
    finding::retell_all(&mut db).await?;
    db.commit().await?;
    let (mut wake_ups, mut told_at) = (pipeline.wake_ups.verdicts.listen(), Instant::now());
    loop {
        pipeline.judge().await?;
        if !pipeline.routes.is_empty()
            && told_at.elapsed() > (pipeline.config.failing_after / 30).clamp(POLL, 60 * POLL)
        {
            pipeline.tell_of_sources().await?;
            told_at = Instant::now();
        }
        tokio::time::sleep(PAUSE).await;
        wake_ups.wait(POLL).await;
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
            Ok(Err(error)) => {
                // A lease that another replica has taken is no fault of the database.
                let of_the_database = error.downcast_ref().filter(|error| !matches!(error, sqlx::Error::Protocol(_)));
                of_the_database.into_iter().for_each(|error| pipeline.store.note_failure(error));
                tracing::error!(worker = name, %error, "starting again");
            }
            Err(_) => tracing::error!(worker = name, "panicked; starting again"),
        }
        tokio::time::sleep(4 * POLL).await;
    }
}
