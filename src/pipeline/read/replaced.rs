//! A state that has been replaced by an empty one, as after `terraform init` on a deleted object.
//!
//! Terraform no longer manages what the old one had, and nothing was destroyed. So its scopes stay watched, and their
//! grants show as unmanaged, until the new state is written again.

use std::collections::BTreeMap;

use crate::model::{Claim, NotChecked, Scope, StateName, digest};
use crate::store::state::StateRow;
use crate::terraform::StateSnapshot;

/// With the same lineage and serial, it may be such a state that is read once more.
pub fn may_be(snapshot: &StateSnapshot, last: &StateRow) -> bool {
    let is_empty = snapshot.claims.is_empty() && snapshot.holdings.is_empty() && snapshot.odd.is_empty();
    let has_lineages = !last.lineage.is_empty() && !snapshot.lineage.is_empty();
    is_empty && has_lineages && (has_a_new_lineage(snapshot, last) || last.serial == snapshot.serial)
}

/// `earlier` is what the last read left. An empty state has holdings there only if it replaced another.
pub fn is(snapshot: &StateSnapshot, last: &StateRow, earlier: &[(Scope, Claim)]) -> bool {
    may_be(snapshot, last) && (has_a_new_lineage(snapshot, last) || earlier.iter().any(|(_, claim)| claim.only_holds))
}

fn has_a_new_lineage(snapshot: &StateSnapshot, last: &StateRow) -> bool {
    last.lineage != digest(&snapshot.lineage)
}

pub fn keep_watching(name: &StateName, snapshot: &mut StateSnapshot, earlier: &[(Scope, Claim)]) {
    let watched = earlier.iter().filter(|(_, claim)| !claim.is_passive());
    let holdings: BTreeMap<_, _> = watched
        .map(|(scope, claim)| (scope.clone(), Claim::holding(claim.address.clone(), claim.home.clone())))
        .collect();
    if !holdings.is_empty() {
        let why = "it was replaced by an empty state of another lineage, so Terraform manages none of its grants any \
                   more. Restore the old one, or import them";
        snapshot.not_checked.push(NotChecked::new(&format!("state {name}"), 1, why));
    }
    snapshot.holdings = holdings;
}
