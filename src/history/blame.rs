//! Names the apply that went with a change. An apply at the same time is not enough: its claims must explain the change.

use std::collections::HashMap;
use std::time::Duration;

use super::StateHistory;
use crate::model::{Action, Change, Claim, Grant, Time, Writer};

/// One apply destroys a resource and creates it again within this time.
const ONE_APPLY: Duration = Duration::from_mins(2);

/// The changes come oldest first.
pub fn attribute(changes: &mut [Change], states: &[StateHistory]) {
    let mut next_add: HashMap<Grant, (Time, Option<String>)> = HashMap::new();
    for change in changes.iter_mut().rev() {
        let principal = change.actor.as_ref().map(|actor| actor.principal.clone());
        let is_put_back_by_its_remover = next_add
            .get(&change.grant)
            .is_some_and(|(at, adder)| adder.is_some() && *adder == principal && at.since(change.at) <= ONE_APPLY);
        if change.by_terraform() != Some(false) {
            change.writer = writer(change, states, is_put_back_by_its_remover);
        }
        if change.action == Action::Added {
            next_add.insert(change.grant.clone(), (change.at, principal));
        }
    }
}

fn writer(change: &Change, states: &[StateHistory], is_put_back_by_its_remover: bool) -> Option<Writer> {
    let first = |explains: &dyn Fn(&StateHistory) -> bool| {
        states.iter().find_map(|state| {
            let apply = state.apply_during(change).filter(|_| explains(state))?;
            Some(Writer { state: state.name.clone(), serial: apply.serial })
        })
    };
    let declares = |claim: &Claim| claim.declares(&change.grant);
    if change.action == Action::Added {
        return first(&|state| state.around(change).any(declares));
    }
    let has_dropped_it =
        |state: &StateHistory| state.during(change).any(|edition| !edition.claims.iter().any(|claim| declares(claim)));
    // Destroying a resource, or replacing it, removes what it declared. Without the log, a replacement looks just like
    // a removal by hand that the apply has undone.
    first(&|state| state.around(change).any(|claim| claim.removes(&change.grant))).or_else(|| {
        first(&|state| state.around(change).any(declares) && (is_put_back_by_its_remover || has_dropped_it(state)))
    })
}
