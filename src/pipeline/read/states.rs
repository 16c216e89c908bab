//! Which states are read when. A state has one read at a time, and a daemon waits for none for long.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::lanes::{Lanes, SLOW};
use super::listing::Listing;
use super::state::{Reason, SingleReader};
use crate::backend::{Backends, Found};
use crate::clock;
use crate::model::{Scope, StateName, Time};
use crate::net::Http;
use crate::pipeline::record::state::retire;
use crate::pipeline::{Mode, Parts, Progress};
use crate::store::setting::{self, Setting};
use crate::store::{Store, claim_span};
use crate::sync::{WakeUp, lock};

type Reads = FuturesUnordered<JoinHandle<sqlx::Result<()>>>;

/// How long a daemon waits while none of the states answers. Their reads go on, and are stored when they end.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Other states and scopes wait too.
    Short,
    /// Only what depends on these states waits.
    Long,
}

impl Patience {
    fn duration(self) -> Duration {
        Duration::from_secs(match self {
            Self::Short => 1,
            Self::Long => 5,
        })
    }
}

/// How one state's reads are going.
#[derive(Default)]
struct Turns {
    /// Held during a read. It has when the last one began, and why.
    last: tokio::sync::Mutex<Option<(Time, Reason)>>,
    status: Mutex<Status>,
}

#[derive(Clone, Copy, Default)]
struct Status {
    reading_since: Option<Instant>,
    /// The last read took long, and failed.
    has_hung: bool,
    has_been_tried: bool,
}

pub struct StateReader {
    store: Store,
    mode: Mode,
    progress: Progress,
    listing: Listing,
    single: Arc<SingleReader>,
    lanes: Lanes,
    turns: Mutex<HashMap<StateName, Arc<Turns>>>,
    work: WakeUp,
}

impl StateReader {
    pub(in crate::pipeline) fn new(parts: &Parts, http: &Http) -> Self {
        let backends = Arc::new(Backends::new(&parts.config.backends(), http));
        Self {
            store: parts.store.clone(),
            mode: parts.mode,
            progress: parts.progress.clone(),
            listing: Listing::new(parts, backends.clone()),
            single: Arc::new(SingleReader::new(parts, backends)),
            lanes: Lanes::default(),
            turns: Mutex::default(),
            work: parts.wake_ups.work.clone(),
        }
    }

    pub async fn read_all(self: &Arc<Self>) -> anyhow::Result<()> {
        let (found, gone) = self.listing.list_states().await?;
        self.progress.begin("states", found.len());
        let names: HashSet<_> = found.iter().map(|found| &found.name).collect();
        lock(&self.turns).retain(|name, turns| names.contains(name) || Arc::strong_count(turns) > 1);
        let mut reads = self.start(found, Reason::Scheduled, clock::now(), Patience::Short);
        self.wait_for(&mut reads, Patience::Short).await?;
        self.end_pass(&gone).await?;
        if !reads.is_empty() {
            let reader = self.clone();
            tokio::spawn(async move {
                reads.count().await;
                // If this fails, the next pass does the same.
                reader.end_pass(&gone).await
            });
        }
        Ok(())
    }

    /// A state that has not been tried yet may declare anything, and may be one of those that seem to have gone.
    async fn end_pass(&self, gone: &[StateName]) -> sqlx::Result<()> {
        let mut db = self.store.write().await?;
        if lock(&self.turns).values().all(|turns| lock(&turns.status).has_been_tried) {
            for name in gone.iter().filter(|name| !self.listing.has(name)) {
                retire(&mut db, name, clock::now()).await?;
            }
            setting::clear(&mut db, Setting::FirstPass).await?;
            if setting::get(&mut db, Setting::FirstPassEnded).await?.is_none() {
                setting::set_time(&mut db, Setting::FirstPassEnded, clock::now()).await?;
            }
        }
        setting::set_time(&mut db, Setting::LastScan, clock::now()).await?;
        db.commit().await
    }

    /// Reads the states that have claims on these scopes, ahead of their schedule. A read that began after `since` will do.
    pub async fn read_those_on(
        self: &Arc<Self>,
        scopes: &BTreeSet<Scope>,
        since: Time,
        patience: Patience,
    ) -> anyhow::Result<()> {
        let mut names = HashSet::new();
        for scope in scopes {
            names.extend(claim_span::states_on(&mut *self.store.read().await?, scope).await?);
        }
        let mut reads = self.start(self.listing.places_of(&names).await, Reason::CloudChanged, since, patience);
        self.wait_for(&mut reads, patience).await
    }

    /// The states that this process is reading now, and for how long it has been.
    pub fn under_way(&self) -> Vec<(StateName, Duration)> {
        let turns = lock(&self.turns);
        let reading =
            turns.iter().filter_map(|(name, turns)| Some((name.clone(), lock(&turns.status).reading_since?.elapsed())));
        reading.collect()
    }

    pub async fn found(&self, name: &StateName) -> Option<Found> {
        self.listing.places_of(&HashSet::from([name.clone()])).await.pop()
    }

    /// Gives the reads that are worth waiting for.
    fn start(self: &Arc<Self>, found: Vec<Found>, reason: Reason, since: Time, patience: Patience) -> Reads {
        let reads = Reads::new();
        for found in found {
            let turns = lock(&self.turns).entry(found.name.clone()).or_default().clone();
            let status = *lock(&turns.status);
            let is_overdue = status.reading_since.is_some_and(|start| start.elapsed() > patience.duration());
            let is_stalled = self.mode == Mode::Daemon && (status.has_hung || is_overdue);
            // Beside the map and this function, a read holds it and another waits. A third would add nothing.
            if self.mode == Mode::Daemon && reason == Reason::Scheduled && Arc::strong_count(&turns) > 3 {
                continue;
            }
            if !is_stalled {
                reads.push(tokio::spawn(self.clone().read_in_turn(found, turns, reason, since)));
            } else if turns.last.try_lock().is_ok() {
                tokio::spawn(self.clone().read_in_turn(found, turns, reason, since));
            }
        }
        reads
    }

    async fn wait_for(&self, reads: &mut Reads, patience: Patience) -> anyhow::Result<()> {
        let patience = self.mode.patience(patience.duration());
        while let Ok(Some(ended)) = tokio::time::timeout(patience, reads.next()).await {
            ended??;
        }
        Ok(())
    }

    async fn read_in_turn(
        self: Arc<Self>,
        found: Found,
        turns: Arc<Turns>,
        reason: Reason,
        since: Time,
    ) -> sqlx::Result<()> {
        let mut last = turns.last.lock().await;
        // A scheduled read may not have looked at the lock. One from ahead of now was before the clock was set back.
        let will_do = |(began, why): (Time, Reason)| {
            (since..=clock::now()).contains(&began) && [reason, Reason::CloudChanged].contains(&why)
        };
        if !last.is_some_and(will_do) {
            let status = *lock(&turns.status);
            // After a restart, only the database knows which states are in trouble.
            let has_hung = status.has_hung || (!status.has_been_tried && self.single.is_failing(&found).await?);
            let read = async {
                let (began, start) = (clock::now(), Instant::now());
                lock(&turns.status).reading_since = Some(start);
                let is_read = self.single.read(&found, reason).await;
                let has_hung = matches!(is_read, Ok(false)) && start.elapsed() > SLOW;
                *lock(&turns.status) =
                    Status { reading_since: None, has_hung, has_been_tried: status.has_been_tried || is_read.is_ok() };
                is_read.map(|_| began)
            };
            *last = Some((self.lanes.run(&found.place, has_hung, read).await?, reason));
            self.work.wake();
        }
        if reason == Reason::Scheduled {
            self.progress.step();
        }
        Ok(())
    }
}
