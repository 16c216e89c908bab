//! What a destination should hear, given what it was last told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Tracked;
use crate::model::{Cause, Finding, FindingGrant, Kind, Member, Severity, Status, Time};

/// The parts of a finding whose worsening is news.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harm {
    severity: Severity,
    oscillating: bool,
    members: BTreeSet<Member>,
    /// In a fight, those who have been without their grant. None if an earlier release stored this.
    #[serde(default)]
    locked_out: Option<BTreeSet<Member>>,
    /// For a `brief` grant, when its last visit ended. Each visit is news.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    visit: Option<Time>,
    /// In a fight, the removal that has someone locked out. Only some destinations want to hear of each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lock_out: Option<Time>,
}

impl Harm {
    pub fn of(finding: &Finding) -> Self {
        let oscillating = finding.kind == Kind::Oscillation;
        // An oscillation says that its members keep losing access, so their next loss is not their first.
        let has_lost = |shown: &&FindingGrant| shown.is_lost() || (oscillating && shown.removes > 0);
        let locked_out = finding.grants.iter().filter(|_| finding.fight).filter(has_lost);
        Self {
            severity: finding.severity,
            oscillating,
            locked_out: Some(locked_out.map(|shown| shown.grant.member.clone()).collect()),
            visit: finding
                .last_removal
                .as_ref()
                .filter(|_| finding.cause == Some(Cause::Brief))
                .map(|removal| removal.at),
            lock_out: finding
                .last_removal
                .as_ref()
                .filter(|_| finding.fight && finding.locked_out().next().is_some())
                .map(|removal| removal.at),
            members: finding.grants.iter().map(|grant| grant.grant.member.clone()).collect(),
        }
    }

    /// What an earlier release stored counts as having had today's lock-outs, so that an upgrade is no news.
    pub fn upgraded(self, today: &Self) -> Self {
        Self {
            locked_out: self.locked_out.or_else(|| today.locked_out.clone()),
            visit: self.visit.or(today.visit),
            ..self
        }
    }

    pub(super) fn is_high_for(&self, member: &Member) -> bool {
        self.severity == Severity::High && self.members.contains(member)
    }

    fn locked_out(&self) -> &BTreeSet<Member> {
        static NOBODY: BTreeSet<Member> = BTreeSet::new();
        self.locked_out.as_ref().unwrap_or(&NOBODY)
    }

    /// Those whom the other does not have.
    pub fn members_beyond(&self, other: &Self) -> Vec<Member> {
        self.members.difference(&other.members).cloned().collect()
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.lock_out > other.lock_out || self.is_wider_than(other)
    }

    /// Worse in some other way than by one more lock-out of the same members.
    fn is_wider_than(&self, other: &Self) -> bool {
        self.severity > other.severity
            || (self.oscillating && !other.oscillating)
            || self.visit > other.visit
            || !self.members.is_subset(&other.members)
            || !self.locked_out().is_subset(other.locked_out())
    }

    /// As much of it as the other shows too.
    fn within(&self, other: &Self) -> Self {
        Self {
            severity: self.severity.min(other.severity),
            oscillating: self.oscillating && other.oscillating,
            members: &self.members & &other.members,
            visit: self.visit.min(other.visit),
            lock_out: self.lock_out.min(other.lock_out),
            locked_out: Some(self.locked_out() & other.locked_out()),
        }
    }

    /// What a later look shows too; None if they are about different members.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        Some(self.within(other)).filter(|shared| !shared.members.is_empty() || self.members.is_empty())
    }

    /// The worst of both, so that a finding that comes and goes in part is news only once.
    pub fn and(mut self, other: Option<Self>) -> Self {
        if let Some(other) = other {
            self.severity = self.severity.max(other.severity);
            self.oscillating |= other.oscillating;
            self.visit = self.visit.max(other.visit);
            self.lock_out = self.lock_out.max(other.lock_out);
            self.members.extend(other.members);
            self.locked_out.get_or_insert_default().extend(other.locked_out.into_iter().flatten());
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Opened,
    Worsened,
    Resolved,
}

/// What a destination wants to hear of one finding.
#[derive(Clone, Copy, PartialEq)]
pub enum Interest {
    Nothing,
    News,
    EveryLockOut,
}

/// What to tell a destination, and what it has then heard.
pub fn news(record: &Tracked, told: Option<&Harm>, interest: Interest) -> (Option<Event>, Option<Harm>) {
    if record.finding.status != Status::Open {
        // Whoever heard of a finding hears of its end.
        return (told.map(|_| Event::Resolved), None);
    }
    let Some(confirmed) = &record.standing.confirmed else { return (None, told.cloned()) };
    // A message shows the finding as it is now, confirmed or not, so none of that will be news again.
    let shown = Harm::of(&record.finding).and(Some(confirmed.clone()));
    let (wanted, is_locked_out) = (interest != Interest::Nothing, record.finding.locked_out().next().is_some());
    let is_news = |told: &Harm| match interest {
        Interest::EveryLockOut if is_locked_out => confirmed.is_worse_than(told),
        _ => confirmed.is_wider_than(told),
    };
    match told.map(|told| told.clone().upgraded(&shown)) {
        // The route may want it only for a severity that is not confirmed yet.
        None if wanted && confirmed.severity >= record.finding.severity => (Some(Event::Opened), Some(shown)),
        Some(told) if wanted && is_news(&told) => (Some(Event::Worsened), Some(shown)),
        // What went before it was confirmed was only an apply's gap. If it comes back and lasts, it is news.
        told => (None, told.map(|told| told.within(&shown))),
    }
}
