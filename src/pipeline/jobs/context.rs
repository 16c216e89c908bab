//! The reads that only explain access: groups, custom roles, the scopes above a watched one, and what lies in what.
//!
//! Such a scope is stored as any other is, and has no findings. Each read can name more of them, as a group does with
//! the groups in it, so they are found a level at a time.

use std::collections::{BTreeSet, HashMap};

use super::{Fetched, Outcome, policy};
use crate::cloud::{Ancestry, Readers, cloud_of, reader_of};
use crate::model::{Kind, Mention, Scope, SourceId, SourceType, Time};
use crate::pipeline::Pipeline;
use crate::pipeline::judge::stop_reading;
use crate::query::DEEPEST;
use crate::store::parent::{self, Learned};
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, alias, context, scope, source};

/// Those beyond this many are not read, and an answer that needs one says so.
const MOST_SCOPES: usize = 100_000;

/// Works out again which scopes explain access, and asks for the new ones.
pub async fn update(pipeline: &Pipeline, db: &mut Db, now: Time) -> Result<()> {
    setting::clear(db, Setting::ContextChanged).await?;
    let wanted = if pipeline.config.effective { wanted(db).await? } else { BTreeSet::new() };
    let known = context::explaining(db).await?;
    let new = Vec::from_iter(wanted.difference(&known));
    context::start(db, &new).await?;
    if !new.is_empty() {
        // One that was read once before may already be known to need others.
        context::note_a_change(db).await?;
    }
    for scope in known.difference(&wanted) {
        context::stop(db, scope).await?;
        stop_reading(db, scope).await?;
    }
    let untried = context::unwatched(db, true).await?;
    policy::ask(db, &untried, Priority::Routine(now), Freshness::Any, now).await?;
    ask_for_ancestry(pipeline, db, None, now).await
}

/// Asks for all of it again, but for the places that something else has told since that time.
pub async fn sweep(pipeline: &Pipeline, db: &mut Db, since: Time, freshness: Freshness, now: Time) -> Result<()> {
    update(pipeline, db, now).await?;
    let scopes = context::unwatched(db, false).await?;
    policy::ask(db, &scopes, Priority::Routine(now), freshness, now).await?;
    ask_for_ancestry(pipeline, db, Some(since), now).await?;
    setting::set_time(db, Setting::LastContextSweep, now).await
}

async fn wanted(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let mut needs = HashMap::<_, Vec<_>>::new();
    for (scope, other) in context::needed_in_turn(db).await? {
        needs.entry(scope).or_default().push(other);
    }
    let (mut wanted, mut level) = (BTreeSet::new(), context::needed_by_the_watched(db).await?);
    // A group can be granted a role on a scope that lies far above a watched one.
    for _ in 0..2 * DEEPEST {
        level.retain(|scope| {
            let explains = reader_of(scope).as_ref() == Some(scope) && cloud_of(scope).hands_down(scope);
            explains && wanted.len() < MOST_SCOPES && wanted.insert(scope.clone())
        });
        level = level.iter().flat_map(|scope| needs.remove(scope)).flatten().collect();
    }
    Ok(wanted)
}

async fn ask_for_ancestry(pipeline: &Pipeline, db: &mut Db, since: Option<Time>, now: Time) -> Result<()> {
    if !pipeline.config.effective {
        return Ok(());
    }
    let mut scopes = parent::to_ask_about(db, since).await?;
    scopes.retain(|(scope, is_watched)| cloud_of(scope).is_placed_by_asking(scope, *is_watched));
    let job = |scope: &Scope| Job::new(JobKind::Ancestry, scope.as_str(), scope.service().unwrap_or_default(), now);
    queue::ask(db, &Vec::from_iter(scopes.iter().map(|(scope, _)| job(scope))), Freshness::Any).await
}

pub async fn fetch(readers: &Readers, job: &Job) -> anyhow::Result<Fetched> {
    let scope = Scope::from_canonical(&job.name);
    Ok(Fetched::Ancestry(readers.of(&scope)?.ancestry(&scope).await?))
}

pub async fn record(db: &mut Db, job: &Job, ancestry: Outcome<Ancestry>, at: Time) -> Result<()> {
    let id = SourceId::new(SourceType::Ancestry, &job.name);
    let ancestry = match ancestry {
        Ok(ancestry) => ancestry,
        Err(failure) => return source::failed(db, &id, &failure, at).await,
    };
    for (scope, parents) in ancestry {
        let learned = if scope.as_str() == job.name { Learned::Asked } else { Learned::Listed };
        place(db, &scope, parents, learned, at).await?;
    }
    source::forget(db, &id).await
}

pub async fn place(db: &mut Db, scope: &Scope, mut parents: Vec<Scope>, learned: Learned, at: Time) -> Result<()> {
    for parent in &mut parents {
        *parent = alias::canonical(db, parent).await?;
    }
    parent::set(db, scope, &parents, learned, at).await
}

/// A finding about a loss says whom that hits. This is done once for many reads, as it has all such findings judged.
pub async fn renew_hits(db: &mut Db) -> Result<()> {
    if setting::get(db, Setting::HitsChanged).await?.is_some() {
        scope::mark_dirty_with_open(db, &[Kind::Oscillation, Kind::Conflict, Kind::Missing, Kind::Revoked]).await?;
        setting::clear(db, Setting::HitsChanged).await?;
    }
    Ok(())
}

/// A scope that lies in this one now, at any depth, and whose read shows what it inherits. For a custom role, one
/// on which it holds.
pub async fn heir(db: &mut Db, scope: &Scope) -> Result<Option<Scope>> {
    let granting = context::mentioning(db, scope, Mention::Role).await?;
    let is_shown = |own: &&Scope| reader_of(own).is_some_and(|reader| cloud_of(own).shows_what_it_inherits(&reader));
    if let Some(shown) = granting.iter().find(is_shown) {
        return Ok(Some(shown.clone()));
    }
    let mut waiting = Vec::from_iter(granting.into_iter().chain([scope.clone()]).map(|outer| (outer, 0)));
    while let Some((outer, depth)) = waiting.pop().filter(|(_, depth)| *depth < DEEPEST) {
        for placement in parent::in_parent(db, &outer).await?.into_iter().filter(|own| own.until.is_none()) {
            if cloud_of(&placement.scope).shows_what_it_inherits(&placement.scope) {
                return Ok(Some(placement.scope));
            }
            waiting.push((placement.scope, depth + 1));
        }
    }
    Ok(None)
}
