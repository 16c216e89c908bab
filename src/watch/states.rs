//! Reading states.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::task::spawn_blocking;

use super::Watcher;
use super::locked::{Locked, record_lock};
use super::record_state::{Parsed, StateRead, record_state, retire};
use crate::backend::{Fetched, Found, Place};
use crate::clock;
use crate::detect::add_flaws;
use crate::model::{Claim, Code, NotChecked, Scope};
use crate::store::setting::{self, Setting};
use crate::store::{claim_span, content, state};
use crate::sync::lock;
use crate::terraform::{READER_VERSION, StateSnapshot, parse_state};

const AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Scheduled,
    /// Something moved in its cloud.
    Early,
}

impl Watcher {
    pub(super) async fn read_states(self: &Arc<Self>) -> anyhow::Result<()> {
        let (found, gone) = self.list_states().await?;
        self.progress.begin("states", found.len());
        self.read_these(found, Turn::Scheduled).await?;
        let mut db = self.store.write().await?;
        for name in &gone {
            retire(&mut db, name, clock::now()).await?;
        }
        setting::clear(&mut db, Setting::FirstPass).await?;
        setting::set_time(&mut db, Setting::LastScan, clock::now()).await?;
        db.commit().await?;
        self.update_listed_scopes().await?;
        self.states_read.ring();
        Ok(())
    }

    /// Reads the states that have claims on these scopes, out of turn.
    pub(super) async fn read_states_on(self: &Arc<Self>, scopes: &BTreeSet<Scope>) -> anyhow::Result<()> {
        let mut names = HashSet::new();
        for scope in scopes {
            names.extend(claim_span::states_on(&mut *self.store.read().await?, scope).await?);
        }
        // The scheduled pass may be another replica's, or may not have listed the states yet.
        let may_be_behind = self.store.is_shared || !self.has_listed.load(Ordering::Relaxed);
        if may_be_behind && !names.iter().all(|name| lock(&self.found).contains_key(name)) {
            self.find_states().await;
        }
        let found = names.iter().filter_map(|name| lock(&self.found).get(name).cloned()).collect();
        self.read_these(found, Turn::Early).await
    }

    async fn read_these(self: &Arc<Self>, found: Vec<Found>, turn: Turn) -> anyhow::Result<()> {
        let watcher = self.clone();
        let reads = stream::iter(found).map(move |found| {
            let watcher = watcher.clone();
            async move {
                let (at, task) = (clock::now(), tokio::spawn(watcher.read_state(found.clone(), turn)));
                let read = match task.await.unwrap_or_else(|panic| Err(panic.into())) {
                    Ok(read) => read,
                    // A database that is away says nothing about the state.
                    Err(error) if error.is::<sqlx::Error>() => (StateRead::Held, Locked::Unknown),
                    Err(error) => (failed(&found.place, &error), Locked::Unknown),
                };
                (read, found, at)
            }
        });
        let mut batches = pin!(reads.buffer_unordered(AT_ONCE).ready_chunks(AT_ONCE));
        while let Some(batch) = batches.next().await {
            let mut db = self.store.write().await?;
            for ((read, locked), found, at) in batch {
                record_state(&mut db, &found.name, &found.origin, read, at).await?;
                record_lock(&mut db, &found.name, locked).await?;
                if turn == Turn::Scheduled {
                    self.progress.step();
                }
            }
            db.commit().await?;
        }
        Ok(())
    }

    /// More parses at once than there are cores only cost memory.
    async fn parse_in_turn<T: Send + 'static>(&self, parse: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(spawn_blocking(parse).await?)
    }

    async fn read_state(self: Arc<Self>, found: Found, turn: Turn) -> anyhow::Result<(StateRead, Locked)> {
        let row = state::get(&mut *self.store.read().await?, &found.name).await?.filter(|row| row.watched);
        let source = self.read_source(&found, row.as_ref().and_then(|row| row.code.as_deref())).await?;
        // A newer reader or source may find more in an unchanged state, and a stamp says nothing about another place.
        let prefix = format!("{READER_VERSION} {} {} {} ", source.stamp(), found.origin, found.place);
        let stamp = row.as_ref().and_then(|row| Some(row.stamp.as_ref()?.strip_prefix(&prefix)?.to_owned()));
        let fetched = self.backends.fetch(&found.place, stamp).await?;
        // While neither the state nor its cloud moves, the lock is not worth a request.
        let was_locked = row.as_ref().and_then(|row| row.locked);
        if matches!(fetched, Fetched::Unchanged) && turn == Turn::Scheduled && was_locked.is_none() {
            return Ok((StateRead::Unchanged, Locked::Unknown));
        }
        let locked = Locked::of(self.backends.lock(&found.place).await, was_locked, clock::now());
        let (bytes, stamp) = match fetched {
            _ if matches!(locked, Locked::Since(_)) && row.is_some() => return Ok((StateRead::Held, locked)),
            Fetched::Unchanged => return Ok((StateRead::Unchanged, locked)),
            Fetched::State { bytes, stamp } => (bytes, stamp.map(|stamp| prefix + &stamp)),
        };
        // A scan of local files is run after an apply. Otherwise a read can fall in the middle of one.
        let lag =
            if self.is_daemon() || found.place.is_remote() { self.config.detect.confirm_after } else { Duration::ZERO };
        let never_written = bytes.is_empty()
            && found.place.is_remote()
            && row.is_none_or(|row| row.lineage.is_empty())
            && claim_span::current(&mut *self.store.read().await?, &found.name).await?.is_empty();
        let name = found.name.clone();
        let parse = move || if never_written { Ok(StateSnapshot::never_written(&name)) } else { parse_state(&bytes) };
        let mut snapshot = match self.parse_in_turn(parse).await? {
            Ok(snapshot) => snapshot,
            Err(error) => return Ok((failed(&found.place, &error.into()), locked)),
        };
        self.keep_claims_of_odd_resources(&found, &mut snapshot).await?;
        let hash = move || {
            let (code, content) = source.code.unzip();
            note_source(&found, code.as_ref(), &mut snapshot);
            add_flaws(&mut snapshot, &found.name, code.as_ref(), Vec::new());
            snapshot.not_checked.extend(source.notes);
            Parsed::new(snapshot, content, stamp, lag)
        };
        Ok((StateRead::Read(self.parse_in_turn(hash).await?), locked))
    }

    /// Unreadable is never empty: what such a resource last claimed stands.
    async fn keep_claims_of_odd_resources(&self, found: &Found, snapshot: &mut StateSnapshot) -> anyhow::Result<()> {
        if snapshot.odd.is_empty() {
            return Ok(());
        }
        let (mut db, odd) = (self.store.read().await?, HashSet::<_>::from_iter(&snapshot.odd));
        for span in claim_span::current(&mut db, &found.name).await? {
            let Some(hash) = &span.content else { continue };
            let claims: Vec<Claim> = content::get(&mut db, hash).await?;
            for claim in claims.into_iter().filter(|claim| claim.flaw.is_none() && odd.contains(&claim.address)) {
                snapshot.claims.entry(span.spelled.clone()).or_default().push(claim);
            }
        }
        snapshot.claims.values_mut().for_each(|claims| claims.sort());
        Ok(())
    }
}

/// Says so where the state has no source, or one that does not fit it.
fn note_source(found: &Found, code: Option<&Code>, snapshot: &mut StateSnapshot) {
    if snapshot.claims.is_empty() {
        return;
    }
    if found.source.is_none() {
        let why = "`ignore_changes`, and files and lines, are not seen";
        snapshot.not_checked.push(NotChecked::new("states with no `source`", 1, why));
    } else if code.is_some_and(|code| snapshot.claims.values().flatten().all(|claim| code.lacks(&claim.address))) {
        let why = "it has none of the state's IAM resources; is it the right root module?";
        snapshot.not_checked.push(NotChecked::new(&format!("source of {}", found.name), 1, why));
    }
}

fn failed(place: &Place, error: &anyhow::Error) -> StateRead {
    StateRead::Failed(format!("{place}: {error:#}"))
}
