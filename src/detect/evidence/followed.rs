//! A state that has followed a change by hand, where no code shows whether it was a refresh or an apply of new code.
//!
//! Nothing proves that the change is wanted now, so its finding stays until someone resolves it or `resolve_after` passes.

use std::collections::BTreeMap;

use super::view::{Claimant, View};
use crate::history::{Edition, StateHistory};
use crate::model::{Action, Apply, Claim, Grant, LONGEST_APPLY, OnRefresh, Time};

pub const CAVEAT: &str = "The state has followed this change. A refresh does that too, and nothing shows that the code did, as \
                          it has no `source` or is not known here. If the code has the change, resolve this finding.";

/// By each such grant: the claim that took it in or let it go, and when that stops being a finding.
pub type Followed<'a> = BTreeMap<&'a Grant, (Claimant<'a>, Time)>;

/// With `Action::Added`, the live grants that only an owner's state has taken in. Otherwise, the lost ones that a state has let go.
pub fn followed<'a>(view: &View<'a>, action: Action) -> Followed<'a> {
    let mut all = Followed::new();
    for state in view.facts.states.iter().filter(|state| state.watched && !state.is_planned) {
        for (before, after) in state.editions.iter().zip(state.editions.iter().skip(1)) {
            let ends = after.apply.at + view.settings.resolve_after;
            let (with, without) = if action == Action::Added { (after, before) } else { (before, after) };
            for (claim, grant) in differences(with, without).filter(|_| ends > view.known_until()) {
                let is_unproven = match action {
                    Action::Added => is_taken_in(view, state, claim, grant, [before, after]),
                    Action::Removed => is_let_go(view, state, claim, grant),
                };
                if is_unproven && was_not_its_doing(view, grant, action, state, after.apply, before.apply.at) {
                    all.insert(grant, (Claimant { state, claim }, ends));
                }
            }
        }
    }
    all
}

/// The grants that claims of one edition declare, and their namesakes in the other do not.
fn differences<'a>(with: &'a Edition, without: &'a Edition) -> impl Iterator<Item = (&'a Claim, &'a Grant)> {
    with.claims_not_in(without).filter(|claim| !claim.deposed).flat_map(move |claim| {
        let own = claim
            .declares
            .iter()
            .filter(move |grant| !without.claims_of(&claim.address).any(|other| other.declares(grant)));
        own.map(move |grant| (claim, grant))
    })
}

fn is_taken_in(
    view: &View,
    state: &StateHistory,
    claim: &Claim,
    grant: &Grant,
    [before, after]: [&Edition; 2],
) -> bool {
    // Another state that comes to declare it only now, or later, proves nothing of the owner's code.
    let last_read = after.apply.after.unwrap_or(after.apply.at);
    let was_declared = |other: &StateHistory| {
        let until = if other.name == state.name { after.apply.at } else { last_read };
        let mut claims = other.claims_at(before.apply.at).iter().chain(other.claims_at(until));
        claims.any(|own| (&other.name, &own.address) != (&state.name, &claim.address) && own.declares(grant))
    };
    let had_another_version = |earlier: &Claim| {
        earlier.ignores_its_document() && earlier.declares.iter().any(|own| own.slot() == grant.slot())
    };
    claim.behaviour().on_refresh == OnRefresh::CopiesLive
        && view.present(grant) == Some(true)
        && view.traits(grant).deleted.is_none()
        && before.claims_of(&claim.address).any(|earlier| earlier.removes(grant) || had_another_version(earlier))
        && view.declarers(grant).iter().any(|own| own.state.name == state.name && own.claim.address == claim.address)
        && !view.facts.states.iter().any(was_declared)
        && (claim.ignores_its_document()
            || !state.code.as_ref().is_some_and(|code| code.tells_listing(&claim.address, grant)))
}

fn is_let_go(view: &View, state: &StateHistory, claim: &Claim, grant: &Grant) -> bool {
    view.present(grant) == Some(false)
        && !view.is_declared(grant)
        && claim.holds_at(view.now)
        && !state.is_told(&claim.address, grant)
}

/// Whether the cloud was so before the state's write, or the log shows that something else made it so.
fn was_not_its_doing(
    view: &View,
    grant: &Grant,
    action: Action,
    state: &StateHistory,
    write: Apply,
    stood_since: Time,
) -> bool {
    match view.changes(grant).last() {
        Some(change) if change.action != action || write.precedes(change) => false,
        Some(change) => match change.by_terraform() {
            None => !write.overlaps(change),
            Some(false) => true,
            // An apply writes its state last, so the two can lie apart.
            Some(true) => {
                change.writer.as_ref().is_some_and(|writer| writer.state != state.name)
                    || write.after.is_some_and(|after| after > change.at + LONGEST_APPLY)
            }
        },
        None => view.live().is_some_and(|live| Some(live.baseline.max(stood_since)) <= write.after),
    }
}
