//! Reading audit logs. A log that cannot be read is a warning: polling goes on without it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinSet;

use super::{Patience, StateReader};
use crate::clock;
use crate::cloud::{LogId, Readers, reader_of};
use crate::history::{LogEntry, Logged};
use crate::model::{Role, Scope, SourceId, SourceType, Time, digest};
use crate::net::{Failure, Pages};
use crate::pipeline::record::policy::record_role_names;
use crate::pipeline::{Mode, Parts, Progress};
use crate::store::{Db, Store, alias, log_entry, read_queue, scope, source};
use crate::sync::WakeUp;

/// An entry can become searchable 20 minutes late, and the clocks can differ by 5.
const OVERLAP: Duration = Duration::from_mins(25);
/// One refused log fails a whole call. This many calls a pass go to finding which.
const SPLITS: usize = 20;
const LOGS_IN_A_CALL: usize = 100;
const CALLS_AT_ONCE: usize = 8;

pub struct LogReader {
    store: Store,
    /// None when offline.
    readers: Option<Arc<Readers>>,
    mode: Mode,
    progress: Progress,
    states: Arc<StateReader>,
    window: Duration,
    work: WakeUp,
}

impl LogReader {
    pub(in crate::pipeline) fn new(parts: &Parts, states: Arc<StateReader>) -> Self {
        Self {
            store: parts.store.clone(),
            readers: parts.readers.clone(),
            mode: parts.mode,
            progress: parts.progress.clone(),
            states,
            window: parts.config.detect.window,
            work: parts.wake_ups.work.clone(),
        }
    }

    pub async fn read_all(&self) -> anyhow::Result<()> {
        let Some(readers) = &self.readers else { return Ok(()) };
        let found = self.find_logs(readers).await?;
        let new = BTreeSet::from_iter(scope::without_log(&mut *self.store.read().await?).await?);
        let earliest = clock::now() - self.window;
        let (mut batches, mut splits) = (self.log_batches(found.keys(), earliest).await?, 0);
        self.progress.begin("audit logs", batches.len());
        let mut calls = JoinSet::new();
        loop {
            while calls.len() < CALLS_AT_ONCE
                && let Some((logs, since)) = batches.pop()
            {
                calls.spawn(search(readers.clone(), logs, since));
            }
            let Some(answer) = calls.join_next().await else { return Ok(()) };
            let Answer { logs, since, at, entries, role_names } = answer?;
            self.record_entries(entries.items, &role_names, at).await?;
            match entries.failure {
                Some(failure) if failure.is_final_answer() && logs.len() > 1 && splits < SPLITS => {
                    splits += 2;
                    batches.extend(logs.chunks(logs.len().div_ceil(2)).map(|half| (half.to_vec(), since)));
                }
                failure => {
                    let read = logs.iter().filter(|_| failure.is_none()).flat_map(|log| &found[log]);
                    // Where the search does not reach back to the last one, the log is whole only from here on.
                    let read = read.filter(|reader| since == earliest || new.contains(*reader));
                    let mut db = self.store.write().await?;
                    record_health(&mut db, &logs, failure.as_ref(), at).await?;
                    // A search tells by this how far back a scope's past is known. After a failure, no log was read.
                    scope::set_log_since(&mut db, &Vec::from_iter(read), since).await?;
                    db.commit().await?;
                }
            }
            self.progress.step();
        }
    }

    /// The logs of the watched scopes, each with its readers. Where a scope's log is not known, the failure goes under
    /// the scope's own name.
    async fn find_logs(&self, readers: &Arc<Readers>) -> anyhow::Result<BTreeMap<LogId, Vec<Scope>>> {
        let scopes = scope::readers(&mut *self.store.read().await?).await?;
        // Answers are kept, so a daemon can go on with what it knows and learn the rest in later passes.
        let patience = self.mode.patience(Duration::from_secs(5));
        let lookups = scopes.iter().map(|scope| async move {
            let log = tokio::time::timeout(patience, readers.log_of(scope)).await;
            (log.unwrap_or_else(|_| Err(Failure::passing("which log has a scope's entries is not known yet"))), scope)
        });
        let found = join_all(lookups).await;
        let (mut db, mut logs, mut unknown) = (self.store.write().await?, BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (log, scope) in &found {
            match log {
                Ok(None) => {}
                Ok(Some(log)) => logs.entry(log.clone()).or_default().push((*scope).clone()),
                Err(failure) => {
                    source::failed(&mut db, &SourceId::new(SourceType::Log, scope.as_str()), failure, clock::now())
                        .await?;
                    unknown.push(scope.as_str());
                }
            }
        }
        let names: BTreeSet<_> = logs.keys().map(|log| log.name.as_str()).chain(unknown).collect();
        source::retain(&mut db, SourceType::Log, |name| names.contains(name)).await?;
        db.commit().await?;
        Ok(logs)
    }

    /// Logs to ask for in one call, each batch with the time to ask from. The last is to be asked first.
    async fn log_batches(
        &self,
        logs: impl Iterator<Item = &LogId>,
        earliest: Time,
    ) -> anyhow::Result<Vec<(Vec<LogId>, Time)>> {
        let now = clock::now();
        let health = source::of_type(&mut *self.store.read().await?, SourceType::Log).await?;
        let health: HashMap<_, _> = health.into_iter().collect();
        let mut queue = Vec::new();
        for log in logs {
            let health = health.get(&log.name).cloned().unwrap_or_default();
            let since = health.last_success.map_or(earliest, |last| (last.min(now) - OVERLAP).max(earliest));
            // Refused logs are shuffled, so that one refused only for its neighbour's sake gets free in time.
            let shuffle = health.last_error.map(|_| digest(&format!("{}{}", log.name, now.micros())));
            let group = (shuffle.is_some(), since == earliest, log.batch.clone(), log.cloud);
            queue.push((group, shuffle, since, log));
        }
        queue.sort();
        let groups = queue.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(LOGS_IN_A_CALL));
        let batches = groups.map(|batch| {
            let since = batch.iter().map(|row| row.2).min().unwrap_or(earliest);
            (batch.iter().map(|row| row.3.clone()).collect(), since)
        });
        Ok(batches.collect::<Vec<_>>().into_iter().rev().collect())
    }

    async fn record_entries(
        &self,
        entries: Vec<(Scope, LogEntry)>,
        role_names: &[(Role, String)],
        at: Time,
    ) -> anyhow::Result<()> {
        let (mut db, fetched) = (self.store.read().await?, clock::now());
        let (aliases, mut new) =
            (alias::for_scopes(&mut db, entries.iter().map(|(scope, _)| scope).collect::<Vec<_>>()).await?, Vec::new());
        for (scope, entry) in entries {
            if !log_entry::has(&mut db, &entry.id).await? {
                new.push((aliases.canonical(&scope), LogEntry { fetched: Some(fetched), ..entry }));
            }
        }
        drop(db);
        if new.is_empty() {
            return Ok(());
        }
        // An apply's state is read before its change is judged.
        let recent: BTreeSet<_> =
            new.iter().filter(|(_, entry)| entry.at > at - OVERLAP).map(|(scope, _)| scope.clone()).collect();
        if self.mode == Mode::Daemon {
            self.states.read_those_on(&recent, at, Patience::Long).await?;
        }
        let mut db = self.store.write().await?;
        record_role_names(&mut db, role_names).await?;
        for (scope, entry) in &new {
            log_entry::add(&mut db, scope, entry).await?;
        }
        for scope in new.iter().map(|(scope, _)| scope).collect::<BTreeSet<_>>() {
            if scope::mark_dirty_if_watched(&mut db, scope).await?
                && let Some(reader) = reader_of(scope).filter(|_| recent.contains(scope))
            {
                read_queue::due(&mut db, &reader).await?;
            }
        }
        db.commit().await?;
        self.work.wake();
        Ok(())
    }
}

async fn record_health(db: &mut Db, logs: &[LogId], failure: Option<&Failure>, at: Time) -> sqlx::Result<()> {
    let names = BTreeSet::from_iter(logs.iter().map(|log| log.name.as_str()));
    let Some(failure) = failure else {
        return source::all_succeeded(db, SourceType::Log, names, at).await;
    };
    for name in names {
        source::failed(db, &SourceId::new(SourceType::Log, name), failure, at).await?;
    }
    Ok(())
}

struct Answer {
    logs: Vec<LogId>,
    since: Time,
    /// When the call began.
    at: Time,
    entries: Pages<(Scope, LogEntry)>,
    /// A role that nobody holds any more is named by no read.
    role_names: Vec<(Role, String)>,
}

async fn search(readers: Arc<Readers>, logs: Vec<LogId>, since: Time) -> Answer {
    let at = clock::now();
    let (entries, role_names) = match readers.of_log(&logs[0]) {
        Ok(reader) => {
            let entries = reader.log_entries(&logs, since).await;
            let role_names = reader.name_roles(roles_in(&entries.items)).await;
            (entries, role_names)
        }
        Err(failure) => (Pages::failed(failure), Vec::new()),
    };
    Answer { logs, since, at, entries, role_names }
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
