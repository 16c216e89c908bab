//! The scopes that no state need name: those that the config lists, and those found under its roots of discovery.
//! The aliases in scopes' names are resolved here too, as discovery learns most of them on its way.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use super::{Fetched, Outcome, context, policy};
use crate::cloud::{DiscoveredScope, Readers, cloud_of, reader_of};
use crate::model::{Scope, SourceId, SourceType, Time};
use crate::pipeline::Pipeline;
use crate::pipeline::record::renames::resolve_alias;
use crate::store::parent::Learned;
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::{Db, Result, alias, discovered, scope, source};

/// After a failure, unless someone asks for a scan.
const ASK_AGAIN: Duration = Duration::from_mins(10);

/// With `Freshness::Any`, only for the roots whose time has come, or whose last listing failed.
pub async fn ask(pipeline: &Pipeline, db: &mut Db, freshness: Freshness, now: Time) -> Result<()> {
    let roots = Vec::from_iter(pipeline.config.clouds.all().iter().flat_map(|table| table.discovery_roots()));
    for root in roots {
        let health = source::health(db, &SourceId::new(SourceType::Discovery, &root)).await?;
        let next = health.last_success.and_then(|last| pipeline.config.schedule.discovery.after(last.min(now)));
        if freshness == Freshness::FromNow || health.last_error.is_some() || next.is_none_or(|next| next <= now) {
            queue::ask(db, &[Job::new(JobKind::Discovery, &root, &root, now)], freshness).await?;
        }
    }
    Ok(())
}

pub async fn fetch(readers: &Readers, job: &Job) -> anyhow::Result<Fetched> {
    match readers.all().find(|reader| reader.table().discovery_roots().contains(&job.name)) {
        Some(reader) => Ok(Fetched::Discovery(reader.discover(&job.name).await?)),
        None => Ok(Fetched::Unwanted),
    }
}

pub async fn record(db: &mut Db, job: &Job, found: Outcome<Vec<DiscoveredScope>>, at: Time) -> Result<()> {
    let id = SourceId::new(SourceType::Discovery, &job.name);
    match found {
        Err(failure) if job.kind == JobKind::Alias => {
            tracing::warn!(number = job.name, error = %failure, "cannot learn a project's id");
        }
        Err(failure) => source::failed(db, &id, &failure, at).await?,
        Ok(found) => {
            discovered::replace(db, &job.name, &Vec::from_iter(found.iter().map(|scope| scope.name.as_str()))).await?;
            for (other_name, name) in found.iter().filter_map(|scope| Some((scope.alias.as_ref()?, &scope.name))) {
                alias::add(db, other_name, name).await?;
            }
            for (scope, parent) in found.into_iter().filter_map(|scope| scope.placement) {
                context::place(db, &scope, vec![parent], Learned::Listed, at).await?;
            }
            return source::succeeded(db, &id, at).await;
        }
    }
    queue::rest(db, job, at + ASK_AGAIN).await
}

pub async fn ask_for_aliases(pipeline: &Pipeline, db: &mut Db, freshness: Freshness, now: Time) -> Result<()> {
    let (aliases, scopes) =
        (alias::all(db).await?, [scope::with_alias(db).await?, pipeline.config.listed_scopes()].concat());
    let mut unknown = BTreeMap::new();
    for scope in scopes.iter().map(|scope| aliases.canonical(scope)) {
        if let Some(number) = cloud_of(&scope).alias_in(&scope) {
            unknown.insert(
                number.to_owned(),
                Job { detail: scope.to_string(), ..Job::new(JobKind::Alias, number, "", now) },
            );
        }
    }
    queue::ask(db, &Vec::from_iter(unknown.into_values()), freshness).await
}

pub async fn fetch_alias(readers: &Readers, job: &Job) -> anyhow::Result<Fetched> {
    Ok(Fetched::Alias(readers.of(&Scope::from_canonical(&job.detail))?.resolve_alias(&job.name).await?))
}

pub async fn update_listed_scopes(pipeline: &Pipeline, db: &mut Db, now: Time) -> Result<()> {
    let (mut wanted, found, mut roots) = (pipeline.config.listed_scopes(), discovered::all(db).await?, Vec::new());
    for table in pipeline.config.clouds.all() {
        for root in table.discovery_roots() {
            let under_it = found.iter().filter(|(parent, _)| *parent == root);
            wanted.extend(under_it.filter_map(|(_, name)| table.discovered_scope(name)));
            roots.push(root);
        }
    }
    source::retain(db, SourceType::Discovery, |name| roots.iter().any(|root| root == name)).await?;
    let aliases = alias::all(db).await?;
    let wanted: HashSet<_> = wanted.iter().map(|scope| aliases.canonical(scope)).collect();
    let listed = HashSet::from_iter(scope::listed(db).await?);
    for scope in listed.difference(&wanted) {
        scope::set_listed(db, scope, false).await?;
    }
    for old in scope::with_alias(db).await? {
        resolve_alias(db, &old, &aliases.canonical(&old), now).await?;
    }
    for scope in wanted.difference(&listed) {
        scope::watch(db, scope, reader_of(scope).as_ref()).await?;
        scope::set_listed(db, scope, true).await?;
    }
    // A scope that has just been listed does not wait for the next sweep.
    let unread = scope::unread_readers(db).await?;
    policy::ask(db, &unread, Priority::Routine(now), Freshness::Any, now).await
}
