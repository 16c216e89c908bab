//! Google takes any alias of a user or a group, and lists the grant under the primary address. Terraform then sees its
//! own member missing and a stranger in its place, on every plan.

use super::{Claimant, Draft, View, phrase};
use crate::model::Grant;

pub fn advice_for_missing(view: &View, draft: &Draft) -> Option<String> {
    advice(draft.grants().into_iter().flat_map(|declared| pairs(view, declared)))
}

pub fn advice_for_unexpected(view: &View, draft: &Draft) -> Option<String> {
    let live = draft.grants();
    let same_role = view.declarers.keys().filter(|declared| live.iter().any(|other| other.role == declared.role));
    advice(same_role.flat_map(|declared| pairs(view, declared)).filter(|(_, other)| live.contains(other)))
}

/// The live grants that a declared one may have turned into: its state was applied again, and it has never been seen.
fn pairs<'a>(view: &'a View, declared: &'a Grant) -> Vec<(&'a Grant, &'a Grant)> {
    let Some(r#type) = declared.member.mail_type() else { return Vec::new() };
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
        (&other.role, &other.condition, other.member.mail_type()) == (&declared.role, &declared.condition, Some(r#type))
    };
    view.live_grants().filter(is_like).filter(|other| !view.is_declared(other)).map(|other| (declared, other)).collect()
}

fn advice<'a>(pairs: impl Iterator<Item = (&'a Grant, &'a Grant)>) -> Option<String> {
    let (declared, live): (Vec<_>, Vec<_>) =
        pairs.map(|(declared, live)| (declared.member.short(), live.member.short())).unzip();
    (!declared.is_empty()).then(|| {
        format!(
            "An apply has not changed this. {} may be an alias of {}, as Google lists a grant under the primary address: if \
             so, write that address in the code. If not, apply again and see what removes the grant.",
            phrase::list(declared, "members"),
            phrase::list(live, "members"),
        )
    })
}
