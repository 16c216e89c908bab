//! What a destination should hear, given what it was last told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Record;
use crate::model::{Finding, Kind, Member, Severity, Status};

/// The parts of a finding whose worsening is news.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gist {
    severity: Severity,
    oscillating: bool,
    members: BTreeSet<Member>,
}

impl Gist {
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    #[serde(rename = "finding.opened")]
    Opened,
    #[serde(rename = "finding.worsened")]
    Worsened,
    #[serde(rename = "finding.resolved")]
    Resolved,
}

/// `wanted` says whether the destination's route takes the finding. Whoever heard of one hears of its end.
pub fn news(record: &Record, told: Option<&Gist>, wanted: bool) -> Option<Event> {
    match told {
        _ if record.finding.status != Status::Open => told.map(|_| Event::Resolved),
        _ if !wanted || !record.standing.is_confirmed() => None,
        None => Some(Event::Opened),
        Some(told) => Gist::of(&record.finding).is_worse_than(told).then_some(Event::Worsened),
    }
}
