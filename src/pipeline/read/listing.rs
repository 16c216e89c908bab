//! Which states there are, and which have gone.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use tokio::time::Instant;

use super::searches::Searches;
use crate::backend::{Backends, Found, Search, StateEntry};
use crate::clock;
use crate::config::Config;
use crate::model::{SourceId, SourceType, StateName};
use crate::net::Failure;
use crate::pipeline::record::state::{StateRead, record_state};
use crate::pipeline::{Mode, Parts};
use crate::store::setting::{self, Setting};
use crate::store::{Store, scope, source, state};
use crate::sync::lock;

/// A state is gone for good once this many listings in a row lack it.
const ABSENCES: i64 = 2;

pub struct Listing {
    config: Arc<Config>,
    store: Store,
    mode: Mode,
    backends: Arc<Backends>,
    /// One search of all at a time, as each goes by how the last went.
    searches: tokio::sync::Mutex<Searches>,
    /// Where the last listing found each state.
    found: Mutex<HashMap<StateName, Found>>,
    has_listed: AtomicBool,
    last_search: tokio::sync::Mutex<Option<Instant>>,
}

impl Listing {
    pub(in crate::pipeline) fn new(parts: &Parts, backends: Arc<Backends>) -> Self {
        Self {
            config: parts.config.clone(),
            store: parts.store.clone(),
            mode: parts.mode,
            searches: Searches::new(backends.clone()).into(),
            backends,
            found: Mutex::default(),
            has_listed: AtomicBool::default(),
            last_search: Default::default(),
        }
    }

    /// Whether the last listing found it.
    pub fn has(&self, name: &StateName) -> bool {
        lock(&self.found).contains_key(name)
    }

    /// In the order of the config. A command waits for every listing, and a daemon does not.
    async fn search_all(&self) -> Vec<Result<Search, Failure>> {
        let searches = &*self.searches.lock().await;
        let search = |entry| async move {
            match self.mode {
                Mode::Once => self.backends.search(entry).await,
                Mode::Daemon => searches.search(entry).await,
            }
        };
        join_all(self.config.states.iter().map(search)).await
    }

    /// Where these states are, as far as that is known.
    pub async fn places_of(&self, names: &HashSet<StateName>) -> Vec<Found> {
        // The scheduled pass may be another replica's, or may not have listed the states yet.
        let may_be_behind = self.store.is_shared || !self.has_listed.load(Ordering::Relaxed);
        if may_be_behind && !names.iter().all(|name| lock(&self.found).contains_key(name)) {
            self.find_states().await;
        }
        names.iter().filter_map(|name| lock(&self.found).get(name).cloned()).collect()
    }

    /// Learns where the states are, and records nothing. Callers that come together share one search.
    async fn find_states(&self) {
        let mut last = self.last_search.lock().await;
        if last.is_some_and(|at| at.elapsed().as_secs() < 10) {
            return;
        }
        let (mut found, mut places) = (HashMap::new(), HashSet::new());
        for search in self.search_all().await {
            // The scheduled pass reports whatever fails.
            let _ = search.map(|search| admit(search, &mut found, &mut places));
        }
        lock(&self.found).extend(found);
        *last = Some(Instant::now());
    }

    /// Records the listings. Gives the states to read, and those to retire after that, as one may only have moved.
    pub async fn list_states(&self) -> anyhow::Result<(Vec<Found>, Vec<StateName>)> {
        let at = clock::now();
        let listings = self.search_all().await;
        let mut db = self.store.write().await?;
        let mut found: HashMap<StateName, Found> = HashMap::new();
        let (mut patterns, mut places, mut failed) = (HashMap::new(), HashSet::new(), Vec::new());
        for (entry, listing) in self.config.states.iter().zip(listings) {
            // What a failed listing would have found is still its own, and no later one's.
            let listing = listing.map(|mut listing| {
                listing.found.retain(|found| !failed.iter().any(|other: &&StateEntry| other.would_find(&found.place)));
                listing
            });
            failed.extend(listing.is_err().then_some(entry));
            let listing = listing.and_then(|listing| admit(listing, &mut found, &mut places));
            if entry.location.pattern.is_some() || listing.is_err() {
                let id = SourceId::new(SourceType::Listing, entry.name());
                if source::health(&mut db, &id).await?.last_error.is_some() != listing.is_err() {
                    scope::mark_all_dirty(&mut db).await?;
                }
                match &listing {
                    Ok(_) => source::succeeded(&mut db, &id, at).await?,
                    Err(error) => source::failed(&mut db, &id, &error.clone().at(&entry.location), at).await?,
                }
                patterns.insert(entry.name(), listing.ok());
            }
        }
        let rows = state::watched(&mut db).await?;
        // One new workspace is soon read, and is not worth judging every scope twice more.
        let origins: HashSet<_> = rows.iter().map(|row| &row.origin).collect();
        if found.values().any(|found| !origins.contains(&found.origin)) {
            setting::set(&mut db, Setting::FirstPass, "").await?;
        }
        let mut gone = Vec::new();
        for row in &rows {
            let absences = match patterns.get(row.origin.as_str()) {
                _ if found.contains_key(&row.name) => 0,
                Some(None) => continue,
                Some(Some(excluded)) if !excluded.contains(&row.name) => row.absences + 1,
                _ => ABSENCES,
            };
            if absences != row.absences {
                state::set_absences(&mut db, &row.name, absences).await?;
            }
            if absences >= ABSENCES {
                gone.push(row.name.clone());
            } else if absences > 0 {
                let why = "it is absent from the listing; if the next one lacks it too, it is no longer watched";
                record_state(&mut db, &row.name, &row.origin, StateRead::Failed(Failure::lasting(why)), at).await?;
            }
        }
        let known: HashSet<_> = found.keys().chain(rows.iter().map(|row| &row.name)).collect();
        source::retain(&mut db, SourceType::State, |name| known.contains(&StateName::new(name))).await?;
        source::retain(&mut db, SourceType::Listing, |name| patterns.contains_key(name)).await?;
        db.commit().await?;
        let states = found.values().cloned().collect();
        *lock(&self.found) = found;
        self.has_listed.store(true, Ordering::Relaxed);
        Ok((states, gone))
    }
}

/// Adds a listing's states to those found so far, and gives the names that it excluded.
fn admit(
    listing: Search,
    all: &mut HashMap<StateName, Found>,
    places: &mut HashSet<String>,
) -> Result<HashSet<StateName>, Failure> {
    // A state read twice would be a duplicate of itself. The first `[[state]]` that finds it names it.
    let (mut new, mut excluded) = (HashMap::new(), HashSet::from_iter(listing.excluded));
    for found in listing.found {
        if !places.insert(found.place.identity()) {
            excluded.insert(found.name);
        } else if all.contains_key(&found.name) || new.contains_key(&found.name) {
            return Err(Failure::lasting(format!(
                "two states would be named `{}`; give each [[state]] a `name`",
                found.name
            )));
        } else {
            new.insert(found.name.clone(), found);
        }
    }
    all.extend(new);
    Ok(excluded)
}
