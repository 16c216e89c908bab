//! All that is kept of one scope, and where that falls short of what was asked.

use std::collections::BTreeSet;

use super::{Period, Question};
use crate::cloud::cloud_of;
use crate::history::{End, Span, Stretch, Turn, spans, with_admissions};
use crate::model::{Action, Change, Cloud, Documents, Grant, Names, Policy, Scope, Time};
use crate::store::scope::ScopeRow;
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, change, log_entry, scope, snapshot};

pub struct Past {
    row: ScopeRow,
    documents: &'static dyn Documents,
    /// This and the changes have the documents' admissions too.
    pub policy: Policy,
    changes: Vec<Change>,
    pub first_read: Time,
    pub last_read: Time,
    known_from: Time,
    /// The reads before and after each time in which it was not watched.
    pauses: Vec<(Time, Time)>,
    /// What changed in those times. The rules do not see these, so they are not stored.
    pub unwatched: Vec<Change>,
}

impl Past {
    /// None if it has never been read.
    pub async fn load(db: &mut Db, scope: &Scope) -> Result<Option<Self>> {
        let Some(row) = scope::get(db, scope).await? else { return Ok(None) };
        Self::of(db, scope, row).await
    }

    pub async fn of(db: &mut Db, scope: &Scope, mut row: ScopeRow) -> Result<Option<Self>> {
        let starts = snapshot::starts(db, scope).await?;
        let last = match &mut row.live {
            Some(live) => Some((live.read_at, std::mem::take(&mut live.policy))),
            None => snapshot::last(db, scope).await?.map(|(at, policy)| (at.max(row.last_read.unwrap_or(at)), policy)),
        };
        let Some((&first_read, (last_read, policy))) = starts.first().zip(last) else { return Ok(None) };
        let changes = if row.has_history { change::since(db, scope, Time::default()).await? } else { Vec::new() };
        let mut known_from = first_read;
        if let Some(logged) =
            row.log_since.into_iter().chain(changes.first().map(|first| first.at)).min().filter(|at| *at < first_read)
        {
            let vague = if row.has_history { log_entry::vague_until(db, scope, first_read).await? } else { None };
            known_from = vague.map_or(logged, |vague| vague.max(logged));
        }
        known_from = known_from.max(setting::time(db, Setting::KeptSince).await?.unwrap_or_default().min(last_read));
        let mut past = Self {
            row,
            documents: cloud_of(scope).documents(),
            policy,
            changes,
            first_read,
            last_read,
            known_from,
            pauses: Vec::new(),
            unwatched: Vec::new(),
        };
        for start in &starts[1..] {
            past.add_pause(db, scope, *start).await?;
        }
        past.add_admissions();
        Ok(Some(past))
    }

    fn add_admissions(&mut self) {
        let held = Vec::from_iter(self.policy.grants.iter().flat_map(|grant| self.documents.admissions(grant)));
        let changes = with_admissions(&self.changes, self.documents).into_iter().map(|(change, _)| change);
        let changes = Vec::from_iter(changes.filter(|change| change.grant.part_of().is_some()));
        self.policy.grants.extend(held);
        if !changes.is_empty() {
            self.changes.extend(changes);
            self.changes.sort_by_key(|change| change.at);
        }
    }

    /// A read after a time unwatched is a new baseline. What differs from the read before it changed in between.
    async fn add_pause(&mut self, db: &mut Db, scope: &Scope, end: Time) -> Result<()> {
        let before = snapshot::at(db, scope, Time::from_micros(end.micros() - 1)).await?;
        let Some(((start, before), (_, after))) = before.zip(snapshot::at(db, scope, end).await?) else {
            return Ok(());
        };
        let within = self.changes.iter().filter(|change| start < change.at && change.at <= end);
        let logged: BTreeSet<_> = within.map(|change| change.grant.clone()).collect();
        for (action, grant) in after.since(&before).each().filter(|(_, grant)| !logged.contains(grant)) {
            let between = Some((start, end));
            let change = Change { grant: grant.clone(), action, at: end, between, actor: None, writer: None };
            self.unwatched.push(change.clone());
            self.changes.push(change);
        }
        self.changes.sort_by_key(|change| change.at);
        self.pauses.push((start, end));
        Ok(())
    }

    fn is_gone(&self) -> bool {
        self.row.live.as_ref().is_some_and(|live| live.gone)
    }

    /// A scope that nothing names is still read if its subscription is.
    pub fn is_stale(&self) -> bool {
        self.row.failing || self.row.live.is_none()
    }

    pub fn spans(&self) -> Vec<Span<'_>> {
        let mut spans = spans(&self.policy.grants, self.last_read, &self.changes, self.known_from);
        for span in spans.iter_mut().filter(|_| self.is_gone()) {
            span.to.get_or_insert(self.last_read);
        }
        spans
    }

    pub fn only_explains(&self) -> bool {
        self.row.explains && !self.row.watched
    }

    /// How long the last read's grants count as known.
    pub fn known_until(&self, question: &Question) -> Time {
        if self.is_stale() { self.last_read } else { self.last_read + question.trusts_a_read_for() }
    }

    pub fn stretch(&self, span: &Span, question: &Question, names: &Names, cloud: &dyn Cloud) -> Stretch {
        let end =
            |change: &Change| End { turn: Turn::Grant, occasion: change.occasion(names, cloud), lost: Vec::new() };
        span.stretch(self.last_read, self.known_until(question), end)
    }

    /// The add that followed a removal. It does not count if nothing came after it, and the last read still lacks the grant.
    pub fn comeback(&self, grant: &Grant, removed_at: Time) -> Option<&Change> {
        // What a document allowed may come back in another version.
        let gives_it = |other: &Grant| {
            other == grant
                || (other.slot().is_some()
                    && other.slot() == grant.slot()
                    && !self.documents.allows_more(grant, Some(other)))
        };
        let later = self.changes.iter().filter(|change| change.at >= removed_at && gives_it(&change.grant));
        let mut from_the_add = later.skip_while(|change| change.action == Action::Removed);
        let add = from_the_add.next()?;
        (from_the_add.next().is_some() || add.at > self.last_read || self.policy.grants.contains(&add.grant))
            .then_some(add)
    }

    /// That a scope was deleted or not watched matters only if it was asked for, or has ever had such a grant.
    pub fn doubts(&self, period: Period, is_of_interest: bool) -> Vec<String> {
        let Self { first_read, last_read, known_from, .. } = self;
        let (asked, mut doubts) = (period.earliest_asked(), Vec::new());
        if asked < *known_from {
            doubts.push(format!("nothing is known of it before {known_from}"));
        }
        if asked < *first_read && known_from < first_read && *known_from <= period.until {
            doubts.push(format!("it was first read at {first_read}; the time before is worked out from the audit log"));
        }
        let is_read = self.row.watched || self.row.explains;
        let is_unreadable = self.row.failing && is_read;
        if !is_of_interest && !is_unreadable {
            return doubts;
        }
        let pauses = self.pauses.iter().filter(|(start, end)| *start < period.until && period.start() < *end);
        doubts.extend(
            pauses.map(|(start, end)| format!("it was not watched for some of the time between {start} and {end}")),
        );
        if self.is_gone() {
            doubts.push(format!("it was deleted some time before {last_read}, and its grants with it"));
        } else if self.is_stale() && *last_read < period.until {
            let why = if is_read { "it cannot be read" } else { "it is no longer watched" };
            doubts.push(format!("{why}; its grants are those read at {last_read}"));
        }
        doubts
    }
}
