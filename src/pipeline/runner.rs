//! Runs the queue: leases jobs, fetches them side by side, and records and finishes each batch in one transaction.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::task::{AbortHandle, Id, JoinSet};

use super::jobs::{Done, Fetched};
use crate::model::Time;
use crate::pipeline::Pipeline;
use crate::store::Write;
use crate::store::queue::{self, Job, JobKind};

/// Leases are renewed, and work that another process has left is looked for, this often.
const POLL: Duration = Duration::from_millis(500);
/// Reads that end this close together share a transaction.
const GATHER: Duration = Duration::from_millis(2);
/// A read that has taken this long has stalled, and no longer takes one of its lane's usual places.
const STALLED: Duration = Duration::from_secs(1);
/// For all of a read, with its retries. Silence and a slow download end one much sooner.
const DEADLINE: Duration = Duration::from_mins(10);

struct InHand {
    job: Job,
    began: Time,
    task: AbortHandle,
}

pub struct Runner {
    pipeline: Arc<Pipeline>,
    in_hand: HashMap<Id, InHand>,
    tasks: JoinSet<anyhow::Result<Fetched>>,
}

impl Runner {
    pub fn new(pipeline: &Arc<Pipeline>) -> Self {
        Self { pipeline: pipeline.clone(), in_hand: HashMap::new(), tasks: JoinSet::new() }
    }

    /// Until each job of these kinds that was asked for by that time has ended, in this process or another. With
    /// `Time::MAX`, for ever.
    pub async fn run(mut self, kinds: &[JobKind], asked_by: Time) -> anyhow::Result<()> {
        let (pipeline, mut done) = (self.pipeline.clone(), Vec::new());
        let mut wake_ups = pipeline.wake_ups.jobs.listen();
        loop {
            let is_busy = !done.is_empty() || !self.in_hand.is_empty();
            if is_busy || queue::is_any_open(&mut *pipeline.store.read().await?, kinds, asked_by).await? {
                let (mut db, has_news) = (pipeline.store.write().await?, !done.is_empty());
                queue::renew(&mut db, &pipeline.store).await?;
                self.record(&mut db, std::mem::take(&mut done)).await?;
                let taken = self.take(&mut db, kinds, asked_by).await?;
                db.commit().await?;
                taken.into_iter().for_each(|job| self.start(job));
                if has_news {
                    pipeline.wake_ups.verdicts.wake();
                    if self.in_hand.is_empty() {
                        continue;
                    }
                }
            } else if asked_by != Time::MAX {
                return Ok(());
            }
            tokio::select! {
                Some(first) = self.tasks.join_next_with_id() => done = self.gather(first).await,
                _ = wake_ups.wait(POLL) => {}
            }
        }
    }

    async fn record(&self, db: &mut Write, mut done: Vec<Done>) -> anyhow::Result<()> {
        if done.is_empty() {
            return Ok(());
        }
        let held: HashSet<_> = queue::held_by(db, &self.pipeline.store.holder).await?.into_iter().collect();
        done.retain(|done| held.contains(&(done.job.kind, done.job.name.clone())));
        let finished = Vec::from_iter(done.iter().map(|done| done.job.clone()));
        self.pipeline.record_batch(db, done).await?;
        queue::finish(db, &finished).await?;
        self.pipeline.follow_up(db, &finished).await?;
        finished.iter().for_each(|_| self.pipeline.progress.step());
        Ok(())
    }

    async fn take(&self, db: &mut Write, kinds: &[JobKind], asked_by: Time) -> anyhow::Result<Vec<Job>> {
        let mut taken = Vec::new();
        for lane in queue::lanes(db).await? {
            let kind = lane.split(' ').next().and_then(|word| word.parse().ok()).filter(|kind| kinds.contains(kind));
            let room = kind.map_or(0, |kind| self.room(kind, &lane));
            // The past can wait until every state has had its first read.
            if room > 0 && !(kind == Some(JobKind::Versions) && queue::is_any_first(db).await?) {
                taken.extend(queue::take(db, &self.pipeline.store, &lane, room, asked_by).await?);
            }
        }
        Ok(taken)
    }

    /// The one rule that keeps what hangs out of the way of what answers.
    fn room(&self, kind: JobKind, lane: &str) -> usize {
        let (usual, most) = self.pipeline.places(kind, lane).into_inner();
        let (now, own) = (self.pipeline.now(), self.in_hand.values().filter(|read| read.job.lane == lane));
        let moving = own.clone().filter(|read| now.since(read.began) < STALLED).count();
        usual.saturating_sub(moving).min(most.saturating_sub(own.count()))
    }

    fn start(&mut self, job: Job) {
        // A job that is taken again was lost meanwhile, so the read in hand is older than another process's.
        let is_lost = |_: &Id, read: &mut InHand| (read.job.kind, &read.job.name) == (job.kind, &job.name);
        self.in_hand.extract_if(is_lost).for_each(|(_, read)| read.task.abort());
        let began = self.pipeline.now();
        let fetch = tokio::time::timeout(DEADLINE, self.pipeline.clone().fetch(job.clone(), began));
        let task = self.tasks.spawn(async { fetch.await.context("it was not read within ten minutes")? });
        self.in_hand.insert(task.id(), InHand { job, began, task });
    }

    async fn gather(&mut self, first: Joined) -> Vec<Done> {
        let (mut ended, deadline) = (vec![first], tokio::time::Instant::now() + GATHER);
        while let Ok(Some(next)) = tokio::time::timeout_at(deadline, self.tasks.join_next_with_id()).await {
            ended.push(next);
        }
        let each = ended.into_iter().filter_map(|joined| {
            let (id, fetched) = joined.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
            self.in_hand.remove(&id).map(|InHand { job, began, .. }| Done { job, began, fetched })
        });
        each.collect()
    }
}

type Joined = Result<(Id, anyhow::Result<Fetched>), tokio::task::JoinError>;
