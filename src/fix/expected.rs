//! What a resource's code should say, going by its state.

use std::collections::BTreeSet;

use crate::detect::{Claimant, View};
use crate::model::{Expected, Grant, Place, Territory};

/// The code may have the `added` grants too.
pub fn of(view: &View, side: Claimant, added: &[&Grant]) -> Expected {
    let (resource, claim) = (side.resource(), side.claim);
    let in_state = claim.as_in_state().unwrap_or(claim.clone());
    let grants: BTreeSet<_> = in_state.declares.iter().chain(&claim.declares).chain(added.iter().copied()).collect();
    let mut names: BTreeSet<String> = claim.spares.iter().map(ToString::to_string).collect();
    for grant in &grants {
        let title = grant.condition.as_ref().map(|condition| condition.title.as_str());
        let own = [grant.role.as_str(), grant.member.as_str()].into_iter().chain(view.role_name(grant)).chain(title);
        names.extend(own.map(str::to_owned));
    }
    // A refresh copies the other side's grants into an owner, and those were never in its code.
    let is_its_alone = |grant: &&Grant| {
        view.traits(grant).deleted.is_none() && view.declarers(grant).iter().all(|other| other.resource() == resource)
    };
    // The edit declares anew what the claim declares, so the code must have that whoever else does.
    let is_known = |grant: &&Grant| side.state.is_told(&claim.address, grant) && view.traits(grant).deleted.is_none();
    let needs = in_state.declares.iter().filter(is_its_alone).chain(claim.declares.iter().filter(is_known));
    let target = claim.spelling.as_ref().map(|spelling| &spelling.target).filter(|target| target.len() == 1);
    let condition = match &claim.territory {
        Some(Territory::Role(_, condition)) => condition.as_deref(),
        Some(_) => None,
        None => claim.declares.first().and_then(|grant| grant.condition.as_deref()),
    };
    Expected {
        most_items: grants.len(),
        condition: condition.cloned(),
        place: claim.list().map_or(Place::block(&claim.address), |list| Place::argument(&claim.address, list)),
        names,
        needs: Vec::from_iter(
            needs.map(|grant| [grant.role.to_string(), grant.member.to_string()]).collect::<BTreeSet<_>>(),
        ),
        scope: target.and_then(|target| target.first_key_value()).map(|(name, value)| [name.clone(), value.clone()]),
    }
}
