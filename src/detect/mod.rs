//! The rules. Each looks at one scope's facts and marks the grants that it explains. No I/O.

mod conflict;
mod deleted_principal;
mod draft;
mod duplicate;
mod facts;
mod fight;
mod flaws;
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
pub use view::View;

use crate::model::{Grant, Kind, Time};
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
}

pub struct Verdict {
    pub drafts: Vec<Draft>,
    pub memory: Memory,
    /// When time alone will change the verdict.
    pub due_at: Option<Time>,
}

pub fn judge(view: &View, earlier: &Memory) -> Verdict {
    let mut memory = Memory::default();
    // In the design's order: each grant is explained by the first rule that fits it.
    let rules = [
        fight::marks(view, earlier, &mut memory),
        deleted_principal::marks(view),
        missing::marks(view),
        unexpected::marks(view),
        revoked::marks(view),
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

fn words(view: &View, draft: &Draft) -> Words {
    match draft.kind() {
        Kind::Oscillation => oscillation::words(view, draft),
        Kind::Conflict => conflict::words(view, draft),
        Kind::DeletedPrincipal => deleted_principal::words(view, draft),
        Kind::Missing => missing::words(view, draft),
        Kind::Unexpected => unexpected::words(view, draft),
        Kind::Revoked => revoked::words(view, draft),
        Kind::Duplicate => duplicate::words(view, draft),
        Kind::Unmanaged => unmanaged::words(view, draft),
        Kind::UnstableKey => unstable_key::words(view, draft),
        Kind::ModuleFanout => module_fanout::words(view, draft),
    }
}
