//! Where no source tells whether a list is written, history can: only a written list removes anything.

use std::collections::BTreeSet;

use super::StateHistory;
use crate::model::{Action, Address, Change, Claim};

/// Puts in force each undecided list that an apply of its state has left without a grant that another resource wants.
pub fn decide_lists(states: &mut [StateHistory], changes: &[Change]) {
    for index in 0..states.len() {
        if states[index].claims().iter().all(|claim| claim.undecided_territory().is_none()) {
            continue;
        }
        let removals = changes.iter().filter(|change| change.action == Action::Removed);
        let removals = removals.filter(|removal| removal.by_terraform() != Some(false));
        let written: BTreeSet<_> = removals.flat_map(|removal| lists_behind(removal, &states[index], states)).collect();
        let is_written = |claim: &Claim| claim.undecided_territory().is_some() && written.contains(&name_of(claim));
        states[index].edit_claims(is_written, Claim::put_in_force);
    }
}

fn name_of(list: &Claim) -> (Address, Option<String>) {
    (list.address.clone(), list.list().map(str::to_owned))
}

fn lists_behind(removal: &Change, state: &StateHistory, all: &[StateHistory]) -> Vec<(Address, Option<String>)> {
    let grant = &removal.grant;
    let Some(apply) = state.apply_during(removal).filter(|apply| apply.after.is_some()) else { return Vec::new() };
    let was_wanted = |other: &StateHistory| {
        let declares = |claim: &Claim| claim.declares(grant);
        other.before(removal).any(declares) && other.during(removal).all(|edition| edition.about(grant).any(declares))
    };
    // A known owner, or the destroy of a resource that declared the grant too, explains the removal better.
    let explains = |other: &StateHistory| {
        other.around(removal).any(|claim| claim.removes(grant) || (claim.declares(grant) && !was_wanted(other)))
    };
    if !all.iter().any(was_wanted) || all.iter().any(explains) {
        return Vec::new();
    }
    let leaves_it_out = |claim: &&Claim| {
        claim.undecided_territory().is_some_and(|territory| territory.covers(grant))
            && claim.mirror.as_ref().is_some_and(|mirror| !mirror.grants.contains(grant))
    };
    state.claims_at(apply.at).iter().map(AsRef::as_ref).filter(leaves_it_out).map(name_of).collect()
}
