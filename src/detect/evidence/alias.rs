//! A cloud may take any alias of a user or a group, and list the grant under the primary address. Terraform then sees its
//! own member missing and a stranger in its place, on every plan.

use super::view::{Claimant, View};
use crate::model::Grant;

/// The live grants that a declared one may have turned into: its state was applied again, and it has never been seen.
pub fn suspects<'a>(view: &'a View, declared: &'a Grant) -> Vec<(&'a Grant, &'a Grant)> {
    let Some(r#type) = view.traits(declared).alias_type else { return Vec::new() };
    let was_applied_again = |declarer: &Claimant| {
        let mut editions = declarer.state.editions.iter();
        let first = editions.find(|edition| edition.claims.iter().any(|claim| claim.declares(declared)));
        first.is_some_and(|edition| edition.apply.at < declarer.state.written_at)
    };
    let was_never_seen = view.present(declared) == Some(false) && view.changes(declared).is_empty();
    if !was_never_seen || !view.declarers(declared).iter().any(was_applied_again) {
        return Vec::new();
    }
    let is_like = |other: &&Grant| {
        (&other.role, &other.condition, view.traits(other).alias_type)
            == (&declared.role, &declared.condition, Some(r#type))
    };
    view.live_grants().filter(is_like).filter(|other| !view.is_declared(other)).map(|other| (declared, other)).collect()
}
