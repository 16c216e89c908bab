//! Keeps states that hang out of the way of those that answer.
//!
//! Each server has a lane of its own, and a second one for its states whose last read hung. A read that takes long gives
//! up its place among the quick ones, and goes on.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::backend::Place;
use crate::sync::lock;

pub const SLOW: Duration = Duration::from_secs(1);
const QUICK_AT_ONCE: usize = 8;
const AT_ONCE: usize = 128;

#[derive(Default)]
pub struct Lanes(Mutex<HashMap<(String, bool), Arc<Lane>>>);

struct Lane {
    quick: Semaphore,
    all: Semaphore,
}

impl Lanes {
    pub async fn run<T>(&self, place: &Place, has_hung: bool, read: impl Future<Output = T>) -> T {
        let new = || Arc::new(Lane { quick: Semaphore::new(QUICK_AT_ONCE), all: Semaphore::new(AT_ONCE) });
        let lane = lock(&self.0).entry((place.server(), has_hung)).or_insert_with(new).clone();
        let (_place, quick_place) = (lane.all.acquire().await, lane.quick.acquire().await);
        let mut read = pin!(read);
        if let Ok(done) = tokio::time::timeout(SLOW, &mut read).await {
            return done;
        }
        // A local read is slow only for want of a core, and more of them would only take memory.
        let _kept = (!place.is_remote()).then_some(quick_place);
        read.await
    }
}
