//! Where no source tells whether a list is written, history can: only a written list removes anything.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Edition, StateHistory, Witness};
use crate::model::{Action, Address, Change, Claim, Grant, LONGEST_APPLY, Policy};

/// With more time than this between two versions, a hand is as likely to have removed a grant as the later apply is.
const LONGEST_GAP: Duration = Duration::from_hours(24);

/// Puts in force each undecided list that an apply of its state has left without a grant that another resource wants.
pub fn decide_lists(states: &mut [StateHistory], changes: &[Change], live: Option<&Policy>) {
    for index in 0..states.len() {
        if states[index].claims().iter().all(|claim| claim.undecided_territory().is_none()) {
            continue;
        }
        let removals = changes.iter().filter(|change| change.action == Action::Removed);
        let removals = removals.filter(|removal| removal.by_terraform() != Some(false));
        let unseen = live.map(|live| unseen_removals(&states[index], states, changes, live)).unwrap_or_default();
        let removals = removals.chain(&unseen);
        let written: BTreeSet<_> = removals.flat_map(|removal| lists_behind(removal, &states[index], states)).collect();
        let is_written = |claim: &Claim| claim.undecided_territory().is_some() && written.contains(&name_of(claim));
        states[index].edit_claims(is_written, Claim::put_in_force);
    }
}

/// The removals that only old versions show, as reads at their times would have: one version has a grant just made,
/// `owner` is applied soon after, and the grant is gone when it is first looked for.
fn unseen_removals(owner: &StateHistory, all: &[StateHistory], changes: &[Change], live: &Policy) -> Vec<Change> {
    let removal = |state: &StateHistory, grant: &Grant| {
        let made = made_in(state, grant)?;
        // Otherwise the next write may be the end of the same apply.
        let is_complete = made.witness != Witness::PerhapsPartial || state.name != owner.name;
        let earliest = if is_complete { made.apply.at } else { made.apply.at + LONGEST_APPLY };
        let next = owner.applies.iter().map(|applied| applied.apply.at).find(|at| *at > made.apply.at)?;
        let next_change = changes.iter().find(|change| change.grant == *grant && change.at > made.apply.at);
        let was_gone = next_change.map_or(!live.grants.contains(grant), |change| change.action == Action::Added);
        (was_gone && earliest < next && next <= made.apply.at + LONGEST_GAP).then(|| Change {
            grant: grant.clone(),
            action: Action::Removed,
            at: next,
            between: Some((made.apply.at, next)),
            actor: None,
            writer: None,
        })
    };
    let changed = BTreeSet::from_iter(changes.iter().map(|change| &change.grant));
    let declared = all
        .iter()
        .filter(|state| state.has_old_versions())
        .flat_map(|state| state.claims().iter().flat_map(|claim| &claim.declares).map(move |grant| (state, grant)));
    let suspects = declared.filter(|(_, grant)| !live.grants.contains(grant) || changed.contains(grant));
    suspects.filter_map(|(state, grant)| removal(state, grant)).collect()
}

/// The dated old version in which the state came to declare the grant.
fn made_in<'a>(state: &'a StateHistory, grant: &Grant) -> Option<&'a Edition> {
    let declaring = state.editions.iter().rev().take_while(|own| own.about(grant).any(|claim| claim.declares(grant)));
    let first = declaring.last()?;
    let is_new = state.known_since < first.apply.at;
    (is_new && first.witness != Witness::Read && first.apply.after.is_some()).then_some(first)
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
