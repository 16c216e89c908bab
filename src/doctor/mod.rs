//! Tries each source and destination once, and says what is missing. It stores nothing.

mod remedy;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::backend::{Backends, Fetched, Found, ReadSource, Sources};
use crate::cloud::{Clouds, OptionalRead, reader_of};
use crate::config::Config;
use crate::model::Scope;
use crate::net::{Failure, Http};
use crate::report::lines::counted;
use crate::terraform::parse_state;
use crate::{alert, clock};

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
    pub clouds: Option<&'a Clouds>,
    pub http: &'a Http,
    pub send_test: bool,
    pub tell: &'a mut dyn FnMut(Check),
}

impl Doctor<'_> {
    pub async fn examine(&mut self) {
        let mut scopes: BTreeSet<_> = self.config.listed_scopes().into_iter().collect();
        self.states(&mut scopes).await;
        if let Some(clouds) = self.clouds {
            self.discovery(clouds, &mut scopes).await;
            self.scopes(clouds, &scopes).await;
        }
        self.destinations().await;
    }

    fn note(&mut self, what: String, result: Result<String, Failure>, remedy: impl FnOnce(&Failure) -> Option<String>) {
        let remedy = result.as_ref().err().and_then(remedy);
        (self.tell)(Check {
            what,
            outcome: result.map_or_else(|failure| Outcome::Failed(failure.message), Outcome::Ok),
            remedy,
        });
    }

    /// As `note`, for what flapwatch can do without.
    fn note_extra(
        &mut self,
        what: String,
        result: Result<String, Failure>,
        remedy: impl FnOnce(&Failure) -> Option<String>,
    ) {
        match result {
            Err(failure) => {
                (self.tell)(Check { what, remedy: remedy(&failure), outcome: Outcome::Warning(failure.message) })
            }
            fine => self.note(what, fine, |_| None),
        }
    }

    async fn states(&mut self, scopes: &mut BTreeSet<Scope>) {
        let (backends, sources) = (Backends::new(self.config, self.http), Sources::default());
        for entry in &self.config.states {
            let search = backends.search(entry).await;
            if entry.location.pattern.is_some() {
                let found = search.as_ref().map(|search| counted(search.found.len(), "state")).map_err(Clone::clone);
                self.note(format!("listing {}", entry.location), found, |failure| {
                    remedy::state(&entry.location.place, failure)
                });
            }
            for found in search.map(|search| search.found).unwrap_or_default() {
                let read = read_state(&backends, &found, scopes).await;
                let read = read.map_err(|failure| failure.advise(&format!("at {}", found.place)));
                self.note(format!("state {}", found.name), read, |failure| remedy::state(&found.place, failure));
                if let Some(root) = &found.source {
                    let read = sources.read(root).and_then(|ReadSource { code, gaps, .. }| {
                        if gaps.is_empty() { Ok(counted(code.blocks.len(), "block")) } else { Err(gaps.join("; ")) }
                    });
                    self.note_extra(format!("source of {}", found.name), read.map_err(Failure::lasting), |_| None);
                }
            }
        }
    }

    async fn discovery(&mut self, clouds: &Clouds, scopes: &mut BTreeSet<Scope>) {
        for root in self.config.gcp.roots() {
            let found = clouds.gcp.projects_under(&root, |folder| self.config.gcp.excludes(folder)).await;
            let ids = found.iter().flatten().map(|project| &project.project_id);
            scopes.extend(ids.filter(|id| !self.config.gcp.excludes(id)).map(|id| Scope::google_project(id)));
            let found = found.map(|projects| counted(projects.len(), "project"));
            self.note(format!("discovery {root}"), found, |failure| remedy::discovery(&root, failure));
        }
    }

    async fn scopes(&mut self, clouds: &Clouds, scopes: &BTreeSet<Scope>) {
        let readers: BTreeSet<_> = scopes.iter().filter_map(reader_of).collect();
        let mut by_service: BTreeMap<_, Vec<_>> = BTreeMap::new();
        readers.iter().for_each(|reader| {
            by_service.entry(reader.host_and_path().map(|(host, _)| host)).or_default().push(reader)
        });
        let sample: Vec<&Scope> =
            by_service.values().flat_map(|all| all.iter().step_by(all.len().div_ceil(SAMPLE))).copied().collect();
        for reader in &sample {
            let read = clouds.read(reader).await.and_then(|reading| {
                let policies = reading.policies.ok_or(Failure::lasting("HTTP 404: it does not exist"))?;
                Ok(counted(policies.iter().map(|(_, policy)| policy.grants.len()).sum(), "grant"))
            });
            let could_hold_activations = read.is_ok() && reader.is_azure();
            let (what, remedy) = (format!("scope {reader}"), |failure: &Failure| remedy::scope(reader, failure));
            match OptionalRead::of(reader) {
                Some(optional) => {
                    let advice = format!("this read needs {}", optional.needs);
                    self.note_extra(what, read.map_err(|failure| failure.advise(&advice)), remedy);
                }
                None => self.note(what, read, remedy),
            }
            if could_hold_activations {
                let activated = clouds.azure.activated(reader).await.map(|ids| counted(ids.len(), "activation"));
                let activated = activated
                    .map_err(|failure| failure.advise("if this tenant uses PIM, an activated role will show as drift"));
                self.note_extra(format!("PIM {reader}"), activated, |failure| remedy::scope(reader, failure));
            }
        }
        for number in readers.iter().filter_map(Scope::project_number).collect::<BTreeSet<_>>().into_iter().take(SAMPLE)
        {
            let (id, project) = (clouds.gcp.project_id(number).await, format!("projects/{number}"));
            self.note_extra(format!("id of {project}"), id, |failure| remedy::discovery(&project, failure));
        }
        for log in sample.iter().filter_map(|reader| clouds.log_of(reader)).collect::<BTreeSet<_>>() {
            let entries = clouds.log_entries(std::slice::from_ref(&log), clock::now() - Duration::from_hours(1)).await;
            let entries = entries.map(|entries| format!("{} in the last hour", counted(entries.len(), "change")));
            self.note_extra(format!("audit log {log}"), entries, |failure| remedy::log(&log, failure));
        }
    }

    async fn destinations(&mut self) {
        for (name, destination) in alert::each_destination(self.config) {
            let result = match destination {
                Err(error) => Err(Failure::lasting(format!("{error:#}"))),
                Ok(destination) if self.send_test => {
                    destination.send_test(self.http).await.map(|()| "took a test message".into())
                }
                Ok(_) => Ok("set up; --send-test sends it a message".into()),
            };
            self.note(format!("destination {name}"), result, |_| None);
        }
    }
}

async fn read_state(backends: &Backends, found: &Found, scopes: &mut BTreeSet<Scope>) -> Result<String, Failure> {
    let bytes = match backends.fetch(&found.place, None).await? {
        Fetched::State { bytes, .. } if !(bytes.is_empty() && found.place.is_remote()) => bytes,
        _ => return Ok("nothing has been written to it yet".into()),
    };
    let snapshot = parse_state(&bytes).map_err(Failure::lasting)?;
    let claims = counted(snapshot.claims.values().map(Vec::len).sum(), "claim");
    scopes.extend(snapshot.claims.into_keys());
    let odd = snapshot.odd.first().map(|first| format!("; `scan` says why {first} cannot be understood"));
    Ok(format!("{claims}, serial {}{}", snapshot.serial, odd.unwrap_or_default()))
}
