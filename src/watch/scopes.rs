//! Reading policies: a pool of reads that takes its turns from the database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::Watcher;
use super::record_policy::{PolicyRead, record_policy};
use crate::clock;
use crate::model::{Scope, Time};
use crate::store::turn::Turn;
use crate::store::{scope, turn};

/// A scan reads a scope again when a state changed under it, but does not chase a busy one for ever.
const READS_IN_A_SCAN: u8 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Done,
    Stopped,
}

impl Watcher {
    pub(super) async fn read_scopes(self: &Arc<Self>, until: Until) -> anyhow::Result<()> {
        if self.is_offline() {
            return Ok(());
        }
        // About two seconds of quota, which is all that an urgent read can wait behind.
        let width = (self.config.gcp.reads_per_minute.get() as usize / 30).clamp(8, 256);
        let (mut reads, mut turns) = (JoinSet::new(), HashMap::new());
        let mut times_read: HashMap<Scope, u8> = HashMap::new();
        self.progress.begin("policies", turn::count(&mut *self.store.read().await?).await? as usize);
        let mut ear = self.work.ear();
        loop {
            for turn in turn::first(&mut *self.store.read().await?, 2 * width as i64).await? {
                let times = times_read.get(&turn.reader).copied().unwrap_or(0);
                let enough = times >= if turn.is_routine() { 1 } else { READS_IN_A_SCAN };
                if turns.len() < width && !enough && !turns.values().any(|own: &Turn| own.reader == turn.reader) {
                    if until == Until::Done {
                        times_read.insert(turn.reader.clone(), times + 1);
                    }
                    turns.insert(reads.spawn(self.clone().read_scope(turn.reader.clone())).id(), turn);
                }
            }
            let first = tokio::select! {
                Some(first) = reads.join_next_with_id() => first,
                _ = ear.nap(Duration::from_secs(1)), if until == Until::Stopped => continue,
                else => return Ok(()),
            };
            let mut db = self.store.write().await?;
            let finished: Vec<_> =
                [first].into_iter().chain(std::iter::from_fn(|| reads.try_join_next_with_id())).collect();
            for result in finished {
                let (id, read) = result.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
                let Some(turn) = turns.remove(&id) else { continue };
                let (read, at) = read.unwrap_or_else(|error| (PolicyRead::Failed(format!("{error:#}")), clock::now()));
                record_policy(&mut db, &turn.reader, read, at).await?;
                if !turn.is_routine() {
                    scope::soil_read_through(&mut db, &turn.reader).await?;
                }
                turn::done(&mut db, &turn).await?;
                self.progress.step();
            }
            db.commit().await?;
            self.work.ring();
        }
    }

    async fn read_scope(self: Arc<Self>, reader: Scope) -> anyhow::Result<(PolicyRead, Time)> {
        let clouds = self.clouds.as_ref().ok_or(anyhow::anyhow!("offline"))?;
        let reading = clouds.read(&reader).await?;
        let read = PolicyRead::new(reading.policies, reading.role_names);
        // Most changes are an apply's. Its state is read first, so that the change is not taken for drift.
        let last = scope::covered_by(&mut *self.store.read().await?, &reader).await?;
        let changed = last.into_iter().filter(|last| read.differs_from(last)).map(|last| last.scope).collect();
        self.read_states_on(&changed).await?;
        Ok((read, reading.at))
    }
}
