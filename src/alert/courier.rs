//! Takes one destination's letters out of the outbox. Each has a courier of its own, so a dead one holds up no other.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::destination::Protocol;
use super::{Destination, slack, webhook};
use crate::clock;
use crate::model::{SourceId, SourceType};
use crate::net::{Failure, Http};
use crate::store::outbox::Letter;
use crate::store::{Store, outbox, source};

const POLL: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

/// Runs until `stop`, and finishes the letter in hand first, so that a restart repeats nothing.
pub async fn deliver(destination: Destination, store: Store, http: Http, stop: CancellationToken) {
    loop {
        let rest = deliver_one(&destination, &store, &http).await.unwrap_or_else(|error| {
            tracing::error!(destination = destination.route.destination, %error, "cannot use the outbox");
            POLL * 4
        });
        if stop.run_until_cancelled(tokio::time::sleep(rest)).await.is_none() {
            return;
        }
    }
}

/// Gives the time to rest before the next.
async fn deliver_one(destination: &Destination, store: &Store, http: &Http) -> anyhow::Result<Duration> {
    let name = &destination.route.destination;
    let letters = outbox::due(&mut *store.read().await?, name, clock::now(), 1).await?;
    let Some(letter) = letters.first() else { return Ok(POLL) };
    let (sent, pace) = match &destination.protocol {
        Protocol::Slack => (slack::send(http, &destination.url, letter).await, slack::PACE),
        Protocol::Webhook(signer) => {
            (webhook::send(http, &destination.url, signer.as_ref(), letter).await, Duration::ZERO)
        }
    };
    let (id, mut db, now) = (SourceId::new(SourceType::Destination, name), store.write().await?, clock::now());
    let rest = match sent {
        Ok(()) => {
            outbox::delivered(&mut db, &letter.id).await?;
            source::succeeded(&mut db, &id, now).await?;
            pace
        }
        Err(failure) => {
            tracing::warn!(destination = name, error = %failure, attempts = letter.attempts + 1, "cannot deliver");
            outbox::postpone(&mut db, &letter.id, now + backoff(letter, &failure)).await?;
            source::failed(&mut db, &id, &failure.message, now).await?;
            failure.retry_after.unwrap_or(POLL).clamp(pace, LONGEST_BACKOFF)
        }
    };
    db.commit().await?;
    Ok(rest)
}

/// A letter is never given up: a revoked URL can be mended, and the alert is still wanted then.
fn backoff(letter: &Letter, failure: &Failure) -> Duration {
    let doubling = Duration::from_secs(1 << letter.attempts.clamp(0, 20));
    doubling.max(failure.retry_after.unwrap_or_default()).min(LONGEST_BACKOFF)
}
