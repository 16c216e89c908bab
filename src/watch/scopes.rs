//! Reading policies: a pool of reads that leases its turns from the database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::Watcher;
use super::record_policy::{PolicyRead, record_policy};
use crate::clock;
use crate::model::{Scope, Time};
use crate::store::setting::{self, Setting};
use crate::store::turn::{Ranks, Turn};
use crate::store::{Db, Result, scope, turn};

/// A scan reads a scope again when a state changed under it, but does not chase a busy one for ever.
const ROUNDS: usize = 3;
/// Leases are renewed, and others' work is looked for, this often.
const POLL: Duration = Duration::from_millis(500);

type Outcome = anyhow::Result<(PolicyRead, Time)>;

impl Watcher {
    /// Until the turns that are queued now are done, by this process or another.
    pub(super) async fn read_queued_scopes(self: &Arc<Self>) -> anyhow::Result<()> {
        self.progress.begin("policies", turn::count(&mut *self.store.read().await?).await? as usize);
        for round in 0..ROUNDS {
            let Some(ranks) = turn::ranks(&mut *self.store.read().await?, round > 0).await? else { break };
            self.read_scopes(ranks).await?;
        }
        Ok(())
    }

    /// With all ranks, for ever.
    pub(super) async fn read_scopes(self: &Arc<Self>, ranks: Ranks) -> anyhow::Result<()> {
        if self.is_offline() {
            return Ok(());
        }
        // About two seconds of quota, which is all that an urgent read can wait behind.
        let by_quota = (self.config.gcp.reads_per_minute.get() as usize / 30).clamp(8, 48);
        let width = self.config.concurrent_reads.map_or(by_quota, Into::into);
        let (mut reads, mut turns, mut ear) = (JoinSet::new(), HashMap::new(), self.work.ear());
        let mut finished: Vec<(Turn, Outcome)> = Vec::new();
        loop {
            if !turns.is_empty()
                || !finished.is_empty()
                || turn::any_among(&mut *self.store.read().await?, ranks).await?
            {
                let (mut db, is_news) = (self.store.write().await?, !finished.is_empty());
                // One from ahead of now was dated before the clock was set back.
                let wanted = setting::time(&mut db, Setting::FreshAfter).await?.filter(|at| *at <= clock::now());
                for (turn, outcome) in finished.drain(..) {
                    self.record(&mut db, &turn, outcome, wanted).await?;
                }
                let taken = turn::take(&mut db, &self.store, ranks, width - turns.len()).await?;
                db.commit().await?;
                // A turn that is taken again was lost meanwhile, so the read in hand is older than another's.
                turns.retain(|_, own: &mut Turn| taken.iter().all(|turn| turn.reader != own.reader));
                turns.extend(
                    taken
                        .into_iter()
                        .map(|turn| (reads.spawn(self.clone().read_scope(turn.reader.clone())).id(), turn)),
                );
                if is_news {
                    self.work.ring();
                }
            } else if ranks != turn::ALL {
                return Ok(());
            }
            let first = tokio::select! {
                Some(first) = reads.join_next_with_id() => first,
                _ = ear.nap(POLL) => continue,
            };
            for result in [first].into_iter().chain(std::iter::from_fn(|| reads.try_join_next_with_id())) {
                let (id, outcome) = result.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
                finished.extend(turns.remove(&id).map(|turn| (turn, outcome)));
            }
        }
    }

    async fn record(&self, db: &mut Db, turn: &Turn, outcome: Outcome, wanted: Option<Time>) -> Result<()> {
        let (read, at) = match outcome.map_err(anyhow::Error::downcast::<sqlx::Error>) {
            Ok(read) => read,
            // That says nothing about the scope.
            Err(Ok(database)) => return Err(database),
            Err(Err(error)) => (PolicyRead::Failed(format!("{error:#}")), clock::now()),
        };
        // A late result is refused: whoever took the turn over has read the scope since.
        if turn::finish(db, &self.store.holder, turn, wanted.is_some_and(|wanted| at < wanted)).await? {
            record_policy(db, &turn.reader, read, at).await?;
            if !turn.is_routine() {
                scope::soil_read_through(db, &turn.reader).await?;
            }
            self.progress.step();
        }
        Ok(())
    }

    async fn read_scope(self: Arc<Self>, reader: Scope) -> Outcome {
        let reading = self.clouds.as_ref().ok_or_else(|| anyhow::anyhow!("offline"))?.read(&reader).await?;
        let read = PolicyRead::new(reading.policies, reading.role_names);
        // Most changes are an apply's. Its state is read first, so that the change is not taken for drift.
        let last = scope::covered_by(&mut *self.store.read().await?, &reader).await?;
        self.read_states_on(&last.into_iter().filter(|last| read.differs_from(last)).map(|last| last.scope).collect())
            .await?;
        Ok((read, reading.at))
    }
}
