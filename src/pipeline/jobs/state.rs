//! Reading one state, and storing what it showed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::account::stored_own_home;
use super::code::{self, CodeRead, Comparison};
use super::{Fetched, Outcome, listing, replaced, versions};
use crate::backend::{self, Found, Lock};
use crate::cloud::{CLOUDS, cloud_of};
use crate::code::{CodeCache, on_a_deep_stack};
use crate::detect::find_flaws;
use crate::model::{
    Apply, Claim, Code, FailureKind, Home, Homeless, NotChecked, Scope, SourceId, StateName, Time, digest,
};
use crate::net::Failure;
use crate::pipeline::Mode;
use crate::pipeline::Pipeline;
use crate::pipeline::record::author::record_author;
use crate::pipeline::record::lock::{Locked, STALE, record_lock};
use crate::pipeline::record::state::{Parsed, StateRead, record_state};
use crate::store::content::Content;
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::state::{LastRead, StateHomes, StateRow};
use crate::store::{Db, Result, claim_span, content, scope, source, state, version};
use crate::terraform::{Fallback, READER_VERSION, StateSnapshot, parse_state};

/// A verdict waits this long for the states of a scope that has changed.
pub const PATIENCE: Duration = Duration::from_secs(5);

pub struct Read {
    state: StateRead,
    locked: Locked,
    /// Who holds the lock.
    holder: Option<String>,
    /// Of a download whose old versions are wanted: its id among them, and whether it is a new write.
    version: Option<(String, bool)>,
}

/// What lets a backend tell that a state is unchanged.
type Stamp = Option<String>;

/// For parsing states and evaluating their code.
pub struct Sources {
    pub cache: Arc<CodeCache>,
    /// More parses at once than there are cores only cost memory.
    cores: Semaphore,
}

impl Default for Sources {
    fn default() -> Self {
        Self {
            cache: Arc::default(),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, Into::into)),
        }
    }
}

impl Sources {
    async fn on_a_core<T: Send + 'static>(&self, parse: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(spawn_blocking(parse).await?)
    }
}

/// Asks for the states that have claims on these scopes, ahead of their schedule, and has the verdicts wait for them.
pub async fn ask_for_those_on(pipeline: &Pipeline, db: &mut Db, scopes: &BTreeSet<Scope>, now: Time) -> Result<()> {
    let (mut names, mut reads) = (BTreeSet::new(), Vec::new());
    for scope in scopes {
        names.extend(claim_span::states_on(db, scope).await?);
        scope::wait_for_states(db, scope, now + PATIENCE).await?;
    }
    for name in &names {
        let job = |found: Found| listing::job(JobKind::State, name.as_str(), &found.place, now);
        reads.extend(
            listing::find(pipeline, db, name)
                .await?
                .map(|found| Job { priority: Priority::Changed(now), ..job(found) }),
        );
    }
    queue::ask(db, &reads, Freshness::FromNow).await
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, read: Outcome<Read>, at: Time) -> Result<()> {
    let Some(found) = listing::find(pipeline, db, &StateName::new(&job.name)).await? else {
        let Err(failure) = read else { return Ok(()) };
        return source::failed(db, &SourceId::state(&StateName::new(&job.name)), &failure, at).await;
    };
    let Read { state: read, locked, holder, version } = match read {
        Ok(read) => read,
        Err(failure) => {
            return record_state(db, &found.name, &found.origin, StateRead::Failed(failure.at(&found.place)), at).await;
        }
    };
    let (was_downloaded, has_failed) = (matches!(read, StateRead::Read(_)), matches!(read, StateRead::Failed(_)));
    let awaited = state::awaited(db, &found.name).await?;
    let is_released = awaited.holder.is_some() && !matches!(locked, Locked::Since(_));
    record_state(db, &found.name, &found.origin, read, at).await?;
    record_lock(db, &found.name, locked).await?;
    match locked {
        Locked::Since(_) => state::set_holder(db, &found.name, holder.as_deref()).await?,
        _ if has_failed => return Ok(()),
        _ => record_author(db, &found, awaited, at).await?,
    }
    let history = version::history(db, &found.name).await?;
    match (version, history) {
        (Some((id, is_new)), history) if is_new || history.is_none() => versions::ask(db, &found, Some(id), at).await,
        (None, Some(_)) if was_downloaded => version::set_history(db, &found.name, None).await,
        // Its lock or its cloud has changed, perhaps in an apply that wrote nothing. Only the old locks can tell.
        (_, Some(history)) if history.has_locks && (is_released || !job.priority.is_routine()) => {
            versions::ask(db, &found, None, at).await
        }
        _ => Ok(()),
    }
}

/// A newer reader or another source may find more in an unchanged state, and a stamp says nothing about another place.
fn stamp_prefix(found: &Found, source_digest: &str, fallback: &Fallback) -> String {
    let Found { origin, place, history, .. } = found;
    format!("{READER_VERSION} {} {origin} {place} {history:?} {fallback} ", code::stamp(found, source_digest))
}

/// The backend's stamp of the last read. None if the state must be read anyway.
async fn last_stamp(cache: Arc<CodeCache>, found: &Found, last: &LastRead, own: &Fallback) -> anyhow::Result<Stamp> {
    let source_digest = match (found.source.clone(), last.source_files.clone()) {
        (None, _) => String::new(),
        (Some(_), None) => return Ok(None),
        (Some(root), Some(seen)) => spawn_blocking(move || cache.digest(&root.folder, &seen)).await?,
    };
    let prefix = stamp_prefix(found, &source_digest, own);
    Ok(last.row.stamp.as_ref().and_then(|stamp| stamp.strip_prefix(&prefix)).map(str::to_owned))
}

pub async fn fetch(pipeline: Arc<Pipeline>, job: &Job, began: Time) -> anyhow::Result<Fetched> {
    let mut db = pipeline.store.read().await?;
    let Some(mut found) = listing::find(&pipeline, &mut db, &StateName::new(&job.name)).await? else {
        // A scan beside this daemon may be waiting for it, and must not take it for read.
        anyhow::ensure!(pipeline.mode == Mode::Once, "a daemon whose config lacks it has taken its read");
        return Ok(Fetched::Unwanted);
    };
    found.history = Some(pipeline.config.reads_history_of(&found));
    let last = state::last_read(&mut db, &found.name).await?;
    let fallback = Fallback { configured: found.home.clone(), own: stored_own_home(&mut db).await? };
    drop(db);
    let stamp = match &last {
        Some(last) => last_stamp(pipeline.memory.sources.cache.clone(), &found, last, &fallback).await?,
        None => None,
    };
    let (is_failing, row) = last.map_or((false, None), |last| (last.is_failing, Some(last.row)));
    let is_read_anew =
        stamp.is_none() && (found.source.is_some() || row.as_ref().is_some_and(|row| row.stamp.is_some()));
    let fetched = pipeline.backends.fetch(&found.place, stamp).await?;
    let (was_locked, is_unchanged) =
        (row.as_ref().and_then(|row| row.locked), matches!(fetched, backend::Fetched::Unchanged));
    // While neither the state nor its cloud moves, the lock is not worth a request.
    if is_unchanged && job.priority.is_routine() && was_locked.is_none() && !is_failing {
        return Ok(Fetched::SameState);
    }
    // A state that was written after its lock went stale has had a new apply.
    let first_seen = was_locked.filter(|since| is_unchanged || *since != STALE);
    let (lock, lock_note) = read_lock(&pipeline, &found).await?;
    let locked = Locked::of(lock.as_ref(), first_seen, pipeline.now());
    let (state, version) = match fetched {
        _ if matches!(locked, Locked::Since(_)) && row.is_some() => (StateRead::Held, None),
        backend::Fetched::Unchanged => (StateRead::Unchanged, None),
        backend::Fetched::State { bytes, stamp, version } => {
            Download { found, row, fallback, bytes, stamp, version, lock_note, is_read_anew, began }
                .examine(&pipeline)
                .await?
        }
    };
    Ok(Fetched::State(Read { state, locked, holder: lock.and_then(|lock| lock.who), version }))
}

/// A state that has just been fetched.
struct Download {
    found: Found,
    /// What its last read left.
    row: Option<StateRow>,
    fallback: Fallback,
    bytes: Vec<u8>,
    stamp: Stamp,
    version: Option<String>,
    lock_note: Option<NotChecked>,
    /// The state itself may be as it was.
    is_read_anew: bool,
    began: Time,
}

impl Download {
    async fn examine(self, pipeline: &Pipeline) -> anyhow::Result<(StateRead, Option<(String, bool)>)> {
        let Self { found, row, fallback, bytes, stamp, version, lock_note, is_read_anew, began } = self;
        let sources = &pipeline.memory.sources;
        // A scan of local files is run after an apply. Otherwise a read can fall in the middle of one.
        let lag = if pipeline.mode == Mode::Daemon || found.place.is_remote() {
            pipeline.config.detect.confirm_after
        } else {
            Duration::ZERO
        };
        let never_written = bytes.is_empty()
            && found.place.is_remote()
            && row.as_ref().is_none_or(|row| row.lineage.is_empty())
            && claim_span::current(&mut *pipeline.store.read().await?, &found.name).await?.is_empty();
        let (name, is_code_alone) = (found.name.clone(), found.place.is_unknown());
        let parse = move || match (is_code_alone, never_written) {
            (true, _) => (Ok(StateSnapshot::default()), bytes),
            (_, true) => (Ok(StateSnapshot::never_written(&name)), bytes),
            _ => (parse_state(&bytes, CLOUDS), bytes),
        };
        let (mut snapshot, bytes) = match sources.on_a_core(parse).await? {
            (Ok(snapshot), bytes) => (snapshot, bytes),
            (Err(error), _) => {
                return Ok((StateRead::Failed(Failure::from(anyhow::Error::from(error)).at(&found.place)), None));
            }
        };
        let version = version.or_else(|| found.place.is_on_gitlab().then(|| snapshot.serial.to_string()));
        let is_new =
            row.as_ref().is_none_or(|row| (row.serial, &row.lineage) != (snapshot.serial, &digest(&snapshot.lineage)));
        let version =
            version.filter(|_| found.history == Some(true) && !snapshot.lineage.is_empty()).map(|id| (id, is_new));
        let is_homeless = |scope| cloud_of(scope).homeless(scope) == Some(Homeless::Unknown);
        let homes = StateHomes {
            wants_own: found.home.is_none() && snapshot.claims.keys().any(is_homeless),
            shown: snapshot.homes.iter().chain(&found.home).map(Home::without_realm).collect(),
        };
        snapshot.not_checked.extend(lock_note);
        let may_be_replaced = row.as_ref().is_some_and(|last| replaced::may_be(&snapshot, last));
        let needs_the_past = row.is_some() && (found.source.is_some() || !snapshot.odd.is_empty() || may_be_replaced);
        let mut past = if needs_the_past {
            past(pipeline, &found, row.as_ref().and_then(|row| row.code.clone())).await?
        } else {
            Past::default()
        };
        if is_code_alone {
            past.claims.clear();
        } else if row.is_some_and(|last| replaced::is(&snapshot, &last, &past.claims)) {
            replaced::keep_watching(&found.name, &mut snapshot, &std::mem::take(&mut past.claims));
        }
        let apply = Apply { serial: snapshot.serial, after: past.read_at.map(|last| last.min(began) - lag), at: began };
        let cache = sources.cache.clone();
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
                        is_code_alone,
                    };
                    on_a_deep_stack(|| comparison.make(&cache, &bytes, &mut snapshot))?
                }
                None => without_source(&mut snapshot, &fallback, &past.claims),
            };
            drop(bytes);
            let flaws = find_flaws(&snapshot, read.code.as_ref(), Vec::new(), CLOUDS);
            let stamp = stamp.map(|stamp| stamp_prefix(&found, &read.digest, &fallback) + &stamp);
            let parsed = Parsed::new(snapshot, read.code.as_ref().map(Content::of), stamp, lag);
            let folder = read.code.map(|code| code.root);
            let parsed =
                parsed.with_flaws(&found.name, &flaws).with_homes(homes).with_source(folder, read.seen, is_read_anew);
            Ok(if is_code_alone { parsed.of_code_alone() } else { parsed })
        };
        Ok((StateRead::Read(sources.on_a_core(examine).await??.into()), version))
    }
}

/// `code` is the hash of what its source last showed.
async fn past(pipeline: &Pipeline, found: &Found, code: Option<String>) -> Result<Past> {
    let mut db = pipeline.store.read().await?;
    Ok(Past {
        claims: code::earlier_claims(&mut db, &found.name).await?,
        code: match code {
            Some(hash) => Some(content::get(&mut db, &hash).await?),
            None => None,
        },
        read_at: source::health(&mut db, &SourceId::state(&found.name)).await?.last_success,
    })
}

/// A lock that cannot be read may be an apply's, so that fails the state's read. But an identity that may read only
/// the state itself is refused for good, and gets a note.
async fn read_lock(pipeline: &Pipeline, found: &Found) -> Outcome<(Option<Lock>, Option<NotChecked>)> {
    match pipeline.backends.lock(&found.place).await {
        Ok(lock) => Ok((lock, None)),
        Err(failure) if failure.kind == FailureKind::Refused => {
            let needs = match found.place.is_on_gitlab() {
                true => "GitLab needs an access token with `read_api`",
                false => "S3 needs s3:ListBucket, and s3:GetObject on KEY.tflock or dynamodb:GetItem",
            };
            let why = format!(
                "reading them is refused ({needs}), so only `confirm_after` keeps an apply from being taken for drift"
            );
            Ok((None, Some(NotChecked::new("states' locks", 1, &why))))
        }
        Err(failure) => Err(failure.at("its lock cannot be read")),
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
    fallback.house_state(snapshot, CLOUDS);
    code::keep_claims_of_odd_resources(snapshot, earlier);
    if !snapshot.claims.is_empty() {
        let why = "`ignore_changes`, files and lines, and what a refresh has changed in them are not seen";
        snapshot.not_checked.push(NotChecked::new("states with no `source`", 1, why));
    }
    CodeRead::default()
}
