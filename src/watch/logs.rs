//! Reading audit logs. A log that cannot be read is a warning: polling goes on without it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::Watcher;
use crate::clock;
use crate::cloud::{Clouds, reader_of};
use crate::history::LogEntry;
use crate::model::{Scope, SourceId, SourceType, Time, digest};
use crate::store::{alias, log_entry, scope, source, turn};

/// An entry can become searchable 20 minutes late, and the clocks can differ by 5.
const OVERLAP: Duration = Duration::from_mins(25);
/// One refused log fails a whole call. This many calls a pass go to finding which.
const SPLITS: usize = 20;

impl Watcher {
    pub(super) async fn read_logs(self: &Arc<Self>) -> anyhow::Result<()> {
        let Some(clouds) = &self.clouds else { return Ok(()) };
        let (mut batches, mut splits) = (self.log_batches(clouds).await?, 0);
        self.progress.begin("audit logs", batches.len());
        while let Some((logs, since)) = batches.pop() {
            let at = clock::now();
            match clouds.log_entries(&logs, since).await {
                Ok(entries) => self.record_entries(&logs, entries, at).await?,
                Err(failure) if failure.status.is_some() && !failure.transient && logs.len() > 1 && splits < SPLITS => {
                    splits += 2;
                    batches.extend(logs.chunks(logs.len().div_ceil(2)).map(|half| (half.to_vec(), since)));
                }
                Err(failure) => {
                    let mut db = self.store.write().await?;
                    for log in &logs {
                        source::failed(&mut db, &SourceId::new(SourceType::Log, log), &failure.message, at).await?;
                    }
                    db.commit().await?;
                }
            }
            self.progress.step();
        }
        Ok(())
    }

    /// Logs to ask for in one call, each batch with the time to ask from. The last is to be asked first.
    async fn log_batches(&self, clouds: &Clouds) -> anyhow::Result<Vec<(Vec<String>, Time)>> {
        let (mut db, now) = (self.store.write().await?, clock::now());
        let logs: BTreeSet<_> =
            scope::readers(&mut db).await?.iter().filter_map(|reader| clouds.log_of(reader)).collect();
        source::retain(&mut db, SourceType::Log, |name| logs.contains(name)).await?;
        let health: HashMap<_, _> = source::of_type(&mut db, SourceType::Log).await?.into_iter().collect();
        db.commit().await?;
        let earliest = now - self.config.detect.window;
        let mut queue = Vec::new();
        for log in logs {
            let health = health.get(&log).cloned().unwrap_or_default();
            let since = health.last_success.map_or(earliest, |last| (last.min(now) - OVERLAP).max(earliest));
            // Refused logs are shuffled, so that one refused only for its neighbour's sake gets free in time.
            let shuffle = health.last_error.map(|_| digest(&format!("{log}{}", now.micros())));
            let group = (shuffle.is_some(), since == earliest, Clouds::log_group(&log).map(str::to_owned));
            queue.push((group, shuffle, since, log));
        }
        queue.sort();
        let groups = queue.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(Clouds::LOGS_IN_A_CALL));
        let batches = groups.map(|batch| {
            let since = batch.iter().map(|row| row.2).min().unwrap_or(earliest);
            (batch.iter().map(|row| row.3.clone()).collect(), since)
        });
        Ok(batches.collect::<Vec<_>>().into_iter().rev().collect())
    }

    async fn record_entries(
        self: &Arc<Self>,
        logs: &[String],
        entries: Vec<(Scope, LogEntry)>,
        at: Time,
    ) -> anyhow::Result<()> {
        let mut db = self.store.read().await?;
        let (aliases, mut new) =
            (alias::for_scopes(&mut db, entries.iter().map(|(scope, _)| scope).collect::<Vec<_>>()).await?, Vec::new());
        for (scope, entry) in entries {
            if !log_entry::has(&mut db, &entry.id).await? {
                new.push((aliases.canonical(&scope), entry));
            }
        }
        drop(db);
        // An apply's state is read before its change is judged.
        let recent: BTreeSet<_> =
            new.iter().filter(|(_, entry)| entry.at > at - OVERLAP).map(|(scope, _)| scope.clone()).collect();
        if self.is_daemon() {
            self.read_states_on(&recent).await?;
        }
        let mut db = self.store.write().await?;
        for (scope, entry) in &new {
            log_entry::add(&mut db, scope, entry).await?;
        }
        for scope in new.iter().map(|(scope, _)| scope).collect::<BTreeSet<_>>() {
            if scope::soil_if_watched(&mut db, scope).await?
                && let Some(reader) = reader_of(scope).filter(|_| recent.contains(scope))
            {
                turn::due(&mut db, &reader).await?;
            }
        }
        for log in logs {
            source::succeeded(&mut db, &SourceId::new(SourceType::Log, log), at).await?;
        }
        db.commit().await?;
        self.work.ring();
        Ok(())
    }
}
