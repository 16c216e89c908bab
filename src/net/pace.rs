//! Keeps reads within a quota that Terraform shares.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::time::Instant;

use super::{Failure, LONGEST_THROTTLING};
use crate::model::FailureKind;
use crate::sync::lock;

/// Where replicas book the calls of a quota that they share.
#[async_trait::async_trait]
pub trait Ledger: Send + Sync {
    /// Books one call, and gives how far ahead the bookings now reach.
    async fn book(&self, quota: &str, interval: Duration) -> Option<Duration>;
}

/// Each service has a quota of its own.
#[derive(Default)]
pub struct Paces {
    each: Mutex<HashMap<String, Arc<Pace>>>,
    pub ledger: OnceLock<Arc<dyn Ledger>>,
}

pub struct Pace {
    shared: Option<(Arc<dyn Ledger>, String)>,
    quota: Quota,
    limiter: DefaultDirectRateLimiter,
    /// Waiters queue here, so that none is overtaken for ever.
    queue: tokio::sync::Mutex<()>,
    paused_until: Mutex<Instant>,
    /// When the run of throttled calls began, if the last call was one.
    throttled_since: Mutex<Option<Instant>>,
}

/// On average. Ten seconds' worth may go at once.
pub fn per_minute(reads: NonZeroU32) -> Quota {
    quota(reads.get(), reads.get() / 6)
}

/// In any minute, bursts included.
pub fn within_a_minute(reads: NonZeroU32) -> Quota {
    quota(reads.get() - reads.get() / 3, reads.get() / 3)
}

/// Evenly spread, for a service that counts by the second.
pub fn per_second(reads: u32) -> Quota {
    quota(reads * 60, 1)
}

fn quota(per_minute: u32, burst: u32) -> Quota {
    let [per_minute, burst] = [per_minute, burst].map(|count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN));
    Quota::per_minute(per_minute).allow_burst(burst)
}

impl Paces {
    pub fn of(&self, service: &str, quota: Quota) -> Arc<Pace> {
        let new = || Pace {
            shared: self.ledger.get().map(|ledger| (ledger.clone(), service.to_owned())),
            quota,
            limiter: RateLimiter::direct(quota),
            queue: Default::default(),
            paused_until: Mutex::new(Instant::now()),
            throttled_since: Mutex::default(),
        };
        lock(&self.each).entry(service.to_owned()).or_insert_with(|| Arc::new(new())).clone()
    }
}

impl Pace {
    pub async fn wait(&self) {
        let _place_in_line = self.queue.lock().await;
        let until = *lock(&self.paused_until);
        if until > Instant::now() {
            tokio::time::sleep_until(until).await;
        }
        self.limiter.until_ready().await;
        if let Some((ledger, service)) = &self.shared {
            let ahead = ledger.book(service, self.quota.replenish_interval()).await.unwrap_or_default();
            tokio::time::sleep(ahead.saturating_sub(self.quota.burst_size_replenished_in())).await;
        }
    }

    /// Takes note of a call's answer. One throttled call slows all the others.
    pub fn note<T>(&self, answer: Result<T, Failure>) -> Result<T, Failure> {
        let failure = match answer {
            Err(failure) if failure.kind == FailureKind::Throttled => failure,
            other => {
                *lock(&self.throttled_since) = None;
                return other;
            }
        };
        let pause = failure.retry_after.unwrap_or(Duration::from_secs(2)).min(Duration::from_mins(2));
        *lock(&self.paused_until) = Instant::now() + pause;
        // When a quota is used up for the day, each of ten thousand reads must not wait out a minute of its own.
        let is_lasting = lock(&self.throttled_since).get_or_insert_with(Instant::now).elapsed() > LONGEST_THROTTLING;
        Err(if is_lasting { Failure { kind: FailureKind::Unavailable, ..failure } } else { failure })
    }
}
