//! What a destination should hear, given what it was last told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Tracked;
use crate::model::{Finding, Kind, Member, Severity, Status};

/// The parts of a finding whose worsening is news.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harm {
    severity: Severity,
    oscillating: bool,
    members: BTreeSet<Member>,
}

impl Harm {
    pub fn of(finding: &Finding) -> Self {
        Self {
            severity: finding.severity,
            oscillating: finding.kind == Kind::Oscillation,
            members: finding.grants.iter().map(|grant| grant.grant.member.clone()).collect(),
        }
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.severity > other.severity
            || (self.oscillating && !other.oscillating)
            || !self.members.is_subset(&other.members)
    }

    /// As much of it as the other shows too.
    fn within(&self, other: &Self) -> Self {
        Self {
            severity: self.severity.min(other.severity),
            oscillating: self.oscillating && other.oscillating,
            members: self.members.intersection(&other.members).cloned().collect(),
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
            self.members.extend(other.members);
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

/// What to tell a destination, and what it has then heard. `wanted` says whether its route takes the finding.
pub fn news(record: &Tracked, told: Option<&Harm>, wanted: bool) -> (Option<Event>, Option<Harm>) {
    if record.finding.status != Status::Open {
        // Whoever heard of a finding hears of its end.
        return (told.map(|_| Event::Resolved), None);
    }
    let Some(confirmed) = &record.standing.confirmed else { return (None, told.cloned()) };
    // A message shows the finding as it is now, confirmed or not, so none of that will be news again.
    let shown = Harm::of(&record.finding).and(Some(confirmed.clone()));
    match told {
        // The route may want it only for a severity that is not confirmed yet.
        None if wanted && confirmed.severity >= record.finding.severity => (Some(Event::Opened), Some(shown)),
        Some(told) if wanted && confirmed.is_worse_than(told) => (Some(Event::Worsened), Some(shown)),
        // What went before it was confirmed was only an apply's gap. If it comes back and lasts, it is news.
        told => (None, told.map(|told| told.within(&shown))),
    }
}
