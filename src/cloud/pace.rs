//! Keeps reads within a quota that Terraform shares.

use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::time::Instant;

use crate::net::Failure;

pub struct Pace {
    limiter: DefaultDirectRateLimiter,
    /// Waiters queue here, so that none is overtaken for ever.
    queue: tokio::sync::Mutex<()>,
    paused_until: Mutex<Instant>,
}

impl Pace {
    /// On average. Ten seconds' worth may go at once.
    pub fn per_minute(reads: NonZeroU32) -> Self {
        Self::new(reads.get(), reads.get() / 6)
    }

    /// In any minute, bursts included.
    pub fn within_a_minute(reads: NonZeroU32) -> Self {
        Self::new(reads.get() - reads.get() / 3, reads.get() / 3)
    }

    fn new(per_minute: u32, burst: u32) -> Self {
        let [per_minute, burst] = [per_minute, burst].map(|count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN));
        let limiter = RateLimiter::direct(Quota::per_minute(per_minute).allow_burst(burst));
        Self { limiter, queue: Default::default(), paused_until: Mutex::new(Instant::now()) }
    }

    pub async fn wait(&self) {
        let _turn = self.queue.lock().await;
        let until = *self.paused_until.lock().expect("nothing panics under this lock");
        if until > Instant::now() {
            tokio::time::sleep_until(until).await;
        }
        self.limiter.until_ready().await;
    }

    pub fn note(&self, failure: &Failure) {
        if failure.is(429) {
            self.throttled(failure);
        }
    }

    /// One throttled call slows all the others.
    pub fn throttled(&self, failure: &Failure) {
        let pause = failure.retry_after.unwrap_or(Duration::from_secs(2)).min(Duration::from_mins(2));
        *self.paused_until.lock().expect("nothing panics under this lock") = Instant::now() + pause;
    }
}
