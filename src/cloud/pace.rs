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
    /// Ten seconds' worth may go at once.
    pub fn per_minute(reads: NonZeroU32) -> Self {
        let burst = NonZeroU32::new(reads.get() / 6).unwrap_or(NonZeroU32::MIN);
        let limiter = RateLimiter::direct(Quota::per_minute(reads).allow_burst(burst));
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

    /// One throttled call slows all the others.
    pub fn throttled(&self, failure: &Failure) {
        let pause = failure.retry_after.unwrap_or(Duration::from_secs(2)).min(Duration::from_mins(2));
        *self.paused_until.lock().expect("nothing panics under this lock") = Instant::now() + pause;
    }
}
