//! Whether a finding has stood long enough to be told.
//!
//! An apply writes the cloud before its state, and that gap is no drift. So what one read shows is only *pending*. It is
//! *confirmed* when a second read, `confirm_after` later, shows it too. A finding that gets worse goes through the same
//! two steps for what is new in it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Harm;
use crate::detect::View;
use crate::model::{Finding, FindingGrant, Kind, Severity, StateName, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The worst that two reads, `confirm_after` apart, have both shown.
    pub(super) confirmed: Option<Harm>,
    /// Something worse that only one has shown so far, and when.
    pending: Option<(Harm, Time)>,
}

impl Standing {
    pub(super) fn ripe_at(&self, confirm_after: Duration) -> Option<Time> {
        self.pending.as_ref().map(|(_, since)| *since + confirm_after)
    }

    pub(super) fn advance(mut self, view: &View, finding: &Finding) -> Self {
        let harm = Harm::of(finding);
        self.confirmed = self.confirmed.map(|confirmed| confirmed.upgraded(&harm));
        let (confirmed, pending) = match self.look(view, finding) {
            Look::Blind => return Self { pending: None, ..self },
            Look::Enough => (Some(harm.clone().and(self.confirmed)), None),
            Look::Second(first) => {
                let lasting = first.shared_with(&harm).map(|lasting| lasting.and(self.confirmed.clone()));
                (lasting.or(self.confirmed), None)
            }
            // A time ahead of now means that the clock was set back.
            Look::TooSoon => (self.confirmed, self.pending.map(|(seen, since)| (seen, since.min(view.now)))),
        };
        let is_worse = confirmed.as_ref().is_none_or(|confirmed| harm.is_worse_than(confirmed));
        Self { confirmed, pending: is_worse.then(|| pending.unwrap_or((harm, view.now))) }
    }

    fn look(&self, view: &View, finding: &Finding) -> Look {
        let wait = view.settings.confirm_after;
        let is_undeclared = matches!(finding.kind, Kind::Unmanaged | Kind::Unexpected);
        let may_be_just_in_time = |shown: &FindingGrant| view.undecided_until(&shown.grant).is_some();
        match &self.pending {
            _ if view.facts.blind && is_undeclared && finding.severity < Severity::High => Look::Blind,
            _ if is_undeclared && finding.grants.iter().any(may_be_just_in_time) => Look::TooSoon,
            _ if wait.is_zero() => Look::Enough,
            Some((first, since)) if is_read_since(view, finding, *since + wait) => Look::Second(first.clone()),
            _ => Look::TooSoon,
        }
    }
}

/// What this verdict is worth as a confirmation.
enum Look {
    /// A state that has never been read may declare the grants, so nothing is even pending.
    Blind,
    /// `confirm_after` is zero.
    Enough,
    /// Every source has been read again since the first look, which showed this.
    Second(Harm),
    /// It is the first look, or comes too soon after that, or before the cloud has listed its just-in-time grants.
    TooSoon,
}

fn is_read_since(view: &View, finding: &Finding, time: Time) -> bool {
    // A failing state holds back only the findings that it takes part in.
    let takes_part = |name: &StateName| finding.resources.iter().any(|resource| resource.resource.state == *name);
    let mut states = view
        .facts
        .states
        .iter()
        .filter(|state| takes_part(&state.name) || (!state.failing && !state.claims().is_empty()));
    time <= view.now
        && states.all(|state| state.read_at >= time)
        && (finding.kind.is_from_states() || view.facts.live.as_ref().is_some_and(|live| live.read_at >= time))
}
