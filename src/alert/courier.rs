//! Takes one destination's letters out of the outbox. Each has a courier of its own, so a dead one holds up no other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::destination::Protocol;
use super::{Destination, alertmanager, slack, webhook};
use crate::clock;
use crate::model::{SourceId, SourceType};
use crate::net::{Failure, Http};
use crate::store::outbox::Letter;
use crate::store::{outbox, source};
use crate::watch::Watcher;

const POLL: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

struct Courier {
    destination: Destination,
    watcher: Arc<Watcher>,
    http: Http,
    /// When Alertmanager was last reminded of what is firing.
    reminded: Option<Instant>,
}

/// Runs until `stop`, and finishes the letter in hand first, so that a restart repeats nothing.
pub async fn deliver(destination: Destination, watcher: Arc<Watcher>, http: Http, stop: CancellationToken) {
    let (store, job) = (watcher.store.clone(), destination.route.destination.clone());
    let mut courier = Courier { destination, watcher, http, reminded: None };
    while !stop.is_cancelled() {
        let has_job = AtomicBool::new(false);
        let rounds = async {
            has_job.store(true, Ordering::Relaxed);
            while stop.run_until_cancelled(tokio::time::sleep(courier.round().await?)).await.is_some() {}
            anyhow::Ok(())
        };
        let stopped_waiting = async {
            stop.cancelled().await;
            if has_job.load(Ordering::Relaxed) {
                std::future::pending().await
            }
        };
        let ended = tokio::select! {
            ended = store.under_lease(&job, rounds) => ended.map_err(Into::into).and_then(Option::transpose),
            () = stopped_waiting => return,
        };
        if let Err(error) = ended {
            tracing::error!(destination = job, %error, "cannot use the outbox");
            stop.run_until_cancelled(tokio::time::sleep(POLL * 4)).await;
        }
    }
}

impl Courier {
    /// Gives the time to rest before the next.
    async fn round(&mut self) -> anyhow::Result<Duration> {
        let (Destination { route, url, protocol }, http, store) = (&self.destination, &self.http, &self.watcher.store);
        let most = if matches!(protocol, Protocol::Webhook(_)) { 1 } else { 5000 };
        let mut letters = outbox::due(&mut *store.read().await?, &route.destination, clock::now(), most).await?;
        // After an outage, the whole backlog goes with the first letter that is due.
        if most > 1 && letters.iter().any(|letter| letter.attempts > 0) {
            letters = outbox::due(&mut *store.read().await?, &route.destination, clock::now() + LONGEST_BACKOFF, most)
                .await?;
        }
        let (letters, sent, pace) = match (protocol, &letters[..]) {
            (Protocol::Alertmanager, []) if self.reminded.is_none_or(|at| at.elapsed() > alertmanager::REMIND) => {
                self.reminded = Some(Instant::now());
                let firing =
                    alertmanager::firing(&mut *store.read().await?, &self.watcher.config, &route.destination).await?;
                (&letters[..], alertmanager::post(http, url, &firing).await, Duration::ZERO)
            }
            (_, []) => return Ok(POLL),
            (Protocol::Alertmanager, all) => (all, alertmanager::send(http, url, all).await, Duration::ZERO),
            (Protocol::Webhook(signer), all) => {
                (all, webhook::send(http, url, signer.as_ref(), &all[0]).await, Duration::ZERO)
            }
            (Protocol::Slack, all) => match slack::next_post(all, clock::now()) {
                [] => return Ok(POLL),
                some => (some, slack::send(http, url, some, self.watcher.config.link("")).await, slack::PACE),
            },
        };
        // While the database takes no write, sending again would only repeat the message.
        loop {
            match self.record(letters, sent.clone(), pace).await {
                Err(error) if sent.is_ok() => tracing::error!(%error, "cannot record a delivery"),
                recorded => return recorded,
            }
            tokio::time::sleep(POLL * 4).await;
        }
    }

    async fn record(&self, letters: &[Letter], sent: Result<(), Failure>, pace: Duration) -> anyhow::Result<Duration> {
        let name = &self.destination.route.destination;
        let (id, mut db, now) =
            (SourceId::new(SourceType::Destination, name), self.watcher.store.write().await?, clock::now());
        let rest = match sent {
            Ok(()) => {
                for letter in letters {
                    outbox::delivered(&mut db, &letter.id).await?;
                }
                source::succeeded(&mut db, &id, now).await?;
                pace
            }
            Err(failure) => {
                tracing::warn!(destination = name, error = %failure, "cannot deliver");
                let attempts = letters.iter().map(|letter| letter.attempts).min().unwrap_or(0);
                for letter in letters {
                    outbox::postpone(&mut db, &letter.id, now + backoff(attempts, &failure)).await?;
                }
                source::failed(&mut db, &id, &failure.message, now).await?;
                failure.retry_after.unwrap_or(POLL).clamp(pace, LONGEST_BACKOFF)
            }
        };
        db.commit().await?;
        Ok(rest)
    }
}

/// A letter is never given up: a revoked URL can be mended, and the alert is still wanted then.
fn backoff(attempts: i64, failure: &Failure) -> Duration {
    Duration::from_secs(1 << attempts.clamp(0, 20)).max(failure.retry_after.unwrap_or_default()).min(LONGEST_BACKOFF)
}
