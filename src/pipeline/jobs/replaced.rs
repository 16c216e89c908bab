//! A state that has been replaced by an empty one, as after `terraform init` on a deleted object.
//!
//! Terraform no longer manages what the old one had, and nothing was destroyed. So its scopes stay watched, and their
//! grants show as unmanaged, for as long as the new state stays empty.

use std::collections::BTreeMap;

use crate::model::{Address, Claim, NotChecked, Scope, Site, StateName, digest};
use crate::store::state::StateRow;
use crate::terraform::StateSnapshot;

/// The address of the claims that keep those scopes watched. No state can have it.
const MARK: &str = "(replaced state)";

pub fn may_be(snapshot: &StateSnapshot, last: &StateRow) -> bool {
    let is_empty = snapshot.claims.is_empty() && snapshot.holdings.is_empty() && snapshot.odd.is_empty();
    is_empty && !last.lineage.is_empty() && !snapshot.lineage.is_empty()
}

/// `earlier` is what the last read left.
pub fn is(snapshot: &StateSnapshot, last: &StateRow, earlier: &[(Scope, Claim)]) -> bool {
    let was_replaced = earlier.iter().any(|(_, claim)| claim.address.as_str() == MARK);
    may_be(snapshot, last) && (was_replaced || last.lineage != digest(&snapshot.lineage))
}

pub fn keep_watching(name: &StateName, snapshot: &mut StateSnapshot, earlier: &[(Scope, Claim)]) {
    let watched = earlier.iter().filter(|(_, claim)| !claim.is_passive());
    let holdings: BTreeMap<_, _> =
        watched.map(|(scope, claim)| (scope.clone(), Claim::holding(Address::new(MARK), Site::of([claim])))).collect();
    if !holdings.is_empty() {
        let why = "it was replaced by an empty state of another lineage, so Terraform manages none of its grants any \
                   more. Restore the old one, or import them";
        snapshot.not_checked.push(NotChecked::new(&format!("state {name}"), 1, why));
    }
    snapshot.holdings = holdings;
}
