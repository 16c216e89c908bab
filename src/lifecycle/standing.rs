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
    /// The worst that two reads, `confirm_after` apart, have both shown.
    pub(super) confirmed: Option<Gist>,
    /// Something worse that only one has shown so far, and when.
    pending: Option<(Gist, Time)>,
}

impl Standing {
    pub(super) fn ripe_at(&self, confirm_after: Duration) -> Option<Time> {
        self.pending.as_ref().map(|(_, since)| *since + confirm_after)
    }

    pub(super) fn advance(self, view: &View, finding: &Finding) -> Self {
        let (gist, wait) = (Gist::of(finding), view.settings.confirm_after);
        let hearsay = view.facts.blind
            && matches!(finding.kind, Kind::Unmanaged | Kind::Unexpected)
            && finding.severity < Severity::High;
        let (confirmed, pending) = match self.pending {
            _ if hearsay => return Self { pending: None, ..self },
            _ if wait.is_zero() => (Some(gist.clone().and(self.confirmed)), None),
            Some((seen, since)) if is_read_since(view, finding, since + wait) => {
                let lasting = seen.shared_with(&gist).map(|lasting| lasting.and(self.confirmed.clone()));
                (lasting.or(self.confirmed), None)
            }
            // A time ahead of now means that the clock was set back.
            pending => (self.confirmed, pending.map(|(seen, since)| (seen, since.min(view.now)))),
        };
        let is_worse = confirmed.as_ref().is_none_or(|confirmed| gist.is_worse_than(confirmed));
        Self { confirmed, pending: is_worse.then(|| pending.unwrap_or((gist, view.now))) }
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
    time <= view.now
        && states.all(|state| state.read_at >= time)
        && (finding.kind.is_from_states() || view.facts.live.as_ref().is_some_and(|live| live.read_at >= time))
}
