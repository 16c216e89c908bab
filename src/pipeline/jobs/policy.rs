//! Reading the policies that one reader covers.

use std::collections::BTreeSet;

use super::{Fetched, agents, context, state};
use crate::cloud::{Readers, cloud_of};
use crate::model::{FailureKind, Scope, Time};
use crate::net::Failure;
use crate::pipeline::Pipeline;
use crate::pipeline::record::policy::{PolicyRead, record_policy};
use crate::store::parent::Learned;
use crate::store::queue::{self, Freshness, Job, Priority};
use crate::store::{Db, Result, claim_span, scope, state_history};

pub struct Read {
    policies: PolicyRead,
    at: Time,
    /// The scopes with a change that no state explains yet.
    unexplained: BTreeSet<Scope>,
    agents: agents::Learned,
    parents: Option<Vec<Scope>>,
}

impl Read {
    pub fn failed(failure: Failure, at: Time) -> Self {
        Self {
            policies: PolicyRead::Failed(failure),
            at,
            unexplained: BTreeSet::new(),
            agents: Default::default(),
            parents: None,
        }
    }
}

pub async fn ask(db: &mut Db, readers: &[Scope], priority: Priority, freshness: Freshness, now: Time) -> Result<()> {
    queue::ask(db, &Vec::from_iter(readers.iter().map(|reader| Job::of_policy(reader, priority, now))), freshness).await
}

pub async fn fetch(pipeline: &Pipeline, readers: &Readers, job: &Job) -> anyhow::Result<Fetched> {
    let (store, reader) = (&pipeline.store, Scope::from_canonical(&job.name));
    if cloud_of(&reader).is_read_from_home(&reader) {
        readers.learn_site(&reader, &claim_span::claims_on(&mut *store.read().await?, &reader).await?);
    }
    let is_watched = scope::covered_by(&mut *store.read().await?, &reader).await?.iter().any(|last| last.watched);
    let is_a_role = cloud_of(&reader).role_that_is(&reader).is_some();
    let mut reading = match readers.read(&reader).await {
        Err(refusal)
            if !is_watched && (refusal.kind == FailureKind::Refused || (is_a_role && refusal.is_final_answer())) =>
        {
            let heir = context::heir(&mut *store.read().await?, &reader).await?.ok_or(refusal.clone())?;
            readers.of(&reader)?.read_from_below(&reader, &heir).await.ok_or(refusal)?
        }
        read => read?,
    };
    let parents = reading.parents.take();
    if reading.members.is_some() {
        let claims = claim_span::claims_on(&mut *store.read().await?, &reader).await?;
        readers.name_declared(&reader, &mut reading, claims.iter().collect()).await;
    }
    let (at, policies) = (reading.at, PolicyRead::new(reading));
    let unexplained = unexplained(&mut *store.read().await?, &reader, &policies).await?;
    let agents = match policies.policy_of(&reader).filter(|_| is_watched) {
        Some(policy) => agents::place(pipeline, &reader, policy, unexplained.contains(&reader)).await?,
        None => Default::default(),
    };
    Ok(Fetched::Policy(Read { policies, at, unexplained, agents, parents }))
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, read: Read) -> Result<()> {
    let reader = Scope::from_canonical(&job.name);
    read.agents.record(pipeline, db, &reader).await?;
    record_policy(db, &reader, read.policies, read.at).await?;
    if let Some(parents) = read.parents {
        context::place(db, &reader, parents, Learned::Listed, read.at).await?;
    }
    if !job.priority.is_routine() {
        scope::mark_dirty_by_reader(db, &reader).await?;
    }
    // Most changes are an apply's, and must not be taken for drift before its state has been read.
    state::ask_for_those_on(pipeline, db, &read.unexplained, pipeline.now()).await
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
