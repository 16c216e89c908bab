//! Reading one state, and storing what it showed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::code::{self, CodeRead, Comparison};
use super::homes::stored_own_home;
use super::replaced;
use crate::backend::{Backends, Fetched, Found, Place};
use crate::clock;
use crate::cloud::{DIALECTS, dialect_of};
use crate::code::{CodeCache, on_a_deep_stack};
use crate::detect::find_flaws;
use crate::model::{Apply, Claim, Code, FailureKind, Home, Homeless, NotChecked, Scope, SourceId, Time};
use crate::net::Failure;
use crate::pipeline::record::lock::{Locked, STALE, record_lock};
use crate::pipeline::record::state::{Parsed, StateRead, record_state};
use crate::pipeline::{Mode, Parts};
use crate::store::content::Content;
use crate::store::state::StateHomes;
use crate::store::{Store, claim_span, content, source, state};
use crate::terraform::{Fallback, READER_VERSION, StateSnapshot, parse_state};

/// For all of a read, with its retries. Silence and a slow download end one much sooner.
const DEADLINE: Duration = Duration::from_mins(10);

/// Why a state is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Scheduled,
    /// Something has changed on one of its scopes.
    CloudChanged,
}

pub struct SingleReader {
    store: Store,
    mode: Mode,
    backends: Arc<Backends>,
    code_cache: Arc<CodeCache>,
    cores: Semaphore,
    confirm_after: Duration,
}

impl SingleReader {
    pub(in crate::pipeline) fn new(parts: &Parts, backends: Arc<Backends>) -> Self {
        Self {
            store: parts.store.clone(),
            mode: parts.mode,
            backends,
            code_cache: Arc::default(),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, Into::into)),
            confirm_after: parts.config.detect.confirm_after,
        }
    }

    /// Says whether the state could be read. Only a database that is away is an error.
    pub async fn read(self: &Arc<Self>, found: &Found, reason: Reason) -> sqlx::Result<bool> {
        let at = clock::now();
        let task = tokio::spawn(tokio::time::timeout(DEADLINE, self.clone().read_state(found.clone(), reason)));
        let outcome = async { task.await?.context("it was not read within ten minutes")? };
        let (read, locked) = match outcome.await.map_err(anyhow::Error::downcast::<sqlx::Error>) {
            Ok(read) => read,
            Err(Ok(database)) => return Err(database),
            Err(Err(error)) => (failed(&found.place, error), Locked::Unknown),
        };
        let is_read = !matches!(read, StateRead::Failed(_));
        match self.record(found, read, locked, at).await {
            // What the database will not take costs only this state.
            Err(sqlx::Error::Database(refusal)) if is_read => {
                let read = failed(&found.place, anyhow::anyhow!("it cannot be stored: {}", refusal.message()));
                self.record(found, read, locked, at).await.map(|()| false)
            }
            recorded => recorded.map(|()| is_read),
        }
    }

    async fn record(&self, found: &Found, read: StateRead, locked: Locked, at: Time) -> sqlx::Result<()> {
        let mut db = self.store.write().await?;
        record_state(&mut db, &found.name, &found.origin, read, at).await?;
        record_lock(&mut db, &found.name, locked).await?;
        db.commit().await
    }

    /// More parses at once than there are cores only cost memory.
    async fn on_a_core<T: Send + 'static>(&self, parse: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(spawn_blocking(parse).await?)
    }

    /// A newer reader or another source may find more in an unchanged state, and a stamp says nothing about another place.
    fn stamp_prefix(found: &Found, source_digest: &str, fallback: &Fallback) -> String {
        format!("{READER_VERSION} {} {} {} {fallback} ", code::stamp(found, source_digest), found.origin, found.place)
    }

    /// Of the files that the source was last read from, as they are now. None if it must be read anyway.
    async fn source_digest(&self, found: &Found) -> anyhow::Result<Option<String>> {
        let Some(root) = found.source.clone() else { return Ok(Some(String::new())) };
        let Some(seen) = state::source_files(&mut *self.store.read().await?, &found.name).await? else {
            return Ok(None);
        };
        let cache = self.code_cache.clone();
        Ok(Some(spawn_blocking(move || cache.digest(&root.folder, &seen)).await?))
    }

    async fn read_state(self: Arc<Self>, found: Found, reason: Reason) -> anyhow::Result<(StateRead, Locked)> {
        let started = clock::now();
        let row = state::get(&mut *self.store.read().await?, &found.name).await?.filter(|row| row.watched);
        let fallback =
            Fallback { configured: found.home.clone(), own: stored_own_home(&mut *self.store.read().await?).await? };
        let prefix = self.source_digest(&found).await?.map(|digest| Self::stamp_prefix(&found, &digest, &fallback));
        let stamp = row.as_ref().and_then(|row| Some(row.stamp.as_ref()?.strip_prefix(prefix.as_ref()?)?.to_owned()));
        let is_read_anew =
            stamp.is_none() && (found.source.is_some() || row.as_ref().is_some_and(|row| row.stamp.is_some()));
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
            Fetched::State { bytes, stamp } => (bytes, stamp),
        };
        // A scan of local files is run after an apply. Otherwise a read can fall in the middle of one.
        let lag =
            if self.mode == Mode::Daemon || found.place.is_remote() { self.confirm_after } else { Duration::ZERO };
        let never_written = bytes.is_empty()
            && found.place.is_remote()
            && row.as_ref().is_none_or(|row| row.lineage.is_empty())
            && claim_span::current(&mut *self.store.read().await?, &found.name).await?.is_empty();
        let name = found.name.clone();
        let parse = move || {
            (if never_written { Ok(StateSnapshot::never_written(&name)) } else { parse_state(&bytes, DIALECTS) }, bytes)
        };
        let (mut snapshot, bytes) = match self.on_a_core(parse).await? {
            (Ok(snapshot), bytes) => (snapshot, bytes),
            (Err(error), _) => return Ok((failed(&found.place, error.into()), locked)),
        };
        let is_homeless = |scope| dialect_of(scope).homeless(scope) == Some(Homeless::Unknown);
        let homes = StateHomes {
            wants_own: found.home.is_none() && snapshot.claims.keys().any(is_homeless),
            shown: snapshot.homes.iter().chain(&found.home).map(Home::without_realm).collect(),
        };
        snapshot.not_checked.extend(lock_note);
        let may_be_replaced = row.as_ref().is_some_and(|last| replaced::may_be(&snapshot, last));
        let needs_the_past = row.is_some() && (found.source.is_some() || !snapshot.odd.is_empty() || may_be_replaced);
        let mut past = if needs_the_past {
            self.past(&found, row.as_ref().and_then(|row| row.code.clone())).await?
        } else {
            Past::default()
        };
        if row.is_some_and(|last| replaced::is(&snapshot, &last, &past.claims)) {
            replaced::keep_watching(&found.name, &mut snapshot, &std::mem::take(&mut past.claims));
        }
        let apply =
            Apply { serial: snapshot.serial, after: past.read_at.map(|last| last.min(started) - lag), at: started };
        let cache = self.code_cache.clone();
        let examine = move || -> std::io::Result<Parsed> {
            let read = match &found.source {
                Some(root) => {
                    let comparison = Comparison {
                        name: &found.name,
                        root,
                        fallback: &fallback,
                        earlier_code: past.code,
                        earlier_claims: past.claims,
                        apply,
                    };
                    on_a_deep_stack(|| comparison.make(&cache, &bytes, &mut snapshot))?
                }
                None => without_source(&mut snapshot, &fallback, &past.claims),
            };
            drop(bytes);
            let flaws = find_flaws(&snapshot, read.code.as_ref(), Vec::new(), DIALECTS);
            let stamp = stamp.map(|stamp| Self::stamp_prefix(&found, &read.digest, &fallback) + &stamp);
            let parsed = Parsed::new(snapshot, read.code.as_ref().map(Content::of), stamp, lag);
            let folder = read.code.map(|code| code.root);
            Ok(parsed.with_flaws(&found.name, &flaws).with_homes(homes).with_source(folder, read.seen, is_read_anew))
        };
        Ok((StateRead::Read(self.on_a_core(examine).await??.into()), locked))
    }

    /// `code` is the hash of what its source last showed.
    async fn past(&self, found: &Found, code: Option<String>) -> sqlx::Result<Past> {
        let mut db = self.store.read().await?;
        Ok(Past {
            claims: code::earlier_claims(&mut db, &found.name).await?,
            code: match code {
                Some(hash) => Some(content::get(&mut db, &hash).await?),
                None => None,
            },
            read_at: source::health(&mut db, &SourceId::state(&found.name)).await?.last_success,
        })
    }

    pub async fn is_failing(&self, found: &Found) -> sqlx::Result<bool> {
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
                let why = "reading them is refused (S3 needs s3:ListBucket, and s3:GetObject on KEY.tflock or dynamodb:GetItem), so only `confirm_after` keeps an apply from being taken for drift";
                Ok((Locked::No, Some(NotChecked::new("states' locks", 1, why))))
            }
            Err(failure) => Err(failure.at("its lock cannot be read")),
        }
    }
}

/// What the last read of a state left.
#[derive(Default)]
struct Past {
    claims: Vec<(Scope, Claim)>,
    code: Option<Code>,
    read_at: Option<Time>,
}

fn without_source(snapshot: &mut StateSnapshot, fallback: &Fallback, earlier: &[(Scope, Claim)]) -> CodeRead {
    snapshot.decide_lists(None);
    fallback.house_state(snapshot, DIALECTS);
    code::keep_claims_of_odd_resources(snapshot, earlier);
    if !snapshot.claims.is_empty() {
        let why = "`ignore_changes`, files and lines, and what a refresh has changed in them are not seen";
        snapshot.not_checked.push(NotChecked::new("states with no `source`", 1, why));
    }
    CodeRead::default()
}

fn failed(place: &Place, error: anyhow::Error) -> StateRead {
    StateRead::Failed(Failure::from(error).at(place))
}
