//! Which earlier finding a draft continues.

use std::collections::{BTreeMap, BTreeSet};

use super::Tracked;
use crate::detect::{Draft, Key, View};
use crate::model::FindingId;

/// For each draft, its id and the finding that had it; and the fights that were joined into another.
pub fn assign<'a>(
    view: &View,
    drafts: &[Draft],
    open: &'a [Tracked],
) -> (Vec<(FindingId, Option<&'a Tracked>)>, BTreeSet<FindingId>) {
    // Two findings have one key when a project's number has just been joined to its id.
    let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
    open.iter().for_each(|record| by_key.entry(&record.key).or_default().push(record));
    let keys: BTreeSet<_> = drafts.iter().map(|draft| &draft.key).collect();
    let mut in_use: BTreeSet<_> = open.iter().map(|record| record.finding.id.clone()).collect();
    // Fights whose territory has widened or narrowed.
    let mut moved: Vec<_> = open.iter().filter(|record| record.finding.fight && !keys.contains(&record.key)).collect();
    let mut merged = BTreeSet::new();
    let mut matches = Vec::new();
    for draft in drafts {
        let mut earlier = by_key.remove(&draft.key).unwrap_or_default();
        if let Key::Fight(_) = draft.key {
            let grants = draft.grants();
            earlier
                .extend(moved.extract_if(.., |fight| fight.finding.grants.iter().any(|g| grants.contains(&g.grant))));
        }
        earlier.sort_by_key(|record| (record.finding.first_seen, &record.finding.id));
        merged.extend(earlier.iter().skip(1).map(|record| record.finding.id.clone()));
        matches.push(match earlier.first() {
            Some(oldest) => (oldest.finding.id.clone(), Some(*oldest)),
            None => (new_id(view, &draft.key, &mut in_use), None),
        });
    }
    (matches, merged)
}

/// The key's own id, unless a fight that has moved on to another key still carries it.
fn new_id(view: &View, key: &Key, in_use: &mut BTreeSet<FindingId>) -> FindingId {
    (0..).map(|taken| key.id(&view.facts.scope, taken)).find(|id| in_use.insert(id.clone())).unwrap_or_default()
}
