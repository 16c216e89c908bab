//! Reading states.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::code::read_code;
use super::listing::Listing;
use crate::backend::{Backends, CodeCache, Fetched, Found, Place};
use crate::clock;
use crate::cloud::DIALECTS;
use crate::detect::find_flaws;
use crate::model::{Claim, Code, FailureKind, NotChecked, Scope, SourceId, Time};
use crate::net::{Failure, Http};
use crate::pipeline::record::lock::{Locked, STALE, record_lock};
use crate::pipeline::record::state::{Parsed, StateRead, record_state, retire};
use crate::pipeline::{Mode, Parts, Progress};
use crate::store::setting::{self, Setting};
use crate::store::{Store, claim_span, content, source, state};
use crate::terraform::{READER_VERSION, StateSnapshot, parse_state};

const AT_ONCE: usize = 8;

/// Why a state is read.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Scheduled,
    /// Something has changed on one of its scopes.
    CloudChanged,
}

pub struct StateReader {
    store: Store,
    mode: Mode,
    progress: Progress,
    listing: Listing,
    backends: Arc<Backends>,
    code_cache: Arc<CodeCache>,
    cores: Semaphore,
    confirm_after: Duration,
}

impl StateReader {
    pub(in crate::pipeline) fn new(parts: &Parts, http: &Http) -> Self {
        let backends = Arc::new(Backends::new(&parts.config.backends(), http));
        Self {
            store: parts.store.clone(),
            mode: parts.mode,
            progress: parts.progress.clone(),
            listing: Listing::new(parts, backends.clone()),
            backends,
            code_cache: Arc::default(),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, Into::into)),
            confirm_after: parts.config.detect.confirm_after,
        }
    }

    pub async fn read_all(self: &Arc<Self>) -> anyhow::Result<()> {
        let (found, gone) = self.listing.list_states().await?;
        self.progress.begin("states", found.len());
        self.read_these(found, Reason::Scheduled).await?;
        let mut db = self.store.write().await?;
        for name in &gone {
            retire(&mut db, name, clock::now()).await?;
        }
        setting::clear(&mut db, Setting::FirstPass).await?;
        setting::set_time(&mut db, Setting::LastScan, clock::now()).await?;
        Ok(db.commit().await?)
    }

    /// Reads the states that have claims on these scopes, ahead of their schedule.
    pub async fn read_those_on(self: &Arc<Self>, scopes: &BTreeSet<Scope>) -> anyhow::Result<()> {
        let mut names = HashSet::new();
        for scope in scopes {
            names.extend(claim_span::states_on(&mut *self.store.read().await?, scope).await?);
        }
        self.read_these(self.listing.places_of(&names).await, Reason::CloudChanged).await
    }

    async fn read_these(self: &Arc<Self>, found: Vec<Found>, reason: Reason) -> anyhow::Result<()> {
        let reader = self.clone();
        let reads = stream::iter(found).map(move |found| {
            let reader = reader.clone();
            async move {
                let (at, task) = (clock::now(), tokio::spawn(reader.read_state(found.clone(), reason)));
                let read = match task.await.unwrap_or_else(|panic| Err(panic.into())) {
                    Ok(read) => read,
                    // A database that is away says nothing about the state.
                    Err(error) if error.is::<sqlx::Error>() => (StateRead::Held, Locked::Unknown),
                    Err(error) => (failed(&found.place, error), Locked::Unknown),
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
                if reason == Reason::Scheduled {
                    self.progress.step();
                }
            }
            db.commit().await?;
        }
        Ok(())
    }

    /// More parses at once than there are cores only cost memory.
    async fn on_a_core<T: Send + 'static>(&self, parse: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(spawn_blocking(parse).await?)
    }

    async fn read_state(self: Arc<Self>, found: Found, reason: Reason) -> anyhow::Result<(StateRead, Locked)> {
        let row = state::get(&mut *self.store.read().await?, &found.name).await?.filter(|row| row.watched);
        let source =
            read_code(self.code_cache.clone(), &self.store, &found, row.as_ref().and_then(|row| row.code.as_deref()))
                .await?;
        // A newer reader or source may find more in an unchanged state, and a stamp says nothing about another place.
        let prefix = format!("{READER_VERSION} {} {} {} ", source.stamp(), found.origin, found.place);
        let stamp = row.as_ref().and_then(|row| Some(row.stamp.as_ref()?.strip_prefix(&prefix)?.to_owned()));
        let fetched = self.backends.fetch(&found.place, stamp).await?;
        let was_locked = row.as_ref().and_then(|row| row.locked);
        let is_unchanged = matches!(fetched, Fetched::Unchanged);
        // While neither the state nor its cloud moves, the lock is not worth a request.
        if is_unchanged && reason == Reason::Scheduled && was_locked.is_none() && !self.is_failing(&found).await? {
            return Ok((StateRead::Unchanged, Locked::Unknown));
        }
        // A state that was written after its lock went stale has had a new apply.
        let first_seen = was_locked.filter(|since| is_unchanged || *since != STALE);
        let (locked, lock_note) = self.read_lock(&found, first_seen).await?;
        let (bytes, stamp) = match fetched {
            _ if matches!(locked, Locked::Since(_)) && row.is_some() => return Ok((StateRead::Held, locked)),
            Fetched::Unchanged => return Ok((StateRead::Unchanged, locked)),
            Fetched::State { bytes, stamp } => (bytes, stamp.map(|stamp| prefix + &stamp)),
        };
        // A scan of local files is run after an apply. Otherwise a read can fall in the middle of one.
        let lag =
            if self.mode == Mode::Daemon || found.place.is_remote() { self.confirm_after } else { Duration::ZERO };
        let never_written = bytes.is_empty()
            && found.place.is_remote()
            && row.is_none_or(|row| row.lineage.is_empty())
            && claim_span::current(&mut *self.store.read().await?, &found.name).await?.is_empty();
        let name = found.name.clone();
        let parse =
            move || if never_written { Ok(StateSnapshot::never_written(&name)) } else { parse_state(&bytes, DIALECTS) };
        let mut snapshot = match self.on_a_core(parse).await? {
            Ok(snapshot) => snapshot,
            Err(error) => return Ok((failed(&found.place, error.into()), locked)),
        };
        self.keep_claims_of_odd_resources(&found, &mut snapshot).await?;
        snapshot.not_checked.extend(lock_note);
        let examine = move || {
            let (code, content) = source.code.unzip();
            note_source(&found, code.as_ref(), &mut snapshot);
            let flaws = find_flaws(&snapshot, code.as_ref(), Vec::new(), DIALECTS);
            snapshot.not_checked.extend(source.notes);
            Parsed::new(snapshot, content, stamp, lag).with_flaws(&found.name, &flaws)
        };
        Ok((StateRead::Read(self.on_a_core(examine).await?), locked))
    }

    async fn is_failing(&self, found: &Found) -> anyhow::Result<bool> {
        let health = source::health(&mut *self.store.read().await?, &SourceId::state(&found.name)).await?;
        Ok(health.last_error.is_some())
    }

    /// A lock that cannot be read may be an apply's, so that fails the state's read. But an identity that may read only
    /// the state itself is refused for good, and gets a note.
    async fn read_lock(
        &self,
        found: &Found,
        first_seen: Option<Time>,
    ) -> Result<(Locked, Option<NotChecked>), Failure> {
        match self.backends.lock(&found.place).await {
            Ok(lock) => Ok((Locked::of(lock, first_seen, clock::now()), None)),
            Err(failure) if failure.kind == FailureKind::Refused => {
                let why = "they may not be read, so only `confirm_after` keeps an apply from being taken for drift";
                Ok((Locked::No, Some(NotChecked::new("states' locks", 1, why))))
            }
            Err(failure) => Err(failure.at("its lock cannot be read")),
        }
    }

    /// Unreadable is never empty: what such a resource last claimed stands.
    async fn keep_claims_of_odd_resources(&self, found: &Found, snapshot: &mut StateSnapshot) -> anyhow::Result<()> {
        if snapshot.odd.is_empty() {
            return Ok(());
        }
        let (mut db, odd) = (self.store.read().await?, HashSet::<_>::from_iter(&snapshot.odd));
        for span in claim_span::current(&mut db, &found.name).await? {
            let Some(hash) = span.content.as_ref().filter(|_| !span.scope.is_code()) else { continue };
            let claims: Vec<Claim> = content::get(&mut db, hash).await?;
            for claim in claims.into_iter().filter(|claim| odd.contains(&claim.address)) {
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

fn failed(place: &Place, error: anyhow::Error) -> StateRead {
    StateRead::Failed(Failure::from(error).at(place))
}
