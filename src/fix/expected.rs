//! What a resource's code should say, going by its state.

use std::collections::BTreeSet;

use crate::detect::{Claimant, View};
use crate::model::{Expected, Grant, Place, Territory};
use crate::terraform::{Part, outline};

/// The code may have the `added` grants too.
pub fn at(view: &View, side: Claimant, place: Place, added: &[&Grant]) -> Expected {
    let (resource, claim) = (side.resource(), side.claim);
    let grants: BTreeSet<_> = view
        .claims_of(&resource)
        .chain([claim])
        .flat_map(|claim| &claim.declares)
        .chain(added.iter().copied())
        .collect();
    let mut names: BTreeSet<String> = claim.spares.iter().map(ToString::to_string).collect();
    for grant in &grants {
        names.extend(
            [grant.role.as_str(), grant.member.as_str()].into_iter().chain(view.role_name(grant)).map(str::to_owned),
        );
    }
    // The provider may spell a member in its own way.
    let written = view.dialect.provider().and_then(|provider| provider.write(&claim.address, claim, &grants));
    let blocks = written.and_then(|hcl| outline(&hcl).ok()).unwrap_or_default();
    let lists = blocks
        .iter()
        .flat_map(|block| &block.parts)
        .filter(|part| part.text().is_none() && !part.name.contains("policy"));
    names.extend(lists.flat_map(Part::texts).map(str::to_owned));
    // A refresh copies the other side's grants into an owner, and those were never in its code.
    let is_its_alone = |grant: &&Grant| {
        view.traits(grant).deleted.is_none() && view.declarers(grant).iter().all(|other| other.resource() == resource)
    };
    let needs = claim.declares.iter().filter(is_its_alone).filter(|_| added.is_empty());
    let target = claim.spelling.as_ref().map(|spelling| &spelling.target).filter(|target| target.len() == 1);
    let condition = match &claim.territory {
        Some(Territory::Role(_, condition)) => condition.as_deref(),
        _ => claim.declares.first().and_then(|grant| grant.condition.as_deref()),
    };
    Expected {
        most_items: grants.len() + claim.spares.len(),
        condition: condition.filter(|condition| !condition.is_document).cloned(),
        place,
        names,
        needs: needs.map(|grant| [grant.role.to_string(), grant.member.to_string()]).collect(),
        scope: target.and_then(|target| target.first_key_value()).map(|(name, value)| [name.clone(), value.clone()]),
    }
}
