//! A state can differ from its code after a refresh, and after an apply that was given other input or that destroyed.
//!
//! A read of the state cannot tell which. The change in the cloud can: a refresh only follows what has happened.

use std::sync::Arc;

use super::StateHistory;
use crate::model::{Action, Apply, Change, Claim, Grant, Presence, Time};

/// The earliest time at which a change can explain how these states differ from their code now.
pub fn earliest_straying(states: &[StateHistory]) -> Option<Time> {
    let differences = states.iter().flat_map(StateHistory::claims).flat_map(|claim| &claim.unapplied);
    differences.flat_map(|own| &own.strayed).filter_map(|(_, apply)| apply.after).min()
}

/// Takes a claim for what its state says, wherever an apply made the difference. `is_held` tells of a grant now.
pub fn follow_applies(states: &mut [StateHistory], changes: &[Change], is_held: &dyn Fn(&Grant) -> Option<bool>) {
    for index in 0..states.len() {
        let all = states[index].editions.iter().flat_map(|edition| &edition.claims);
        let mut strayed: Vec<Arc<Claim>> =
            all.filter(|claim| claim.unapplied.iter().any(|own| !own.strayed.is_empty())).cloned().collect();
        strayed.sort();
        strayed.dedup();
        strayed.retain(|claim| was_applied(claim, states, changes, is_held));
        states[index].edit_claims(
            |claim| strayed.binary_search_by(|own| Claim::cmp(own, claim)).is_ok(),
            |claim| {
                *claim = claim.as_in_state().unwrap_or_else(|| claim.clone().into_awaited());
            },
        );
    }
}

fn was_applied(
    claim: &Claim,
    states: &[StateHistory],
    changes: &[Change],
    is_held: &dyn Fn(&Grant) -> Option<bool>,
) -> bool {
    let Some(unapplied) = &claim.unapplied else { return false };
    let is_by_its_apply = |(grant, apply): &(Grant, Apply)| {
        let action = if claim.declares(grant) { Action::Removed } else { Action::Added };
        let mut own = changes.iter().rev().filter(|change| change.grant == *grant && change.action == action);
        // Without the log, it takes more than the same time to tell an apply from a change by hand and a refresh.
        let is_likely = unapplied.is_assumed || unapplied.presence == Presence::DroppedWithAll;
        match own.find(|change| !apply.precedes(change)) {
            Some(change) => {
                apply.overlaps(change)
                    && change.by_terraform().unwrap_or(is_likely)
                    && !is_anothers(change, claim, states)
            }
            // The scope may be gone with its state, or not have been read since.
            None => unapplied.presence == Presence::DroppedWithAll && is_held(grant) != Some(false),
        }
    };
    // Code that is known in full is what the next apply will do, whatever the last one did.
    let may_follow = unapplied.is_assumed || unapplied.presence != Presence::InBoth;
    may_follow && unapplied.strayed.iter().all(is_by_its_apply)
}

/// Another resource explains the change better.
fn is_anothers(change: &Change, claim: &Claim, states: &[StateHistory]) -> bool {
    let mut others =
        states.iter().flat_map(|state| state.around(change)).filter(|other| other.address != claim.address);
    others.any(|other| {
        if change.action == Action::Removed { other.removes(&change.grant) } else { other.declares(&change.grant) }
    })
}
