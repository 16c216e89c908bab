//! Takes one destination's messages out of the outbox. Each has a sender of its own, so a dead one holds up no other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::outbox::{masked, standing};
use super::{Destination, Settings};
use crate::clock;
use crate::model::{SourceId, SourceType};
use crate::net::Failure;
use crate::store::outbox::Outgoing;
use crate::store::{Store, outbox, source};
use crate::sync::Listener;

/// Messages that another replica wrote, or whose next try has come, are noticed within this time.
const POLL: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

pub struct Sender {
    destination: Arc<Destination>,
    store: Store,
    settings: Settings,
    /// Woken when this process has written messages.
    new_messages: Listener,
    reminded_at: Option<Instant>,
}

impl Sender {
    pub fn new(destination: Arc<Destination>, store: Store, settings: Settings, new_messages: Listener) -> Self {
        Self { destination, store, settings, new_messages, reminded_at: None }
    }

    /// Runs until `stop`, and finishes the message in hand first, so that a restart repeats nothing.
    pub async fn run(mut self, stop: CancellationToken) {
        let (store, job) = (self.store.clone(), self.destination.route.destination.clone());
        while !stop.is_cancelled() {
            // A stop ends the wait for the lease at once. With the lease in hand, the rounds end by themselves.
            let has_job = AtomicBool::new(false);
            let rounds = async {
                has_job.store(true, Ordering::Relaxed);
                self.deliver_until(&stop).await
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

    async fn deliver_until(&mut self, stop: &CancellationToken) -> anyhow::Result<()> {
        while !stop.is_cancelled() {
            match self.send_next().await? {
                Some(rest) => stop.run_until_cancelled(tokio::time::sleep(rest)).await,
                None => stop.run_until_cancelled(self.new_messages.wait(POLL)).await,
            };
        }
        Ok(())
    }

    /// Gives the time to rest before the next message; None if there was nothing to send.
    async fn send_next(&mut self) -> anyhow::Result<Option<Duration>> {
        let (name, notifier) = (&self.destination.route.destination, &self.destination.notifier);
        let most = notifier.most_at_once();
        let mut due = outbox::due(&mut *self.store.read().await?, name, clock::now(), most).await?;
        // After an outage, the whole backlog goes with the first message that is due.
        if most > 1 && due.iter().any(|message| message.attempts > 0) {
            due = outbox::due(&mut *self.store.read().await?, name, clock::now() + LONGEST_BACKOFF, most).await?;
        }
        let is_reminder_due =
            notifier.remind_every().is_some_and(|every| self.reminded_at.is_none_or(|at| at.elapsed() > every));
        let messages = &masked(&mut *self.store.read().await?, notifier.batch(&due, clock::now())).await?[..];
        let sent = match messages {
            [] if is_reminder_due => {
                self.reminded_at = Some(Instant::now());
                let standing = standing(&mut *self.store.read().await?, &self.settings, name).await?;
                notifier.remind(standing).await
            }
            [] => return Ok(None),
            messages => notifier.send(messages).await,
        };
        // While the database takes no write, sending again would only repeat the message.
        loop {
            match self.record(messages, sent.clone(), notifier.pace()).await {
                Err(error) if sent.is_ok() => tracing::error!(%error, "cannot record a delivery"),
                recorded => return recorded.map(Some),
            }
            tokio::time::sleep(POLL * 4).await;
        }
    }

    async fn record(
        &self,
        messages: &[Outgoing],
        sent: Result<(), Failure>,
        pace: Duration,
    ) -> anyhow::Result<Duration> {
        let name = &self.destination.route.destination;
        let (id, mut db, now) = (SourceId::new(SourceType::Destination, name), self.store.write().await?, clock::now());
        let rest = match sent {
            Ok(()) => {
                for message in messages {
                    outbox::delivered(&mut db, &message.id).await?;
                }
                source::succeeded(&mut db, &id, now).await?;
                pace
            }
            Err(failure) => {
                tracing::warn!(destination = name, error = %failure, "cannot deliver");
                let attempts = messages.iter().map(|message| message.attempts).min().unwrap_or(0);
                for message in messages {
                    outbox::postpone(&mut db, &message.id, now + backoff(attempts, &failure)).await?;
                }
                source::failed(&mut db, &id, &failure, now).await?;
                // Another address takes a reload, and the messages wait for that.
                match self.destination.notifier.is_closed_by(&failure) {
                    true => Duration::MAX,
                    false => failure.retry_after.unwrap_or(POLL).clamp(pace, LONGEST_BACKOFF),
                }
            }
        };
        db.commit().await?;
        Ok(rest)
    }
}

/// A message is never given up: a revoked URL can be mended, and the alert is still wanted then.
fn backoff(attempts: i64, failure: &Failure) -> Duration {
    Duration::from_secs(1 << attempts.clamp(0, 20)).max(failure.retry_after.unwrap_or_default()).min(LONGEST_BACKOFF)
}
