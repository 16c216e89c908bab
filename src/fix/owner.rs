//! Gives an owner more grants: in its own block, or in the input of the module that it is in.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::Edits;
use super::inputs;
use crate::detect::Claimant;
use crate::model::{ClaimKind, Grant, Operation, Place, Provider};
use crate::terraform::{Part, Shape, outline};

/// It adds even what the owner's state has, as a refresh may have copied that in.
pub fn add_grants<'a>(edits: &mut Edits<'a>, provider: &dyn Provider, owner: Claimant<'a>, grants: &[&Grant]) {
    let address = &owner.claim.address;
    let added = match owner.state.has_own_block(&address.unkeyed()) {
        true => add_to_block(edits, provider, owner, grants)
            .ok_or_else(|| format!("{address} is not a plain list of members")),
        false => add_to_input(edits, owner, grants),
    };
    if let Err(why) = added {
        for step in steps_to_add(edits, owner, grants) {
            edits.by_hand(owner, step, why.clone());
        }
        if inputs::locate(edits.view, owner).is_ok_and(|located| located.entry().is_err()) {
            edits.note(owner, format!("See in the plan that this grants nothing else, as {why}."));
        }
    }
}

fn add_to_block(edits: &mut Edits, provider: &dyn Provider, owner: Claimant, grants: &[&Grant]) -> Option<()> {
    let address = &owner.claim.address;
    let all = grants.iter().copied().chain(&owner.claim.declares).collect();
    let whole = provider
        .write(&address.unkeyed(), owner.claim, &all)
        .filter(|_| owner.claim.kind != ClaimKind::Member && owner.claim.list().is_none())?;
    // The provider knows which list takes each grant, and in which spelling.
    let new = provider.write(&address.unkeyed(), owner.claim, &grants.iter().copied().collect()).unwrap_or_default();
    for list in outline(&new).ok()?.iter().flat_map(|block| &block.parts).filter(|part| part.shape == Shape::List) {
        let items = Part::texts(list).into_iter().map(str::to_owned).collect();
        edits.change(owner, Place::argument(address, &list.name), Operation::AddItems(items));
    }
    edits.expect(owner, grants);
    if owner.state.open_ended.contains(address) || grants.is_empty() || !address.key().is_empty() {
        // Written anew, it would lose the members that the plan does not know, or its other instances.
        let steps = steps_to_add(edits, owner, grants);
        edits.of(owner).steps.extend(steps);
    } else {
        edits.of(owner).delete.push(address.clone());
        edits.add(owner, &whole);
    }
    Some(())
}

fn add_to_input<'a>(edits: &mut Edits<'a>, owner: Claimant<'a>, grants: &[&Grant]) -> Result<(), String> {
    let located = inputs::locate(edits.view, owner)?;
    let items = grants.iter().map(|grant| located.item_for(grant)).collect::<Result<Vec<_>, _>>()?;
    for same in items.chunk_by(|(one, _), (other, _)| one == other) {
        let (place, items) = (&same[0].0, Vec::from_iter(same.iter().map(|(_, item)| item.clone())));
        let listed: Vec<_> = items.iter().map(|item| format!("{item:?}")).collect();
        edits.of(owner).steps.push(format!("Add {} to {}.", listed.join(", "), located.described(place)));
        edits.expect(owner, grants);
        edits.change(owner, place.clone(), Operation::AddItems(items));
    }
    Ok(())
}

fn steps_to_add(edits: &Edits, owner: Claimant, grants: &[&Grant]) -> Vec<String> {
    let address = &owner.claim.address;
    let place = match edits.view.trail(&owner.resource()) {
        Some(trail) => trail.site().to_string(),
        None if address.is_in_module() => format!("the module's input that lists the members of {address}"),
        None => owner.claim.list().map_or(address.to_string(), |list| format!("`{list}` of {address}")),
    };
    let mut by_role: BTreeMap<_, BTreeSet<&Grant>> = BTreeMap::new();
    for grant in grants {
        by_role.entry((&grant.role, &grant.condition)).or_default().insert(grant);
    }
    let step = |same: BTreeSet<&Grant>| {
        let (first, members) = (same.first()?, Vec::from_iter(same.iter().map(|grant| grant.member.as_str())));
        Some(match first.document() {
            Some(document) => format!("Make sure that {place} has {}: {}", first.role, document.expression),
            None => format!("Make sure that {place} has {} for {}.", members.join(", "), first.role_label(None)),
        })
    };
    by_role.into_values().filter_map(step).collect()
}
