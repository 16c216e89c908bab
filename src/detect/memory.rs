//! What the rules must remember about a scope, because its states no longer show it. Its JSON is stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::View;
use super::evidence::origin::Origin;
use super::evidence::sides::Sides;
use crate::model::{Action, Grant, Kind, Resource, StateName, Time, Tool};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub(super) contests: Vec<Contest>,
    /// When a grant's fight ended. Changes up to then count toward no new one.
    pub(super) settled: Vec<(Grant, Time)>,
    /// Unmanaged grants that were added after the baseline, however long ago.
    pub(super) appeared: BTreeSet<Grant>,
    /// Each grant that went before its finding was confirmed, with when that was seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) untold: Vec<(Grant, Time)>,
    /// The grants of the open findings about strangers that are not confirmed yet. The findings keep that, so it is not stored.
    #[serde(skip)]
    pub unconfirmed: BTreeSet<Grant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) origins: Vec<Origin>,
    /// The document that each new role was made with, and the grants that came together with that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) new_roles: Vec<(Grant, Vec<Grant>)>,
    /// The unmanaged grants that the log has shown to be a tool's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) made_by: Vec<(Grant, Tool)>,
    /// When someone closed a finding about a grant's past.
    dismissed: Vec<(Grant, Time)>,
}

/// An open fight over one grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Contest {
    pub grant: Grant,
    pub kind: Kind,
    pub sides: Sides,
    pub since: Time,
    /// When the states stopped showing the conflict.
    pub hidden_since: Option<Time>,
    /// For a `perpetual_replace`: the digest of its source when it was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

impl Memory {
    /// What a new verdict starts from: only the dismissals of changes that the rules still look at.
    pub(super) fn still_dismissed(&self, view: &View) -> Self {
        let recent = self.dismissed.iter().filter(|(_, at)| *at > view.now - view.settings.horizon());
        Self { dismissed: recent.cloned().collect(), ..Self::default() }
    }

    pub fn dismiss<'a>(&mut self, grants: impl Iterator<Item = &'a Grant>, now: Time) {
        self.dismissed.extend(grants.map(|grant| (grant.clone(), now)));
    }

    pub fn rename_state(&mut self, old: &StateName, new: &StateName) {
        let resources = self.contests.iter_mut().flat_map(|contest| &mut contest.sides.resources);
        resources.for_each(|(resource, _)| resource.rename_state(old, new));
    }

    /// Takes out the fights in which such a resource has a part, and gives them.
    pub fn take_fights_of(&mut self, is_it: impl Fn(&Resource) -> bool) -> Self {
        let taken =
            self.contests.extract_if(.., |contest| contest.sides.resources.iter().any(|(resource, _)| is_it(resource)));
        Self { contests: taken.collect(), ..Self::default() }
    }

    pub fn add_fights_of(&mut self, other: Self) {
        self.contests.extend(other.contests);
    }

    pub(super) fn dismissed_at(&self, grant: &Grant) -> Option<Time> {
        self.dismissed.iter().filter(|(dismissed, _)| dismissed == grant).map(|(_, at)| *at).max()
    }

    /// Whether all that has happened since a dismissal is one step, which restored the grant or took a stranger out.
    pub(super) fn is_only_repaired(&self, view: &View, grant: &Grant) -> bool {
        let Some(at) = self.dismissed_at(grant) else { return false };
        let changes = view.changes(grant);
        match &changes[changes.partition_point(|change| change.at <= at)..] {
            [only] => only.action == Action::Added || (!view.is_declared(grant) && !view.removers(grant).is_empty()),
            _ => false,
        }
    }

    /// Until the grant changes again.
    pub(super) fn is_dismissed(&self, view: &View, grant: &Grant) -> bool {
        self.dismissed.iter().any(|(dismissed, at)| {
            dismissed == grant && view.changes(grant).last().is_none_or(|change| change.at <= *at)
        })
    }
}
