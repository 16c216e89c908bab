//! Reading policies: a pool of reads, each leased from the queue in the database.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::agents::AgentFinder;
use super::in_hand::{InHand, Room};
use super::{Patience, StateReader};
use crate::clock;
use crate::cloud::{Readers, dialect_of};
use crate::model::{Scope, Time};
use crate::pipeline::record::policy::{PolicyRead, record_policy};
use crate::pipeline::{Parts, Progress};
use crate::store::read_queue::{self, QueuedRead, Stretch};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, Store, claim_span, scope, state_history};
use crate::sync::WakeUp;

/// A scan reads a scope again when a state changed under it, but does not chase a busy one for ever.
const ROUNDS: usize = 3;
/// Leases are renewed, and others' work is looked for, this often.
const POLL: Duration = Duration::from_millis(500);

type Outcome = anyhow::Result<(PolicyRead, Time)>;

#[derive(Clone, Copy)]
pub enum Sweep {
    /// A read that is under way will do.
    Scheduled,
    /// Every scope gets a read that began after this time.
    Asked(Time),
}

pub struct ScopeReader {
    store: Store,
    /// None when offline.
    readers: Option<Arc<Readers>>,
    progress: Progress,
    states: Arc<StateReader>,
    agents: AgentFinder,
    reads_at_once: usize,
    work: WakeUp,
}

impl ScopeReader {
    pub(in crate::pipeline) fn new(parts: &Parts, states: Arc<StateReader>) -> Self {
        // About two seconds of quota, which is all that an urgent read can wait behind.
        let by_quota = parts.config.clouds.all().iter().filter_map(|table| table.reads_at_once()).min().unwrap_or(0);
        Self {
            store: parts.store.clone(),
            readers: parts.readers.clone(),
            progress: parts.progress.clone(),
            states,
            agents: AgentFinder::new(parts.store.clone()),
            reads_at_once: parts.config.concurrent_reads.map_or(by_quota.clamp(8, 48), Into::into),
            work: parts.wake_ups.work.clone(),
        }
    }

    /// Queues every watched scope.
    pub async fn start_sweep(&self, sweep: Sweep) -> anyhow::Result<()> {
        let since = match sweep {
            Sweep::Scheduled => clock::now(),
            Sweep::Asked(at) => at,
        };
        let mut db = self.store.write().await?;
        if let Sweep::Asked(at) = sweep {
            setting::set_time(&mut db, Setting::FreshAfter, at).await?;
        }
        read_queue::sweep(&mut db, since, clock::now()).await?;
        setting::set_time(&mut db, Setting::LastSweep, since).await?;
        db.commit().await?;
        self.work.wake();
        Ok(())
    }

    /// Has the scopes judged whose verdict time alone has changed: after fresh reads, unless they have just had them.
    pub async fn take_up_due(&self, read_again: bool) -> anyhow::Result<()> {
        let due = scope::due(&mut *self.store.read().await?, clock::now()).await?;
        if due.is_empty() {
            return Ok(());
        }
        if read_again {
            self.states
                .read_those_on(&due.iter().map(|(scope, _)| scope.clone()).collect(), clock::now(), Patience::Short)
                .await?;
        }
        let mut db = self.store.write().await?;
        for (scope, reader) in &due {
            scope::mark_due(&mut db, scope).await?;
            if let Some(reader) = reader.as_ref().filter(|_| read_again) {
                read_queue::due(&mut db, reader).await?;
            }
        }
        db.commit().await?;
        self.work.wake();
        Ok(())
    }

    /// Until the reads that are queued now are done, by this process or another.
    pub async fn read_queued(self: &Arc<Self>) -> anyhow::Result<()> {
        self.progress.begin("policies", read_queue::count(&mut *self.store.read().await?).await? as usize);
        for round in 0..ROUNDS {
            let Some(stretch) = read_queue::stretch(&mut *self.store.read().await?, round > 0).await? else { break };
            self.read_within(stretch).await?;
        }
        Ok(())
    }

    /// Until that stretch of the queue is empty; for the whole queue, for ever.
    pub async fn read_within(self: &Arc<Self>, stretch: Stretch) -> anyhow::Result<()> {
        if self.readers.is_none() {
            return Ok(());
        }
        let (mut reads, mut in_hand, mut wake_ups) =
            (JoinSet::new(), InHand::new(self.reads_at_once), self.work.listen());
        let mut finished: Vec<(QueuedRead, Outcome)> = Vec::new();
        loop {
            if !in_hand.is_empty()
                || !finished.is_empty()
                || read_queue::any_among(&mut *self.store.read().await?, stretch).await?
            {
                let (mut db, is_news) = (self.store.write().await?, !finished.is_empty());
                // One from ahead of now was dated before the clock was set back.
                let wanted = setting::time(&mut db, Setting::FreshAfter).await?.filter(|at| *at <= clock::now());
                for (queued, outcome) in finished.drain(..) {
                    self.record(&mut db, &queued, outcome, wanted).await?;
                }
                let Room { count, closed } = in_hand.room();
                let taken = read_queue::take(&mut db, &self.store, stretch, count, &closed).await?;
                db.commit().await?;
                for queued in taken {
                    in_hand.add(reads.spawn(self.clone().read_scope(queued.reader.clone())).id(), queued);
                }
                if is_news {
                    self.work.wake();
                }
            } else if stretch != read_queue::ALL {
                return Ok(());
            }
            let first = tokio::select! {
                Some(first) = reads.join_next_with_id() => first,
                _ = wake_ups.wait(POLL) => continue,
            };
            for result in [first].into_iter().chain(std::iter::from_fn(|| reads.try_join_next_with_id())) {
                let (id, outcome) = result.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
                finished.extend(in_hand.remove(id).map(|queued| (queued, outcome)));
            }
        }
    }

    async fn record(&self, db: &mut Db, queued: &QueuedRead, outcome: Outcome, wanted: Option<Time>) -> Result<()> {
        let (read, at) = match outcome.map_err(anyhow::Error::downcast::<sqlx::Error>) {
            Ok(read) => read,
            // That says nothing about the scope.
            Err(Ok(database)) => return Err(database),
            Err(Err(error)) => (PolicyRead::Failed(error.into()), clock::now()),
        };
        // A late result is refused: whoever took it over has read the scope since.
        if read_queue::finish(db, &self.store.holder, queued, wanted.is_some_and(|wanted| at < wanted)).await? {
            record_policy(db, &queued.reader, read, at).await?;
            if !queued.priority.is_routine() {
                scope::mark_dirty_by_reader(db, &queued.reader).await?;
            }
            self.progress.step();
        }
        Ok(())
    }

    async fn read_scope(self: Arc<Self>, reader: Scope) -> Outcome {
        let readers = self.readers.as_ref().ok_or_else(|| anyhow::anyhow!("offline"))?;
        if dialect_of(&reader).is_read_from_home(&reader) {
            let claims = claim_span::claims_on(&mut *self.store.read().await?, &reader).await?;
            readers.learn_home(&reader, &claims);
        }
        let mut reading = readers.read(&reader).await?;
        if reading.members.is_some() {
            let claims = claim_span::claims_on(&mut *self.store.read().await?, &reader).await?;
            readers.name_declared(&reader, &mut reading, claims.iter().collect()).await;
        }
        let (at, read) = (reading.at, PolicyRead::new(reading));
        // Most changes are an apply's. Its state is read first, so that the change is not taken for drift.
        let changed = unexplained(&mut *self.store.read().await?, &reader, &read).await?;
        self.states.read_those_on(&changed, at, Patience::Long).await?;
        if let Some(policy) = read.policy_of(&reader) {
            self.agents.place(readers.of(&reader)?, &reader, policy, changed.contains(&reader)).await?;
        }
        Ok((read, at))
    }
}

/// The scopes that have changed, less those where a state that was written since the last read accounts for all of it.
/// So an apply over many projects does not have its state downloaded once for each.
async fn unexplained(db: &mut Db, reader: &Scope, read: &PolicyRead) -> Result<BTreeSet<Scope>> {
    let mut scopes = BTreeSet::new();
    for last in scope::covered_by(db, reader).await?.into_iter().filter(|last| read.differs_from(last)) {
        if let Some((policy, live)) =
            read.policy_of(&last.scope).zip(scope::get(db, &last.scope).await?.and_then(|row| row.live))
        {
            let (delta, last_read) = (policy.since(&live.policy), live.read_at);
            let states = state_history::on_scope(db, &last.scope, last_read).await?;
            let is_declared =
                |grant| states.iter().flat_map(|(state, _)| state.claims()).any(|claim| claim.declares(grant));
            let is_applied = states.iter().any(|(state, _)| state.written_at > last_read);
            if is_applied && delta.added.iter().all(is_declared) && !delta.removed.iter().any(is_declared) {
                continue;
            }
        }
        scopes.insert(last.scope);
    }
    Ok(scopes)
}
