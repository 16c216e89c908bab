//! Tries each source and destination once, and says what is missing. It stores nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::context;
use crate::alert::Destination;
use crate::backend::{self, Backends, Fetched, Found, Listings, Place, Search, Wanted};
use crate::clock;
use crate::cloud::{Access, CLOUDS, Diagnosis, Reader, Readers, Reading, cloud_of, reader_of};
use crate::code::{CodeCache, Parsed, on_a_deep_stack};
use crate::config::Config;
use crate::evaluate::Given;
use crate::model::{NotChecked, OptionalRead, Scope, counted};
use crate::net::{Failure, Http};
use crate::terraform::{Fallback, parse_state};

/// Of each service, this many scopes are tried.
const SAMPLE: usize = 3;

pub struct Check {
    pub what: String,
    pub outcome: Outcome,
    /// The command or setting that would mend it.
    pub remedy: Option<String>,
}

pub enum Outcome {
    Ok(String),
    /// flapwatch works without it, and sees less.
    Warning(String),
    Failed(String),
}

pub struct Doctor<'a> {
    pub config: &'a Config,
    pub readers: Option<&'a Readers>,
    pub http: &'a Http,
    pub send_test: bool,
    pub tell: &'a mut dyn FnMut(Check),
}

impl Doctor<'_> {
    pub async fn examine(&mut self) {
        let mut scopes: BTreeSet<_> = self.config.listed_scopes().into_iter().collect();
        let mut held = BTreeSet::new();
        self.states(&mut scopes, &mut held).await;
        for reader in self.readers.into_iter().flat_map(Readers::all) {
            self.discovery(reader, &mut scopes).await;
        }
        for reader in self.readers.into_iter().flat_map(Readers::all) {
            self.scopes(reader, &scopes).await;
            for scope in
                sample(&held.difference(&scopes).filter(|scope| reader.cloud().has_scope(scope)).cloned().collect())
            {
                self.policy(reader, scope, Some(OptionalRead::of_held_objects())).await;
            }
        }
        self.destinations().await;
        self.ignores();
    }

    fn note(&mut self, what: String, result: Result<String, Failure>, remedy: impl FnOnce(&Failure) -> Option<String>) {
        self.report(Diagnosis::new(what, result, remedy), Outcome::Failed);
    }

    /// As `note`, for what flapwatch can do without.
    fn note_extra(
        &mut self,
        what: String,
        result: Result<String, Failure>,
        remedy: impl FnOnce(&Failure) -> Option<String>,
    ) {
        self.report(Diagnosis::new(what, result, remedy), Outcome::Warning);
    }

    fn report(&mut self, Diagnosis { what, result, remedy }: Diagnosis, if_failed: fn(String) -> Outcome) {
        (self.tell)(Check {
            what,
            outcome: result.map_or_else(|failure| if_failed(failure.message), Outcome::Ok),
            remedy,
        });
    }

    /// Gathers the scopes on which the states grant something, and those whose objects they hold.
    async fn states(&mut self, scopes: &mut BTreeSet<Scope>, held: &mut BTreeSet<Scope>) {
        let (backends, code_cache) = (self.config.backends(self.http), Arc::<CodeCache>::default());
        let mut listings = Listings::default();
        for entry in self.config.states.iter().filter(|entry| entry.location.pattern.is_some()) {
            let listing = backends.list(&entry.location).await;
            let found = listing.as_ref().map(|listing| counted(listing.len(), "state")).map_err(Clone::clone);
            self.note(format!("listing {}", entry.location), found, |failure| {
                backend::remedy(&entry.location.place, failure)
            });
            listings.patterns.extend(listing.map(|listing| (entry.name(), listing)));
        }
        for repository in &self.config.repositories {
            let listing = backends.list_repository(repository, &code_cache, None).await;
            let found =
                listing.as_ref().map(|listing| counted(listing.roots.len(), "root module")).map_err(Clone::clone);
            self.note(repository.name().to_owned(), found, |_| None);
            listings.repositories.extend(listing.map(|listing| (repository.name(), listing)));
        }
        let search = Search::of(&self.config.states, &self.config.repositories, &listings);
        for note in NotChecked::sum(search.not_checked) {
            self.note_extra(note.what, Err(Failure::lasting(note.why)), |_| None);
        }
        search
            .refused
            .into_iter()
            .for_each(|(name, failure)| self.note(format!("listing {name}"), Err(failure), |_| None));
        for found in BTreeMap::from_iter(search.found).into_values() {
            if !found.place.is_unknown() {
                let read = self.read_state(&backends, &found, scopes, held).await;
                let read = read.map_err(|failure| failure.advise(&format!("at {}", found.place)));
                let has_versions =
                    matches!(found.place, Place::Object(..) | Place::Hcp(_)) || found.place.is_on_gitlab();
                let asks_for_versions = read.is_ok() && has_versions && self.config.reads_history_of(&found);
                self.note(format!("state {}", found.name), read, |failure| backend::remedy(&found.place, failure));
                if asks_for_versions {
                    self.note_extra(
                        format!("old versions of {}", found.name),
                        self.versions(&backends, &found).await,
                        |failure| backend::versions_need(&found.place, failure).map(|needs| format!("grant {needs}")),
                    );
                }
            }
            if let Some(root) = &found.source {
                let read = on_a_deep_stack(|| {
                    let Parsed { code, gaps, .. } = code_cache.read(root, Given::default())?.parsed;
                    if gaps.is_empty() { Ok(counted(code.blocks.len(), "block")) } else { Err(gaps.join("; ")) }
                });
                let read = read.unwrap_or_else(|error| Err(error.to_string()));
                self.note_extra(format!("source of {}", found.name), read.map_err(Failure::lasting), |_| None);
            }
        }
    }

    async fn read_state(
        &self,
        backends: &Backends,
        found: &Found,
        scopes: &mut BTreeSet<Scope>,
        held: &mut BTreeSet<Scope>,
    ) -> Result<String, Failure> {
        let bytes = match backends.fetch(&found.place, None).await? {
            Fetched::State { bytes, .. } if !(bytes.is_empty() && found.place.is_remote()) => bytes,
            _ => return Ok("nothing has been written to it yet".into()),
        };
        let mut snapshot = parse_state(&bytes, CLOUDS).map_err(Failure::lasting)?;
        crate::query::keep_out_of_the_log(&Vec::from_iter(std::mem::take(&mut snapshot.sensitive)));
        let mut fallback = Fallback { configured: found.home.clone(), own: None };
        for scope in snapshot.claims.keys().filter(|scope| cloud_of(scope).homeless(scope).is_some()) {
            if let Some(Ok(reader)) = self.readers.map(|readers| readers.of(scope)) {
                fallback.own = reader.own_home().await;
            }
        }
        fallback.house_state(&mut snapshot, CLOUDS);
        if let Some(readers) = self.readers {
            snapshot.claims.iter().for_each(|(scope, claims)| readers.learn_site(scope, claims));
        }
        let claims = counted(snapshot.claims.values().map(Vec::len).sum(), "claim");
        scopes.extend(snapshot.claims.into_keys());
        held.extend(snapshot.holdings.into_keys());
        let odd = snapshot.odd.first().map(|first| format!("; `scan` says why {first} cannot be understood"));
        Ok(format!("{claims}, serial {}{}", snapshot.serial, odd.unwrap_or_default()))
    }

    /// It lists them, and downloads one, as that takes another permission.
    async fn versions(&self, backends: &Backends, found: &Found) -> Result<String, Failure> {
        let wanted = Wanted { since: clock::now() - self.config.detect.window, serials: 0..=0 };
        let listed = backends.versions(&found.place, &wanted).await?;
        let newest = listed.versions.first().filter(|_| !listed.is_unversioned);
        backends
            .fetch_version(&found.place, newest.ok_or(Failure::lasting("none are kept; turn on versioning"))?)
            .await?;
        Ok(format!("{} for the window", counted(listed.versions.len(), "version")))
    }

    async fn discovery(&mut self, api: &dyn Reader, scopes: &mut BTreeSet<Scope>) {
        for root in api.table().discovery_roots() {
            let found = api.discover(&root).await;
            scopes.extend(found.iter().flatten().filter_map(|found| api.table().discovered_scope(&found.name)));
            let found = found.map(|projects| counted(projects.len(), "scope"));
            self.note(format!("discovery {root}"), found, |failure| api.remedy(Access::Discovery(&root), failure));
        }
    }

    async fn scopes(&mut self, api: &dyn Reader, scopes: &BTreeSet<Scope>) {
        let readers: BTreeSet<_> =
            scopes.iter().filter(|scope| api.cloud().has_scope(scope)).filter_map(reader_of).collect();
        let (sample, mut readable) = (sample(&readers), Vec::new());
        let mut needed = BTreeSet::new();
        for reader in &sample {
            let optional = api.cloud().optional_read(reader).filter(|_| !api.table().listed_scopes().contains(reader));
            if let Some(reading) = self.policy(api, reader, optional).await {
                readable.push(*reader);
                needed.extend(context::needed_by(&reading));
            }
        }
        if self.config.effective {
            for diagnosis in context::diagnose(api, &readable, &needed - &readers).await {
                self.report(diagnosis, Outcome::Warning);
            }
        }
        for diagnosis in api.diagnose(&Vec::from_iter(&readers), &readable).await {
            self.report(diagnosis, Outcome::Warning);
        }
        let mut logs = BTreeSet::new();
        for reader in &sample {
            match api.log_of(reader).await {
                Ok(log) => logs.extend(log),
                Err(failure) => self.note_extra(format!("audit log of {reader}"), Err(failure), |_| None),
            }
        }
        for log in logs {
            let entries = api.log_entries(std::slice::from_ref(&log), clock::now() - Duration::from_hours(1)).await;
            let entries =
                entries.whole().map(|entries| format!("{} in the last hour", counted(entries.len(), "change")));
            self.note_extra(format!("audit log {}", log.name), entries, |failure| {
                api.remedy(Access::Log(&log), failure)
            });
        }
    }

    /// None if it could not be read.
    async fn policy(&mut self, api: &dyn Reader, reader: &Scope, optional: Option<OptionalRead>) -> Option<Reading> {
        let (what, reading) = (format!("scope {reader}"), api.read(reader).await);
        let read = grants_in(&reading);
        let remedy = |failure: &Failure| api.remedy(Access::Policy(reader), failure);
        match optional {
            Some(optional) => {
                let advice = format!("this read needs {}", optional.needs);
                self.note_extra(what, read.map_err(|failure| failure.advise(&advice)), remedy);
            }
            None => self.note(what, read, remedy),
        }
        reading.ok().filter(|reading| reading.policies.is_some())
    }

    fn ignores(&mut self) {
        for (number, _) in (1..)
            .zip(&self.config.ignores.all)
            .filter(|(_, ignore)| ignore.preset.is_none() && ignore.filter.hides_strangers())
        {
            (self.tell)(Check {
                what: format!("ignore {number}"),
                outcome: Outcome::Warning(
                    "it names no one member, so it also hides a grant to a stranger tomorrow".into(),
                ),
                remedy: Some(
                    "flapwatch adopt --format ignore prints an exact entry for each grant; take this one out first"
                        .into(),
                ),
            });
        }
    }

    async fn destinations(&mut self) {
        for (service, table) in self.config.destinations() {
            let result = match Destination::new(service, table, &self.config.alerts(), self.http) {
                Err(error) => Err(error.into()),
                Ok(destination) if self.send_test => {
                    destination.send_test().await.map(|()| "took a test message".into())
                }
                Ok(_) => Ok("set up; --send-test sends it a message".into()),
            };
            self.note(format!("destination {}", service.name_of(table)), result, |_| None);
        }
    }
}

pub fn grants_in(reading: &Result<Reading, Failure>) -> Result<String, Failure> {
    let policies = reading.as_ref().map_err(Clone::clone)?.policies.as_ref();
    let policies = policies.ok_or(Failure::lasting("HTTP 404: it does not exist"))?;
    Ok(counted(policies.iter().map(|(_, policy)| policy.grants.len()).sum(), "grant"))
}

/// A few of each service, spread over its scopes.
pub fn sample(readers: &BTreeSet<Scope>) -> Vec<&Scope> {
    let mut by_service: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for reader in readers {
        by_service.entry(reader.service()).or_default().push(reader);
    }
    by_service.values().flat_map(|all| all.iter().step_by(all.len().div_ceil(SAMPLE))).copied().collect()
}
