//! The rules. Each looks at one scope's facts and marks the grants that it explains. No I/O.

mod alias;
mod conflict;
mod deleted_principal;
mod draft;
mod duplicate;
mod facts;
mod fight;
mod flaws;
mod foreseen;
mod missing;
mod module_fanout;
mod oscillation;
mod phrase;
mod removal;
mod revoked;
mod unexpected;
mod unmanaged;
mod unstable_key;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

pub use draft::{Draft, Key};
pub use facts::{Facts, Live, Settings};
pub use flaws::add_flaws;
pub use foreseen::{Foreseen, Sign};
pub use view::{Claimant, View};

use crate::model::{Grant, Kind, Resource, StateName, Time};
use draft::{Mark, Words};

/// What the rules must remember about a scope, because its states no longer show it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    contests: Vec<fight::Contest>,
    /// When a grant's fight ended. Changes up to then count toward no new one.
    settled: Vec<(Grant, Time)>,
    /// Unmanaged grants that were added after the baseline, however long ago.
    appeared: BTreeSet<Grant>,
    /// When someone closed a finding about a grant's past.
    dismissed: Vec<(Grant, Time)>,
}

impl Memory {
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

    /// Until the grant changes again.
    fn is_dismissed(&self, view: &View, grant: &Grant) -> bool {
        self.dismissed
            .iter()
            .any(|(own, at)| own == grant && view.changes(grant).last().is_none_or(|change| change.at <= *at))
    }
}

pub struct Verdict {
    pub drafts: Vec<Draft>,
    pub memory: Memory,
    /// When time alone will change the verdict.
    pub due_at: Option<Time>,
}

pub fn judge(view: &View, earlier: &Memory) -> Verdict {
    let dismissed =
        earlier.dismissed.iter().filter(|(_, at)| *at > view.now - view.settings.horizon()).cloned().collect();
    let mut memory = Memory { dismissed, ..Memory::default() };
    // In the design's order: each grant is explained by the first rule that fits it.
    let rules = [
        fight::marks(view, earlier, &mut memory),
        foreseen::marks(view),
        deleted_principal::marks(view),
        missing::marks(view),
        unexpected::marks(view),
        revoked::marks(view, earlier),
        duplicate::marks(view),
        unmanaged::marks(view, earlier, &mut memory),
        flaws::marks(view),
    ];
    let mut explained = HashSet::new();
    let mut groups: BTreeMap<Key, Vec<Mark>> = BTreeMap::new();
    for mut marks in rules {
        marks.retain(|mark| mark.grant.as_ref().is_none_or(|grant| !explained.contains(grant)));
        for mark in marks {
            explained.extend(mark.grant.iter().chain(&mark.stands_for).cloned());
            groups.entry(mark.key.clone()).or_default().push(mark);
        }
    }
    let due_at = groups.values().flatten().filter_map(|mark| mark.expires).min();
    let mut drafts: Vec<_> = groups.into_iter().map(|(key, marks)| Draft { key, marks }).collect();
    duplicate::drop_those_in_a_fight(&mut drafts);
    Verdict { drafts, memory, due_at }
}

/// One text for each rule feeds `explain`, SARIF and `docs/rules.md`.
pub struct Explanation {
    pub what: &'static str,
    pub why: &'static str,
    pub example: &'static str,
    pub action: &'static str,
}

fn rule(kind: Kind) -> (Explanation, fn(&View, &Draft) -> Words) {
    match kind {
        Kind::Oscillation => (oscillation::EXPLANATION, oscillation::words),
        Kind::Conflict => (conflict::EXPLANATION, conflict::words),
        Kind::DeletedPrincipal => (deleted_principal::EXPLANATION, deleted_principal::words),
        Kind::Missing => (missing::EXPLANATION, missing::words),
        Kind::Unexpected => (unexpected::EXPLANATION, unexpected::words),
        Kind::Revoked => (revoked::EXPLANATION, revoked::words),
        Kind::Duplicate => (duplicate::EXPLANATION, duplicate::words),
        Kind::Unmanaged => (unmanaged::EXPLANATION, unmanaged::words),
        Kind::UnstableKey => (unstable_key::EXPLANATION, unstable_key::words),
        Kind::ModuleFanout => (module_fanout::EXPLANATION, module_fanout::words),
    }
}

pub fn explanation(kind: Kind) -> Explanation {
    rule(kind).0
}
