//! Which states there are, and which have gone.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::{Fetched, Outcome};
use crate::backend::{Found, Listed, Place, RepositoryListing, Search};
use crate::config::Config;
use crate::model::{SourceId, SourceType, StateName, Time};
use crate::net::Failure;
use crate::pipeline::Pipeline;
use crate::pipeline::record::state::{StateRead, record_state, retire};
use crate::store::queue::{self, Freshness, Job, JobKind};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, listing, scope, source, state};
use crate::sync::lock;

/// A state is gone for good once this many listings in a row lack it.
const ABSENCES: i64 = 2;
/// In the place of a server's name.
pub const ON_DISK: &str = "(on disk)";

pub enum Read {
    Pattern(Vec<Listed>),
    Repository(RepositoryListing),
}

/// With the digest of the listings that it was made from.
pub type LastSearch = Mutex<Option<(Option<String>, Arc<Search>)>>;

/// The states of the config, going by the stored listings.
pub async fn search(pipeline: &Pipeline, db: &mut Db) -> Result<Arc<Search>> {
    let listings = setting::get(db, Setting::Listings).await?;
    if let Some((_, last)) = lock(&pipeline.memory.search).as_ref().filter(|(made_from, _)| *made_from == listings) {
        return Ok(last.clone());
    }
    let Config { states, repositories, .. } = &*pipeline.config;
    let search = Arc::new(Search::of(states, repositories, &listing::of(db, states, repositories).await?));
    *lock(&pipeline.memory.search) = Some((listings, search.clone()));
    Ok(search)
}

/// A state that is known to this process costs no query.
pub async fn find(pipeline: &Pipeline, db: &mut Db, name: &StateName) -> Result<Option<Found>> {
    let known = lock(&pipeline.memory.search).as_ref().and_then(|(_, last)| last.found.get(name).cloned());
    Ok(if known.is_some() { known } else { search(pipeline, db).await?.found.get(name).cloned() })
}

pub fn job(kind: JobKind, name: &str, place: &Place, now: Time) -> Job {
    Job::new(kind, name, &if place.is_remote() { place.server() } else { ON_DISK.into() }, now)
}

/// Asks for the listing of each pattern and repository, and for the states that need none.
pub async fn begin_pass(pipeline: &Pipeline, db: &mut Db, now: Time) -> Result<()> {
    let (entries, search) = (&pipeline.config.states, search(pipeline, db).await?);
    let patterns = Vec::from_iter(entries.iter().filter(|entry| entry.location.pattern.is_some()));
    let listings = patterns.iter().map(|entry| job(JobKind::Listing, entry.name(), &entry.location.place, now));
    let repositories: HashSet<_> = pipeline.config.repositories.iter().map(|own| own.name()).collect();
    let listings = listings.chain(repositories.iter().map(|name| Job::new(JobKind::Listing, name, ON_DISK, now)));
    queue::ask(db, &Vec::from_iter(listings), Freshness::FromNow).await?;
    let listed: HashSet<_> = patterns.iter().map(|entry| entry.name()).chain(repositories.iter().copied()).collect();
    source::retain(db, SourceType::Listing, |name| listed.contains(name) || search.refused.contains_key(name)).await?;
    for (name, failure) in search.refused.iter().filter(|(name, _)| !listed.contains(name.as_str())) {
        source::failed(db, &SourceId::new(SourceType::Listing, name), failure, now).await?;
    }
    count_absences(db, &search, |origin| !listed.contains(origin), ABSENCES, now).await?;
    // A repository's listing calls many servers, any of which can hold it up. So only its states on disk wait for it, as it
    // checks where their links lead.
    ask_for_states(
        db,
        &search,
        |found| !listed.contains(&*found.origin) || (repositories.contains(&*found.origin) && found.place.is_remote()),
        now,
    )
    .await?;
    note_the_unwatched(db, &search).await?;
    // One new workspace of a pattern is soon read, and is not worth judging every scope twice more. A new table is.
    if queue::is_any_first(db).await? {
        setting::set(db, Setting::FirstPass, "").await?;
    }
    Ok(())
}

pub async fn fetch(pipeline: &Pipeline, job: &Job) -> anyhow::Result<Fetched> {
    let Config { states, repositories, .. } = &*pipeline.config;
    if let Some(repository) = repositories.iter().find(|own| own.name() == job.name) {
        let earlier =
            listing::of(&mut *pipeline.store.read().await?, &[], repositories).await?.repositories.remove(&*job.name);
        let listed = pipeline.backends.list_repository(repository, &pipeline.memory.sources.cache, earlier.as_ref());
        return Ok(Fetched::Listing(Read::Repository(listed.await?)));
    }
    let Some(entry) = states.iter().find(|entry| entry.name() == job.name) else { return Ok(Fetched::Unwanted) };
    Ok(Fetched::Listing(Read::Pattern(pipeline.backends.list(&entry.location).await?)))
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, read: Outcome<Read>, at: Time) -> Result<()> {
    let repository = pipeline.config.repositories.iter().find(|own| own.name() == job.name);
    let (location, shown) = match (repository, pipeline.config.states.iter().find(|entry| entry.name() == job.name)) {
        (Some(repository), _) => (repository.digest(), repository.path.display().to_string()),
        (None, Some(entry)) => (entry.location.to_string(), entry.location.to_string()),
        (None, None) => return Ok(()),
    };
    let before = if pipeline.config.repositories.is_empty() { None } else { Some(search(pipeline, db).await?) };
    match &read {
        Ok(Read::Pattern(listed)) => listing::set(db, &job.name, &location, listed).await?,
        Ok(Read::Repository(listed)) => listing::set(db, &job.name, &location, listed).await?,
        Err(_) => {}
    }
    let (id, search) = (SourceId::new(SourceType::Listing, &job.name), search(pipeline, db).await?);
    let failure = read.err().or_else(|| search.refused.get(&job.name).cloned());
    if source::health(db, &id).await?.last_error.is_some() != failure.is_some() {
        scope::mark_all_dirty(db).await?;
    }
    if let Some(failure) = failure {
        return source::failed(db, &id, &failure.at(shown), at).await;
    }
    source::succeeded(db, &id, at).await?;
    count_absences(db, &search, |origin| origin == job.name, 1, job.asked_at).await?;
    let was_asked_for = |found: &Found| {
        let earlier = before.as_ref().and_then(|before| before.found.get(&found.name));
        earlier.is_some_and(|earlier| found.place.is_remote() && earlier.place.to_string() == found.place.to_string())
    };
    // A pattern's first listing can leave a state to a repository, which is then read in this pass too.
    let is_of_a_repository = |found: &Found| pipeline.config.repositories.iter().any(|own| own.name() == found.origin);
    let is_new = |found: &Found| is_of_a_repository(found) && !was_asked_for(found);
    ask_for_states(
        db,
        &search,
        |found| is_new(found) || (found.origin == job.name && repository.is_none()),
        job.asked_at,
    )
    .await?;
    note_the_unwatched(db, &search).await
}

async fn note_the_unwatched(db: &mut Db, search: &Search) -> Result<()> {
    setting::set(db, Setting::Unwatched, &serde_json::json!(search.not_checked).to_string()).await
}

async fn ask_for_states(db: &mut Db, search: &Search, is_wanted: impl Fn(&Found) -> bool, now: Time) -> Result<()> {
    let wanted = search.found.values().filter(|found| is_wanted(found));
    let reads = wanted.map(|found| job(JobKind::State, found.name.as_str(), &found.place, now));
    queue::ask(db, &Vec::from_iter(reads), Freshness::FromNow).await
}

/// Adds `absences` to each state that the tables which `is_theirs` takes no longer have.
async fn count_absences(
    db: &mut Db,
    search: &Search,
    is_theirs: impl Fn(&str) -> bool,
    absences: i64,
    now: Time,
) -> Result<()> {
    let rows = state::watched(db).await?;
    for row in rows.iter().filter(|row| !search.refused.contains_key(&row.origin)) {
        let absences = match search.found.get(&row.name) {
            Some(_) => 0,
            None if !is_theirs(&row.origin) => continue,
            None if search.is_excluded(&row.name) => ABSENCES,
            None => (row.absences + absences).min(ABSENCES),
        };
        if absences != row.absences {
            state::set_absences(db, &row.name, absences).await?;
        }
        if (1..ABSENCES).contains(&absences) {
            let why = "it is absent from the listing; if the next one lacks it too, it is no longer watched";
            record_state(db, &row.name, &row.origin, StateRead::Failed(Failure::lasting(why)), now).await?;
        }
    }
    let known: HashSet<_> =
        search.found.keys().chain(rows.iter().map(|row| &row.name)).map(StateName::as_str).collect();
    source::retain(db, SourceType::State, |name| known.contains(name)).await
}

/// A state that has not been tried yet may declare anything, and may be one of those that seem to have gone. So this
/// waits until there is none, and says whether that is so.
pub async fn retire_the_absent(db: &mut Db, now: Time) -> Result<bool> {
    if queue::is_any_first(db).await? {
        return Ok(false);
    }
    for name in state::absent(db, ABSENCES).await? {
        retire(db, &name, now).await?;
    }
    setting::clear(db, Setting::FirstPass).await?;
    if setting::get(db, Setting::FirstPassEnded).await?.is_none() {
        setting::set_time(db, Setting::FirstPassEnded, now).await?;
    }
    Ok(true)
}
