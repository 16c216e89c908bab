//! What Terraform would do with each resource of a state, once the code is edited.

use std::collections::{BTreeSet, HashMap};

use super::{Affected, Proof};
use crate::evaluate::{Evaluation, Wanted};
use crate::model::{Address, Claim, Grant, Scope};

/// An edit can be judged for a state only if the code shows what that state has.
pub fn are_known(state: &Affected, proof: &Proof) -> Result<(), String> {
    // Its own edit was made from what it has, so values that the code does not tell are no obstacle there.
    let has_an_edit = proof.option.edits.iter().any(|edit| edit.state == *state.name);
    let (before, after) = (&state.before.evaluation, &state.after.evaluation);
    let patches = proof.option.edits.iter().filter_map(|edit| edit.patch.as_ref());
    let blocks: BTreeSet<_> = patches.flat_map(|patch| &patch.expects).map(|own| own.place.block.block()).collect();
    // In a root module that calls the edited one, its addresses have a start of their own.
    let is_edited = |address: &Address| blocks.iter().any(|block| address.block().as_str().ends_with(block.as_str()));
    let untold = |why: &str| format!("the edit cannot be checked: {why}. Its `var_files` may tell");
    for wanted in before.resources.iter().filter(|own| !has_an_edit && is_edited(&own.address)) {
        let has_symbols = wanted.claims.iter().flat_map(|own| &own.claim.declares).any(Grant::has_symbols);
        let doubt = wanted.claims.iter().find_map(|own| own.doubt.as_ref()).or(wanted.doubt.as_ref());
        if let Some(why) = wanted.absence.as_ref().or(doubt.filter(|_| has_symbols || wanted.claims.is_empty())) {
            return Err(untold(why));
        }
    }
    let known: BTreeSet<_> = before.resources.iter().map(|own| &own.address).collect();
    let is_changed = before.moves != after.moves
        || !known.iter().copied().eq(BTreeSet::from_iter(after.resources.iter().map(|own| &own.address)));
    let Some(in_state) = state.in_state else {
        return if is_changed && !has_an_edit {
            Err("the edit cannot be checked, as that state cannot be read".into())
        } else {
            Ok(())
        };
    };
    let wanted = by_address(before);
    let is_in_the_code = |address: &Address, (scope, claim): &(Scope, Claim)| {
        let is_homeless = proof.clouds.of(scope).homeless(scope).is_some();
        let mut all = wanted.get(address).into_iter().flat_map(|own| &own.claims);
        all.any(|own| (is_homeless || own.scope.may_be(scope)) && may_be_about_the_same(&own.claim, claim))
    };
    let mut edited = in_state.iter().filter(|(address, _)| is_edited(address));
    match edited.find(|(address, claims)| match known.contains(address) {
        true => !claims.iter().all(|own| is_in_the_code(address, own)),
        false => !has_an_edit,
    }) {
        Some((address, _)) => {
            Err(untold(&format!("its {address} is not what its code gives with the values that are known")))
        }
        None => Ok(()),
    }
}

/// A refresh changes what an owner lists, and not what it owns.
fn may_be_about_the_same(one: &Claim, other: &Claim) -> bool {
    match (&one.territory, &other.territory) {
        (Some(one), Some(other)) => one.as_grant().may_be(&other.as_grant()),
        _ => {
            one.declares.iter().zip(&other.declares).all(|(own, other)| own.may_be(other) || one.role_name().is_some())
        }
    }
}

fn by_address(evaluation: &Evaluation) -> HashMap<&Address, &Wanted> {
    evaluation.resources.iter().map(|wanted| (&wanted.address, wanted)).collect()
}

/// Where the edit's own `moved` blocks take the resource.
fn moved(state: &Affected, address: &Address) -> Address {
    let new = state.after.evaluation.moves.get(address.as_str());
    new.filter(|_| !state.before.evaluation.moves.contains_key(address.as_str()))
        .map_or(address.clone(), |to| Address::new(to))
}

/// The resources that the edited code lacks, and that no block forgets.
pub fn unforgotten(state: &Affected) -> Vec<Address> {
    let (after, now) = (&state.after.evaluation, by_address(&state.after.evaluation));
    let is_lost = |address: &&Address| {
        let to = moved(state, address);
        !now.contains_key(&to) && !after.forgotten.contains(&to.block())
    };
    let exists = |address: &&Address| state.in_state.is_none_or(|all| all.contains_key(*address));
    state
        .before
        .evaluation
        .resources
        .iter()
        .map(|wanted| &wanted.address)
        .filter(exists)
        .filter(is_lost)
        .cloned()
        .collect()
}

pub fn none_is_destroyed(state: &Affected) -> Result<(), String> {
    if let Some(address) = unforgotten(state).first() {
        return Err(format!("the edit would destroy {address}"));
    }
    let now = by_address(&state.after.evaluation);
    let what = |wanted: &Wanted| {
        let each = wanted
            .claims
            .iter()
            .map(|own| (own.claim.territory.clone(), own.claim.kind.is_single().then(|| own.claim.declares.clone())));
        Vec::from_iter(each)
    };
    for wanted in &state.before.evaluation.resources {
        let (address, to) = (&wanted.address, moved(state, &wanted.address));
        // The index of a `count` does not say which grant it is.
        let may_be_another = to != *address || (!address.key().is_empty() && address.key_text().is_none());
        if to != *address && now.contains_key(address) {
            return Err(format!("the code would still have {address}, and Terraform refuses a `moved` block for it"));
        } else if may_be_another && now.get(&to).is_some_and(|new| what(new) != what(wanted)) {
            return Err(format!("the edit would have Terraform replace {address}"));
        }
    }
    Ok(())
}
