//! Judges one scope's facts. No I/O, and the time is an argument.
//!
//! Each rule *marks* the grants that it explains, and a grant is explained by the first rule that fits it. Marks with one
//! key become one *draft*, which `lifecycle` turns into a finding. A mark that rests on something unreadable is not
//! `sure`, and opens nothing.

pub mod advice;
mod brief;
mod documents;
mod draft;
mod edits;
mod evidence;
mod facts;
mod fight;
mod finding;
mod flaws;
mod foreseen;
mod memory;
mod new_roles;
pub mod phrase;
mod rules;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::{BTreeMap, HashSet};

use draft::Mark;
pub use draft::{Draft, Key};
pub use evidence::holders::Holders;
pub use evidence::view::{Claimant, View};
pub use facts::{Facts, Foreseen, Live, Settings, Sign};
pub use flaws::find_flaws;
pub use memory::Memory;
pub use rules::explanation;
use rules::{deleted_principal, duplicate, missing, revoked, unexpected, unmanaged};

use crate::model::{Grant, NotChecked, Time};

/// Raise this when the same facts would give other findings or other words, so that every scope is judged again.
pub const RULES_VERSION: u32 = 12;

pub struct Verdict {
    pub drafts: Vec<Draft>,
    pub memory: Memory,
    pub not_checked: Vec<NotChecked>,
    /// When time alone will change the verdict.
    pub due_at: Option<Time>,
}

pub fn judge(view: &View, earlier: &Memory) -> Verdict {
    let mut memory = earlier.still_dismissed(view);
    if view.live().is_some_and(|live| live.policy.is_ignored) {
        return Verdict { drafts: Vec::new(), memory, not_checked: Vec::new(), due_at: None };
    }
    // In the design's order: each grant is explained by the first rule that fits it.
    let rules = [
        fight::marks(view, earlier, &mut memory),
        foreseen::marks(view),
        deleted_principal::marks(view),
        missing::marks(view, earlier),
        unexpected::marks(view, earlier, &mut memory),
        revoked::marks(view, earlier),
        duplicate::marks(view),
        unmanaged::marks(view, earlier, &mut memory),
        brief::marks(view, earlier, &mut memory),
        flaws::marks(view),
    ];
    let (mut explained, is_by_holder) = (HashSet::new(), view.cloud.is_by_holder(&view.facts.scope));
    let mut all = Vec::new();
    for mut marks in rules {
        // An earlier visit stands beside the finding of a stranger who is back.
        let is_beside =
            |mark: &Mark, grant: &Grant| matches!(mark.key, Key::Brief(_)) && view.present(grant) == Some(true);
        marks.retain(|mark| {
            mark.grant.as_ref().is_none_or(|grant| !explained.contains(grant) || is_beside(mark, grant))
        });
        for mark in marks {
            let mark = if is_by_holder { mark.by_holder() } else { mark };
            explained.extend(mark.grant.iter().chain(&mark.stands_for).cloned());
            all.push(mark);
        }
    }
    let mut all = edits::joined(view, all, earlier, &mut memory);
    new_roles::join(view, &mut all, earlier, &mut memory);
    tools::mark(view, &mut all, earlier, &mut memory);
    let mut groups: BTreeMap<Key, Vec<Mark>> = BTreeMap::new();
    all.into_iter().for_each(|mark| groups.entry(mark.key.clone()).or_default().push(mark));
    let due_at = groups.values().flatten().filter_map(|mark| mark.expires).min();
    let mut drafts: Vec<_> = groups.into_iter().map(|(key, marks)| Draft { key, marks }).collect();
    duplicate::drop_those_in_a_fight(&mut drafts);
    let mut not_checked = doubts_about_claims(view);
    not_checked
        .extend((!view.facts.names.other_agents.is_empty()).then(|| evidence::stranger::untold_agents(view)).flatten());
    Verdict { drafts, memory, not_checked, due_at }
}

/// What the claims leave open, whatever is live.
pub fn doubts_about_claims(view: &View) -> Vec<NotChecked> {
    [evidence::lists::undecided_lists(view), evidence::documents::respelled(view)].concat()
}
