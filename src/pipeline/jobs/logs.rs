//! Reading audit logs. A log that cannot be read is a warning: polling goes on without it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::{Fetched, Outcome, policy, state};
use crate::cloud::{LogId, Readers, reader_of};
use crate::history::{LogEntry, Logged};
use crate::model::{Lookup, Member, Role, Scope, SourceId, SourceType, Time, digest};
use crate::net::{Failure, Pages};
use crate::pipeline::Mode;
use crate::pipeline::Pipeline;
use crate::pipeline::record::names::record_lookups;
use crate::pipeline::record::policy::record_role_names;
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::{Db, Result, alias, log_entry, scope, source};

/// An entry can become searchable 20 minutes late, and the clocks can differ by 5.
const OVERLAP: Duration = Duration::from_mins(25);
/// One refused log fails a whole call. This many calls a pass go to finding which.
const SPLITS: usize = 20;
const LOGS_IN_A_CALL: usize = 100;

/// Each watched reader, with its log if it has one.
pub struct Found(Vec<(Scope, Outcome<Option<LogId>>)>);

/// One search of several logs, as its job's detail.
#[derive(Clone, Serialize, Deserialize)]
struct LogCall {
    /// Each with the readers whose log is whole only from `since` on: it is new, or the last search lies further back.
    logs: Vec<(LogId, Vec<Scope>)>,
    since: Time,
}

impl LogCall {
    /// `order` is its place among the calls of the pass.
    fn job(&self, asked_at: Time, order: usize) -> Job {
        let detail = serde_json::to_string(self).expect("a call is plain data");
        let (name, priority) = (digest(&detail), Priority::Routine(asked_at + Duration::from_micros(order as u64)));
        Job { detail, priority, ..Job::new(JobKind::LogCall, &name, &self.logs[0].0.cloud, asked_at) }
    }
}

pub struct Answer {
    /// Those that are not stored yet.
    entries: Pages<(Scope, LogEntry)>,
    /// A role that nobody holds any more is named by no read.
    role_names: Vec<(Role, String)>,
    /// Nor is an actor that holds nothing here.
    actors: Vec<(Member, Lookup)>,
}

impl Answer {
    pub fn failed(failure: Failure) -> Self {
        Self { entries: Pages::failed(failure), role_names: Vec::new(), actors: Vec::new() }
    }
}

pub async fn find(pipeline: &Pipeline, readers: &Readers) -> anyhow::Result<Fetched> {
    let scopes = scope::readers(&mut *pipeline.store.read().await?).await?;
    // Answers are kept, so a daemon can go on with what it knows and learn the rest in later passes.
    let patience = if pipeline.mode == Mode::Daemon { Duration::from_secs(5) } else { Duration::MAX };
    let lookups = scopes.into_iter().map(|scope| async move {
        let log = tokio::time::timeout(patience, readers.log_of(&scope)).await;
        (scope, log.unwrap_or_else(|_| Err(Failure::passing("which log has a scope's entries is not known yet"))))
    });
    Ok(Fetched::Logs(Found(join_all(lookups).await)))
}

pub async fn ask_for_calls(pipeline: &Pipeline, db: &mut Db, job: &Job, Found(found): Found, now: Time) -> Result<()> {
    let (mut logs, mut names) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (scope, log) in found {
        match log {
            Ok(log) => log.into_iter().for_each(|log| logs.entry(log).or_default().push(scope.clone())),
            // Where a scope's log is not known, the failure goes under the scope's own name.
            Err(failure) => {
                source::failed(db, &SourceId::new(SourceType::Log, scope.as_str()), &failure, now).await?;
                names.insert(scope.to_string());
            }
        }
    }
    names.extend(logs.keys().map(|log| log.name.clone()));
    source::retain(db, SourceType::Log, |name| names.contains(name)).await?;
    // A cloud whose last calls have not ended gets no more.
    let busy = queue::lanes_of(db, JobKind::LogCall).await?;
    logs.retain(|log, _| !busy.iter().any(|lane| lane.ends_with(&log.cloud)));
    pipeline.memory.log_splits.store(0, Ordering::Relaxed);
    let calls = calls(db, logs, now - pipeline.config.detect.window, now).await?;
    let calls = calls.iter().enumerate().map(|(order, call)| call.job(job.asked_at, order));
    queue::ask(db, &Vec::from_iter(calls), Freshness::Any).await
}

async fn calls(db: &mut Db, logs: BTreeMap<LogId, Vec<Scope>>, earliest: Time, now: Time) -> Result<Vec<LogCall>> {
    let health: HashMap<_, _> = source::of_type(db, SourceType::Log).await?.into_iter().collect();
    let (new, mut rows) = (BTreeSet::from_iter(scope::without_log(db).await?), Vec::new());
    for (log, mut readers) in logs {
        let health = health.get(&log.name).cloned().unwrap_or_default();
        let since = health.last_success.map_or(earliest, |last| (last.min(now) - OVERLAP).max(earliest));
        // Refused logs are shuffled, so that one refused only for its neighbour's sake gets free in time.
        let shuffle = health.last_error.map(|_| digest(&format!("{}{}", log.name, now.micros())));
        readers.retain(|reader| since == earliest || new.contains(reader));
        rows.push((
            (shuffle.is_some(), since == earliest, log.batch.clone(), log.cloud.clone()),
            shuffle,
            since,
            log,
            readers,
        ));
    }
    rows.sort();
    let batches = rows.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(LOGS_IN_A_CALL));
    let calls = batches.map(|batch| LogCall {
        logs: batch.iter().map(|(.., log, readers)| (log.clone(), readers.clone())).collect(),
        since: batch.iter().map(|(_, _, since, ..)| *since).min().unwrap_or(earliest),
    });
    Ok(calls.collect())
}

pub async fn fetch(pipeline: &Pipeline, readers: &Readers, job: &Job) -> anyhow::Result<Fetched> {
    let LogCall { logs, since } = serde_json::from_str(&job.detail)?;
    let logs = Vec::from_iter(logs.into_iter().map(|(log, _)| log));
    let reader = readers.of_log(&logs[0])?;
    let mut entries = reader.log_entries(&logs, since).await;
    let (role_names, fetched) = (reader.name_roles(roles_in(&entries.items)).await, Some(pipeline.now()));
    let actors = entries.items.iter().filter_map(|(_, entry)| entry.actor.as_ref());
    let ids = actors
        .filter_map(|actor| reader.cloud().principal_id(&Member::from_canonical(&actor.principal.to_lowercase())));
    let actors = reader.name_members(&ids.collect()).await;
    let mut db = pipeline.store.read().await?;
    let aliases = alias::for_scopes(&mut db, Vec::from_iter(entries.items.iter().map(|(scope, _)| scope))).await?;
    for (scope, entry) in std::mem::take(&mut entries.items) {
        if !log_entry::has(&mut db, &entry.id).await? {
            entries.items.push((aliases.canonical(&scope), LogEntry { fetched, ..entry }));
        }
    }
    Ok(Fetched::LogCall(Answer { entries, role_names, actors }))
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, answer: Answer, at: Time) -> Result<()> {
    record_role_names(db, &answer.role_names).await?;
    record_lookups(db, &answer.actors, at).await?;
    record_entries(pipeline, db, &answer.entries.items, at).await?;
    let Ok(LogCall { logs, since }) = serde_json::from_str(&job.detail) else { return Ok(()) };
    let names = BTreeSet::from_iter(logs.iter().map(|(log, _)| log.name.as_str()));
    let may_split = || logs.len() > 1 && pipeline.memory.log_splits.fetch_add(2, Ordering::Relaxed) < SPLITS;
    match answer.entries.failure {
        Some(failure) if failure.is_final_answer() && may_split() => {
            let halves = logs.chunks(logs.len().div_ceil(2)).map(|half| LogCall { logs: half.to_vec(), since });
            queue::ask(db, &Vec::from_iter(halves.map(|half| half.job(job.asked_at, 0))), Freshness::Any).await
        }
        Some(failure) => {
            for name in names {
                source::failed(db, &SourceId::new(SourceType::Log, name), &failure, at).await?;
            }
            Ok(())
        }
        None => {
            source::all_succeeded(db, SourceType::Log, names, at).await?;
            scope::set_log_since(db, &Vec::from_iter(logs.iter().flat_map(|(_, readers)| readers)), since).await
        }
    }
}

async fn record_entries(pipeline: &Pipeline, db: &mut Db, entries: &[(Scope, LogEntry)], at: Time) -> Result<()> {
    let mut is_recent = BTreeMap::<_, bool>::new();
    for (scope, entry) in entries {
        log_entry::add(db, scope, entry).await?;
        *is_recent.entry(scope).or_default() |= entry.at > at - OVERLAP;
    }
    let mut recent = BTreeSet::new();
    for (scope, is_recent) in is_recent {
        recent.extend((scope::mark_dirty_if_watched(db, scope).await? && is_recent).then(|| scope.clone()));
    }
    let readers = Vec::from_iter(recent.iter().filter_map(reader_of).collect::<BTreeSet<_>>());
    policy::ask(db, &readers, Priority::Due, Freshness::FromNow, at).await?;
    // An apply's state is read before its change is judged. A command has just read them all.
    if pipeline.mode == Mode::Daemon {
        state::ask_for_those_on(pipeline, db, &recent, pipeline.now()).await
    } else {
        Ok(())
    }
}

fn roles_in(entries: &[(Scope, LogEntry)]) -> BTreeMap<Role, Scope> {
    let mut roles = BTreeMap::new();
    for (scope, entry) in entries {
        if let Logged::Delta(delta) = &entry.effect {
            roles.extend(delta.each().map(|(_, grant)| (grant.role.clone(), scope.clone())));
        }
    }
    roles
}
