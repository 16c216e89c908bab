//! Whether a finding has stood long enough to be told.
//!
//! An apply writes the cloud before its state, and that gap is no drift.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Gist;
use crate::detect::View;
use crate::model::{Finding, Kind, Severity, StateName, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The worst that the finding has been shown to be.
    confirmed: Option<Gist>,
    /// Since when it has been worse than that.
    worse_since: Option<Time>,
}

impl Standing {
    pub fn is_confirmed(&self) -> bool {
        self.confirmed.is_some() && self.worse_since.is_none()
    }

    pub(super) fn ripe_at(&self, confirm_after: Duration) -> Option<Time> {
        self.worse_since.map(|since| since + confirm_after)
    }

    pub(super) fn advance(self, view: &View, finding: &Finding) -> Self {
        let gist = Gist::of(finding);
        let hearsay = view.facts.blind
            && matches!(finding.kind, Kind::Unmanaged | Kind::Unexpected)
            && finding.severity < Severity::High;
        if hearsay || self.confirmed.as_ref().is_some_and(|confirmed| !gist.is_worse_than(confirmed)) {
            return Self { worse_since: None, ..self };
        }
        let (since, wait) = (self.worse_since.unwrap_or(view.now), view.settings.confirm_after);
        if wait.is_zero() || is_read_since(view, finding, since + wait) {
            Self { confirmed: Some(gist.and(self.confirmed)), worse_since: None }
        } else {
            Self { worse_since: Some(since), ..self }
        }
    }
}

fn is_read_since(view: &View, finding: &Finding, time: Time) -> bool {
    // A failing state holds back only the findings that it takes part in.
    let takes_part = |name: &StateName| finding.resources.iter().any(|resource| resource.resource.state == *name);
    let mut states = view
        .facts
        .states
        .iter()
        .filter(|state| takes_part(&state.name) || (!state.failing && !state.claims().is_empty()));
    let from_states_alone = matches!(finding.kind, Kind::Conflict | Kind::Duplicate);
    time <= view.now
        && states.all(|state| state.read_at >= time)
        && (from_states_alone || view.facts.live.as_ref().is_some_and(|live| live.read_at >= time))
}
