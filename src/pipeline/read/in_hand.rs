//! The policy reads that are under way, by service. One that has stalled keeps its reads, and the others get new places.

use std::collections::HashMap;
use std::time::Duration;

use tokio::task::Id;
use tokio::time::Instant;

use crate::store::read_queue::QueuedRead;

/// A service has stalled when none of its reads has begun or ended for this long.
const STALLED: Duration = Duration::from_secs(1);

pub struct InHand {
    at_once: usize,
    reads: HashMap<Id, QueuedRead>,
    /// By service.
    last_moved: HashMap<String, Instant>,
}

/// What may be taken from the queue now.
pub struct Room<'a> {
    pub count: usize,
    /// The services that have all the reads that they may have.
    pub closed: Vec<&'a str>,
}

fn service(read: &QueuedRead) -> &str {
    read.reader.service().unwrap_or_default()
}

impl InHand {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, reads: HashMap::new(), last_moved: HashMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    pub fn room(&self) -> Room<'_> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        self.reads.values().for_each(|read| *counts.entry(service(read)).or_default() += 1);
        let is_moving = |service: &str| self.last_moved.get(service).is_some_and(|at| at.elapsed() < STALLED);
        let moving: usize = counts.iter().filter(|(service, _)| is_moving(service)).map(|(_, count)| count).sum();
        let full = counts.into_iter().filter(|(service, count)| *count >= self.at_once && !service.is_empty());
        Room { count: self.at_once.saturating_sub(moving), closed: full.map(|(service, _)| service).collect() }
    }

    /// A read that is taken again was lost meanwhile, so the one in hand is older than another process's.
    pub fn add(&mut self, id: Id, read: QueuedRead) {
        self.reads.retain(|_, earlier| earlier.reader != read.reader);
        self.last_moved.insert(service(&read).to_owned(), Instant::now());
        self.reads.insert(id, read);
    }

    pub fn remove(&mut self, id: Id) -> Option<QueuedRead> {
        let read = self.reads.remove(&id)?;
        self.last_moved.insert(service(&read).to_owned(), Instant::now());
        Some(read)
    }
}
