//! Listing buckets and organizations in a daemon, where one that hangs must not hold up the pass.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::backend::{Backends, Search, StateEntry};
use crate::net::Failure;
use crate::sync::lock;

/// A listing is waited for three times as long as it last took, within these bounds.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
const MOST_PATIENCE: Duration = Duration::from_secs(30);
/// What the first one is expected to take.
const UNKNOWN: Duration = Duration::from_secs(4);

type Task = JoinHandle<(Result<Search, Failure>, Duration)>;

/// How a `[[state]]`'s last listing went.
enum Last {
    Took(Duration),
    /// It was given up on, and goes on by itself.
    Overdue(Task),
}

pub struct Searches {
    backends: Arc<Backends>,
    last: Mutex<HashMap<String, Last>>,
}

impl Searches {
    pub fn new(backends: Arc<Backends>) -> Self {
        Self { backends, last: Mutex::default() }
    }

    pub async fn search(&self, entry: &StateEntry) -> Result<Search, Failure> {
        if entry.location.pattern.is_none() || !entry.location.place.is_remote() {
            return self.backends.search(entry).await;
        }
        let last = lock(&self.last).remove(entry.name());
        let (last, result) = self.follow(last, entry).await;
        lock(&self.last).insert(entry.name().to_owned(), last);
        result
    }

    async fn follow(&self, last: Option<Last>, entry: &StateEntry) -> (Last, Result<Search, Failure>) {
        let late = || Err(Failure::passing("its listing takes much longer than usual"));
        let usual = match last {
            None => UNKNOWN,
            Some(Last::Took(took)) => took,
            Some(Last::Overdue(task)) if !task.is_finished() => return (Last::Overdue(task), late()),
            Some(Last::Overdue(task)) => match task.await {
                Ok((Ok(search), took)) if took < MOST_PATIENCE => return (Last::Took(took), Ok(search)),
                // One that is always this slow, or hangs, runs between the passes from now on.
                Ok((result, _)) => return (Last::Overdue(self.start(entry)), result),
                Err(_) => UNKNOWN,
            },
        };
        let mut task = self.start(entry);
        match tokio::time::timeout((3 * usual).clamp(LEAST_PATIENCE, MOST_PATIENCE), &mut task).await {
            Ok(Ok((result, took))) => (Last::Took(if result.is_ok() { took } else { usual }), result),
            Ok(Err(panic)) => (Last::Took(usual), Err(Failure::lasting(panic))),
            Err(_) => (Last::Overdue(task), late()),
        }
    }

    fn start(&self, entry: &StateEntry) -> Task {
        let (backends, entry, start) = (self.backends.clone(), entry.clone(), Instant::now());
        tokio::spawn(async move { (backends.search(&entry).await, start.elapsed()) })
    }
}
