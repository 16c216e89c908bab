//! Which states there are, and which have gone.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::{Fetched, Outcome};
use crate::backend::{Found, Listed, Place, Search, StateEntry};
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

/// With the digest of the listings that it was made from.
pub type LastSearch = Mutex<Option<(Option<String>, Arc<Search>)>>;

/// The states of the config, going by the stored listings.
pub async fn search(pipeline: &Pipeline, db: &mut Db) -> Result<Arc<Search>> {
    let listings = setting::get(db, Setting::Listings).await?;
    if let Some((_, last)) = lock(&pipeline.memory.search).as_ref().filter(|(made_from, _)| *made_from == listings) {
        return Ok(last.clone());
    }
    let search = Arc::new(Search::of(&pipeline.config.states, &listing::of(db, &pipeline.config.states).await?));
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

/// Asks for each pattern's listing, and for the states that need none.
pub async fn begin_pass(pipeline: &Pipeline, db: &mut Db, now: Time) -> Result<()> {
    let (entries, search) = (&pipeline.config.states, search(pipeline, db).await?);
    let patterns = Vec::from_iter(entries.iter().filter(|entry| entry.location.pattern.is_some()));
    let listings = patterns.iter().map(|entry| job(JobKind::Listing, entry.name(), &entry.location.place, now));
    queue::ask(db, &Vec::from_iter(listings), Freshness::FromNow).await?;
    let patterns: HashSet<_> = patterns.iter().map(|entry| entry.name()).collect();
    source::retain(db, SourceType::Listing, |name| patterns.contains(name) || search.refused.contains_key(name))
        .await?;
    for (name, failure) in search.refused.iter().filter(|(name, _)| !patterns.contains(name.as_str())) {
        source::failed(db, &SourceId::new(SourceType::Listing, name), failure, now).await?;
    }
    ask_for_states(db, &search, |origin| !patterns.contains(origin), ABSENCES, now).await?;
    // One new workspace of a pattern is soon read, and is not worth judging every scope twice more. A new table is.
    if queue::is_any_first(db).await? {
        setting::set(db, Setting::FirstPass, "").await?;
    }
    Ok(())
}

fn entry<'a>(pipeline: &'a Pipeline, job: &Job) -> Option<&'a StateEntry> {
    pipeline.config.states.iter().find(|entry| entry.name() == job.name)
}

pub async fn fetch(pipeline: &Pipeline, job: &Job) -> anyhow::Result<Fetched> {
    let Some(entry) = entry(pipeline, job) else { return Ok(Fetched::Unwanted) };
    Ok(Fetched::Listing(pipeline.backends.list(&entry.location).await?))
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, listed: Outcome<Vec<Listed>>, at: Time) -> Result<()> {
    let Some(entry) = entry(pipeline, job) else { return Ok(()) };
    if let Ok(listed) = &listed {
        listing::set(db, entry, listed).await?;
    }
    let (id, search) = (SourceId::new(SourceType::Listing, &job.name), search(pipeline, db).await?);
    let failure = listed.err().or_else(|| search.refused.get(&job.name).cloned());
    if source::health(db, &id).await?.last_error.is_some() != failure.is_some() {
        scope::mark_all_dirty(db).await?;
    }
    match failure {
        Some(failure) => source::failed(db, &id, &failure.at(&entry.location), at).await,
        None => {
            source::succeeded(db, &id, at).await?;
            ask_for_states(db, &search, |origin| origin == job.name, 1, job.asked_at).await
        }
    }
}

/// For the tables that `is_theirs` takes: asks for their states, and adds `absences` to each that they no longer have.
async fn ask_for_states(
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
            None if search.excluded.contains(&row.name) => ABSENCES,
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
    source::retain(db, SourceType::State, |name| known.contains(name)).await?;
    let theirs = search.found.values().filter(|found| is_theirs(&found.origin));
    let reads = theirs.map(|found| job(JobKind::State, found.name.as_str(), &found.place, now));
    queue::ask(db, &Vec::from_iter(reads), Freshness::FromNow).await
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
