//! Goes back through a state's versions, and finds each one's place among the applies that are known.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::{Batch, note, note_of};
use crate::backend::{
    Found, MOST_BYTES, MOST_LOCKS, MOST_VERSIONS, PastLock, Place, Version, Versions, Wanted, Write, Writes,
};
use crate::cloud::CLOUDS;
use crate::history::{Applied, Witness, shared_with};
use crate::model::{Apply, Author, FailureKind, NotChecked, Scope, Time, digest};
use crate::net::Failure;
use crate::pipeline::Pipeline;
use crate::pipeline::jobs::account::stored_own_home;
use crate::pipeline::jobs::code;
use crate::store::splice::{Claims, OldEdition};
use crate::store::state::StateRow;
use crate::store::version::{self, Fate, History};
use crate::store::{Db, Result, apply};
use crate::terraform::{Fallback, StateSnapshot, parse_state};

/// A turn ends once it has learned of this many versions, or has learned of one and taken this long.
const MOST_IN_A_TURN: usize = 100;
const LONGEST_TURN: Duration = Duration::from_secs(2);
/// Storing a turn costs more with each apply that is known, so later turns are longer.
const LONGER_FOR_EACH_APPLY: Duration = Duration::from_millis(200);
const LOCKS_AT_ONCE: usize = 8;
/// Of the locks under which nothing was written. Nearly all of those are plans'.
const MOST_IDLE_LOCKS: usize = 100;
/// One refusal may be of an old key. This many are of the permission.
const MOST_REFUSALS: usize = 3;
const UNPARSED: &str = "unparsed";
const TICK: Duration = Duration::from_micros(1);

pub struct Walk<'a> {
    pipeline: &'a Pipeline,
    found: &'a Found,
    row: &'a StateRow,
    fallback: Fallback,
    fates: HashMap<String, Fate>,
    /// By their `at`, with those of this turn.
    applies: BTreeMap<Time, Applied>,
    /// The apply that came next after the version in hand. None until a version is met that a read showed.
    newer: Option<Apply>,
    /// When that apply began at the earliest, going by the versions alone.
    newer_began: Option<Time>,
    /// The place of its last version in the listing.
    newer_place: usize,
    batch: Batch,
    notes: Vec<NotChecked>,
    /// How many downloads of this turn need not be made again.
    learned: usize,
    refusals: usize,
    began: Instant,
}

/// Why a walk stops before its last version.
enum Stop {
    TurnIsOver,
    NothingOlder,
}

impl<'a> Walk<'a> {
    pub async fn new(pipeline: &'a Pipeline, db: &mut Db, found: &'a Found, row: &'a StateRow) -> Result<Self> {
        let applies = apply::since(db, &found.name, Time::default()).await?;
        Ok(Self {
            pipeline,
            found,
            row,
            fallback: Fallback { configured: found.home.clone(), own: stored_own_home(db).await? },
            fates: version::fates(db, &found.name).await?,
            applies: applies.into_iter().map(|applied| (applied.apply.at, applied)).collect(),
            newer: None,
            newer_began: None,
            batch: Batch::default(),
            notes: Vec::new(),
            newer_place: 0,
            learned: 0,
            refusals: 0,
            began: Instant::now(),
        })
    }

    pub async fn take_a_turn(mut self, since: Time) -> anyhow::Result<Batch> {
        let earlier = self.polled().rfind(|apply| apply.serial < self.row.serial).map(|apply| apply.serial);
        let wanted = Wanted { since, serials: earlier.unwrap_or(self.row.serial)..=self.row.serial };
        let mut listed = self.pipeline.backends.versions(&self.found.place, &wanted).await?;
        self.began = Instant::now();
        if self.read_locks(&mut listed).await.is_break() {
            return Ok(self.batch);
        }
        let Writes { all, silent } = Writes::of(&listed);
        // What has been written since the last read is left to the next.
        let newest_known = all.iter().position(|write| self.fate(&write.version).is_some()).unwrap_or(0);
        for write in &all[newest_known..] {
            let newer = self.newer;
            match self.visit(write).await? {
                Continue(()) => self.newer_began = write.version.is_timed.then_some(write.after),
                Break(Stop::TurnIsOver) => return Ok(self.batch),
                Break(Stop::NothingOlder) => break,
            }
            if let Some(own) = self.newer.filter(|own| newer.is_none_or(|newer| newer.at != own.at)) {
                if newer.is_some_and(|newer| self.lacks_versions(write, own.serial, newer)) {
                    self.notes.push(note(
                        "some serials have none, as when one is deleted, so their applies count as part of the next",
                    ));
                }
                self.newer_place = write.place;
            }
        }
        self.add_silent(silent, &all[..newest_known]);
        self.note_what_is_not_listed(&listed, since);
        let (has_locks, mut not_checked) = (!listed.locks.is_empty(), NotChecked::sum(self.notes));
        not_checked.iter_mut().for_each(|note| note.count = 1);
        Ok(Batch { history: Some(History { not_checked, has_locks }), ..self.batch })
    }

    /// The writes that reads showed, oldest first.
    fn polled(&self) -> impl DoubleEndedIterator<Item = Apply> {
        let polled = self.applies.values().filter(|applied| applied.witness == Witness::Read);
        polled.map(|applied| applied.apply).filter(|apply| apply.after != Some(apply.at))
    }

    fn fate(&self, version: &Version) -> Option<Fate> {
        let fates = version.ids.iter().filter_map(|id| self.fates.get(id));
        fates.min_by_key(|fate| matches!(fate, Fate::Polled(_))).cloned()
    }

    fn is_turn_over(&self) -> bool {
        let known_before = self.applies.len().saturating_sub(self.batch.applies.len());
        let longest = LONGEST_TURN + LONGER_FOR_EACH_APPLY * known_before as u32;
        self.learned >= MOST_IN_A_TURN || (self.learned > 0 && self.began.elapsed() > longest)
    }

    /// For a failure that another try may not meet. Says whether it is worth going on.
    fn try_later(&mut self, failure: &Failure) -> bool {
        self.notes.push(note_of(failure, &self.found.place));
        self.batch.has_failed = true;
        self.refusals += 1;
        matches!(failure.kind, FailureKind::Refused | FailureKind::Invalid) && self.refusals < MOST_REFUSALS
    }

    async fn read_locks(&mut self, Versions { versions, locks, .. }: &mut Versions) -> ControlFlow<Stop> {
        let id = |past: &PastLock| format!("lock {}", past.id);
        let (used, idle): (Vec<_>, Vec<_>) =
            locks.iter_mut().partition(|past| versions.iter().any(|version| past.was_held_at(version.at)));
        let mut unread = Vec::new();
        for past in used.into_iter().chain(idle.into_iter().take(MOST_IDLE_LOCKS)).filter(|past| past.lock.is_none()) {
            match self.fates.get(&id(past)) {
                Some(Fate::Lock(lock)) => past.lock = Some(lock.clone()),
                _ => unread.push(past),
            }
        }
        let (backends, place, mut goes_on) = (&self.pipeline.backends, &self.found.place, true);
        for some in unread.chunks_mut(LOCKS_AT_ONCE) {
            if self.is_turn_over() {
                return Break(Stop::TurnIsOver);
            }
            let bodies = join_all(some.iter().map(|past| backends.fetch_past_lock(place, past))).await;
            for (past, body) in some.iter_mut().zip(bodies) {
                match body {
                    Err(failure) if lasting_reason(&failure).is_none() => goes_on = self.try_later(&failure),
                    lock => past.lock = Some(lock.unwrap_or_default()),
                }
                self.batch.fates.extend(past.lock.clone().map(|lock| (id(past), Fate::Lock(lock))));
            }
            self.learned += usize::from(!self.batch.fates.is_empty());
            if !goes_on {
                break;
            }
        }
        // The versions get tries of their own, whatever the locks have cost in vain.
        self.refusals = 0;
        Continue(())
    }

    async fn visit(&mut self, write: &Write) -> anyhow::Result<ControlFlow<Stop>> {
        let placed = |at: &Time| self.applies.get(at).map(|applied| applied.apply);
        let fate = match self.fate(&write.version) {
            Some(Fate::Placed(at)) => {
                self.newer = placed(&at).or(self.newer);
                return Ok(Continue(()));
            }
            Some(Fate::Polled(at)) => match placed(&at) {
                Some(apply) => self.describe(write, apply).await,
                None => Fate::Repeat,
            },
            Some(fate) => fate,
            None if self.is_turn_over() => return Ok(Break(Stop::TurnIsOver)),
            None => match self.download(&write.version).await? {
                Ok(snapshot) => match self.place(write, snapshot).await? {
                    Some(fate) => fate,
                    None => return Ok(Continue(())),
                },
                Err(failure) => {
                    self.stretch_over(write);
                    match lasting_reason(&failure) {
                        Some(why) => Fate::Unreadable(why),
                        None if self.try_later(&failure) => return Ok(Continue(())),
                        None => return Ok(Break(Stop::NothingOlder)),
                    }
                }
            },
        };
        if let Fate::Unreadable(why) = &fate {
            self.notes.push(note(&format!("one is left out, as {why}")));
        }
        let step = if matches!(fate, Fate::Foreign) { Break(Stop::NothingOlder) } else { Continue(()) };
        self.learned += usize::from(self.fate(&write.version).is_none());
        self.batch.fates.insert(write.version.id().to_owned(), fate);
        Ok(step)
    }

    async fn download(&self, version: &Version) -> anyhow::Result<std::result::Result<StateSnapshot, Failure>> {
        let bytes = match self.pipeline.backends.fetch_version(&self.found.place, version).await {
            Ok(bytes) if bytes.is_empty() => return Ok(Ok(StateSnapshot::default())),
            Ok(bytes) => bytes,
            Err(failure) => return Ok(Err(failure)),
        };
        let unparsed = |why| Failure { code: Some(UNPARSED.into()), ..Failure::lasting(why) };
        Ok(spawn_blocking(move || parse_state(&bytes, CLOUDS).map_err(unparsed)).await?)
    }

    /// An author that cannot be told costs only that.
    async fn author(&mut self, version: &Version) -> Author {
        self.pipeline.backends.author(&self.found.place, version).await.unwrap_or_else(|failure| {
            self.notes.push(note(&format!("an apply's run cannot be read, so it names nobody: {}", failure.message)));
            version.author.clone()
        })
    }

    /// For a version that a read showed.
    async fn describe(&mut self, Write { version, after, .. }: &Write, mut apply: Apply) -> Fate {
        let author = self.author(version).await;
        self.batch.described.push((apply.at, version.is_timed.then_some(version.at), author));
        // A first read tells nothing of when the write was, and that may be weeks ago.
        if apply.after.is_none() && version.is_timed {
            let (read, at) = (Apply { after: Some(apply.at), ..apply }, version.at.min(apply.at - TICK));
            apply = Apply { after: Some((*after).min(at - TICK)), at, ..apply };
            self.batch.editions.push(OldEdition { apply, witness: Witness::Version, claims: None, next: read });
            self.retime(read.at, apply);
            self.reach_back_to(apply);
        }
        self.newer = Some(apply);
        Fate::Placed(apply.at)
    }

    /// Each write to a bucket adds one to the serial. Elsewhere a gap proves nothing.
    fn lacks_versions(&self, write: &Write, serial: u64, newer: Apply) -> bool {
        matches!(self.found.place, Place::Object(..))
            && newer.serial.saturating_sub(serial) > (write.place - self.newer_place) as u64
    }

    /// None for a version that is newer than the last read, which is left to the next.
    async fn place(&mut self, write: &Write, snapshot: StateSnapshot) -> anyhow::Result<Option<Fate>> {
        if digest(&snapshot.lineage) != self.row.lineage {
            return Ok(Some(Fate::Foreign));
        }
        // Azure keeps a copy for each lock too, which outlives the version itself.
        let is_placed = |own: &&Applied| {
            own.apply.serial == snapshot.serial && matches!(own.witness, Witness::Version | Witness::PerhapsPartial)
        };
        if let Some(same) = self
            .applies
            .values()
            .rfind(is_placed)
            .filter(|same| self.newer.is_none_or(|newer| same.apply.at < newer.at))
        {
            self.newer = Some(same.apply);
            return Ok(Some(Fate::Placed(same.apply.at)));
        }
        let is_older = |apply: &Apply| self.newer.is_none_or(|newer| apply.at < newer.at);
        let polled = self.polled().filter(is_older).rfind(|apply| apply.serial <= snapshot.serial);
        // What a read showed is among no writes if it was a snapshot from the middle of an apply.
        let newer = self.newer.or_else(|| self.polled().find(|apply| apply.serial > snapshot.serial));
        let newer = match (polled, newer) {
            (_, Some(newer)) if newer.serial == snapshot.serial => return Ok(Some(Fate::Repeat)),
            (Some(same), _) if same.serial == snapshot.serial => return Ok(Some(self.describe(write, same).await)),
            (_, None) => return Ok(None),
            (_, Some(newer)) => newer,
        };
        let Write { version, after, .. } = write;
        // The backend's clock is not this one, and the order of the writes is what must hold.
        let earliest = polled.map(|polled| polled.at + Duration::from_micros(snapshot.serial - polled.serial));
        let at = version.at.max(earliest.unwrap_or_default()).min(newer.at - TICK);
        let after = if version.is_timed { Some((*after).min(at - TICK)) } else { polled.and(newer.after) };
        let apply = Apply { serial: snapshot.serial, after, at };
        // The read that showed the next write took in this one's time too.
        let own_start = self.newer_began.filter(|_| version.is_timed).map(|began| began.min(at));
        let next = match self.lacks_versions(write, snapshot.serial, newer) {
            true if polled.is_none() => Apply { after: Some(at), ..newer },
            true => newer,
            false => Apply { after: own_start.max(newer.after), ..newer },
        };
        if next != newer {
            self.retime(newer.at, next);
        }
        let witness = if version.is_partial.is_some() { Witness::Version } else { Witness::PerhapsPartial };
        let claims = Some(self.claims_of(snapshot).await?);
        self.batch.editions.push(OldEdition { apply, witness, claims, next });
        let (written_at, author) = (version.is_timed.then_some(version.at), self.author(version).await);
        self.add(Applied { apply, written_at, witness, author });
        self.reach_back_to(apply);
        self.newer = Some(apply);
        Ok(Some(Fate::Placed(at)))
    }

    /// As the state alone says them: today's code tells nothing of what was wanted then.
    async fn claims_of(&mut self, mut snapshot: StateSnapshot) -> Result<BTreeMap<Scope, Claims>> {
        snapshot.decide_lists(None);
        self.fallback.house_state(&mut snapshot, CLOUDS);
        if !snapshot.odd.is_empty() {
            let today = code::earlier_claims(&mut *self.pipeline.store.read().await?, &self.found.name).await?;
            code::keep_claims_of_odd_resources(&mut snapshot, &today);
        }
        snapshot.claim_holdings();
        self.batch.sensitive.extend(snapshot.sensitive);
        let newer = self.batch.editions.last().and_then(|edition| edition.claims.as_ref());
        let shared = snapshot.claims.into_iter().map(|(scope, claims)| {
            let claims = shared_with(claims, newer.and_then(|newer| newer.get(&scope)).map_or(&[], Vec::as_slice));
            (scope, claims)
        });
        Ok(shared.collect())
    }

    fn add(&mut self, applied: Applied) {
        self.applies.insert(applied.apply.at, applied.clone());
        self.batch.applies.push(applied);
    }

    fn retime(&mut self, at: Time, apply: Apply) {
        if let Some(applied) = self.applies.remove(&at) {
            self.applies.insert(apply.at, Applied { apply, ..applied });
        }
        let editions = self.batch.editions.iter_mut().filter(|edition| edition.apply.at == at);
        editions.for_each(|edition| edition.apply = apply);
        self.batch.retimed.push((at, apply));
    }

    /// Before a state's first write, it declared nothing.
    fn reach_back_to(&mut self, apply: Apply) {
        self.batch.known_since = Some(if apply.serial <= 1 { Time::default() } else { apply.at });
    }

    /// What an unreadable version changed shows only in the next, as if both had come between two reads. It was an apply
    /// of its own all the same, so that the next one's author is not blamed.
    fn stretch_over(&mut self, write: &Write) {
        let is_narrower = |newer: &Apply| write.version.is_timed && newer.after > Some(write.after);
        if let Some(newer) = self.newer.filter(is_narrower) {
            let stretched = Apply { after: Some(write.after), ..newer };
            self.retime(newer.at, stretched);
            self.newer = Some(stretched);
            let Write { version, after, place } = write;
            let serial = newer.serial.saturating_sub((place - self.newer_place) as u64);
            let apply =
                Apply { serial, after: Some((*after).min(version.at - TICK)), at: version.at.min(newer.at - TICK) };
            self.add(Applied {
                apply,
                written_at: Some(version.at),
                witness: Witness::Lock,
                author: version.author.clone(),
            });
        }
    }

    /// Each has the serial that stood at its time. Those after a write that no read has shown yet wait for that read.
    fn add_silent(&mut self, silent: Vec<(Time, Time, Author)>, unread: &[Write]) {
        let written = |applied: &Applied| applied.written_at.unwrap_or(applied.apply.at);
        for (began, ended, author) in silent {
            let is_due =
                unread.last().is_none_or(|write| ended < write.version.at) && !self.applies.contains_key(&ended);
            let standing = self.applies.values().filter(|own| written(own) <= ended).max_by_key(|own| written(own));
            if let Some(serial) = standing.map(|own| own.apply.serial).filter(|_| is_due) {
                let apply = Apply { serial, after: Some(began), at: ended };
                self.add(Applied { apply, written_at: None, witness: Witness::Lock, author });
            }
        }
    }

    fn note_what_is_not_listed(&mut self, listed: &Versions, since: Time) {
        // Cloud Storage does not say whether it keeps any, so the one version that it has must tell.
        let has_lost_one = match &listed.versions[..] {
            [] => true,
            [only] => only.at > since && self.row.serial > 1,
            _ => false,
        };
        if self.found.place.is_remote() && (listed.is_unversioned || has_lost_one) {
            self.notes.push(note(
                "none are kept, so applies before the first read and between two reads are not seen; turn on versioning",
            ));
        } else if listed.is_cut {
            let limits = format!("{MOST_VERSIONS} versions, {MOST_LOCKS} locks and {} GB of a state", MOST_BYTES >> 30);
            self.notes.push(note(&format!("only the newest are read: those that the backend dates, up to {limits}")));
        }
    }
}

/// Why a version will never be read. None if another try may succeed.
fn lasting_reason(failure: &Failure) -> Option<String> {
    match failure.kind {
        // S3 answers for an archived version as it does for a missing permission.
        _ if failure.has_code("InvalidObjectState") || failure.has_code("BlobArchived") => {
            Some("it is archived".into())
        }
        _ if failure.kind == FailureKind::Gone || failure.has_status(404) => Some("it has been deleted".into()),
        _ if failure.has_code(UNPARSED) => {
            Some(format!("it cannot be read: {}", failure.message.split("; ").next().unwrap_or_default()))
        }
        _ => None,
    }
}
