//! Plays a plan on a scope's facts, as the providers would.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{Check, foresight};
use crate::detect::{Facts, Live};
use crate::history::{Edition, StateHistory};
use crate::model::{Action, Apply, Change, Grant, Policy, Step, Time};

const TICK: Duration = Duration::from_micros(1);

/// Where no policy could be read, what is declared is taken to be live, so that a destroy still shows whom it harms.
pub fn assume_live(facts: &mut Facts, now: Time) {
    let claims = facts.states.iter().flat_map(StateHistory::claims);
    let policy = || claims.flat_map(|claim| claim.declares.clone()).collect();
    facts.live.get_or_insert_with(|| Live {
        policy: policy(),
        baseline: now,
        read_at: now,
        current: true,
        gone: false,
    });
}

/// Gives the grants that the apply would revoke.
pub fn apply(check: &Check, steps: &[&Step], facts: &mut Facts) -> BTreeSet<Grant> {
    facts.foreseen = foresight::of(check.state, steps, facts);
    let apply = Apply { serial: 0, after: Some(check.now), at: check.now + TICK };
    if facts.states.iter().all(|state| state.name != *check.state) {
        facts.states.push(StateHistory::new(check.state.clone(), check.now));
    }
    for state in facts.states.iter_mut().filter(|state| state.name == *check.state) {
        state.editions.push(Edition { apply, claims: check.claims.get(&facts.scope).cloned().unwrap_or_default() });
        state.applies = vec![apply];
        (state.is_planned, state.watched, state.failing) = (true, true, false);
        if let Some(code) = check.plan.code.clone().map(Arc::new).or(state.code.clone()) {
            state.read_with(code);
        }
    }
    let Some(live) = &mut facts.live else { return BTreeSet::new() };
    let before = live.policy.grants.clone();
    play(steps, &facts.scope, &mut live.policy);
    let revoked: BTreeSet<_> = before.difference(&live.policy.grants).cloned().collect();
    // Only for `revoked`: a change that has not happened is part of no cycle.
    let is_declared =
        |grant: &&Grant| facts.states.iter().flat_map(StateHistory::claims).any(|claim| claim.declares(grant));
    let between = Some((check.now, check.now + 2 * TICK));
    let removal = |grant: &Grant| Change {
        grant: grant.clone(),
        action: Action::Removed,
        at: apply.at,
        between,
        actor: None,
        writer: None,
    };
    facts.changes.extend(revoked.iter().filter(|grant| !is_declared(grant)).map(removal));
    revoked
}

fn play(steps: &[&Step], scope: &crate::model::Scope, policy: &mut Policy) {
    for (_, claim) in steps.iter().filter_map(|step| step.destroys()).filter(|(own, _)| own == scope) {
        policy.grants.retain(|grant| !claim.takes_with_it(grant));
        policy.records.retain(|grant, _| !claim.declares(grant));
    }
    let mut writes: Vec<_> = steps
        .iter()
        .filter_map(|step| Some((step.writes().filter(|(own, _)| own == scope)?, step.open_ended)))
        .collect();
    writes.sort_by_key(|((_, claim), _)| claim.kind);
    for ((_, claim), open_ended) in writes {
        policy.grants.retain(|grant| open_ended || !claim.removes(grant));
        policy.grants.extend(claim.declares.iter().cloned());
    }
}
