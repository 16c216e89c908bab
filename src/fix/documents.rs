//! The ways to end a fight over one document. Neither takes a statement from anyone.

use std::collections::BTreeSet;

use super::edits::Edits;
use super::fight::{is_in_a_call, sides};
use super::names::{free_address, name_ending};
use crate::detect::{Claimant, View};
use crate::model::{Finding, FixOption, Grant, Operation, Place, Provider};
use crate::terraform::outline;

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    let Some((mut sides, provider)) = sides(view, finding).zip(view.cloud.provider()) else { return Vec::new() };
    // A module's resource is the hardest to take away, and a list the easiest.
    sides.sort_by_key(|side| (side.claim.list().is_some(), !is_in_a_call(side)));
    let sides = sides.into_iter().map(|side| Some((side, side.claim.declares.first()?)));
    let Some(sides) = sides.collect::<Option<Vec<_>>>() else { return Vec::new() };
    [rename(view, provider, &sides), merge(view, provider, &sides)].into_iter().flatten().collect()
}

/// A change of `name` would destroy the old policy, which is the other side's too. So the block is forgotten instead.
fn rename(view: &View, provider: &dyn Provider, sides: &[(Claimant, &Grant)]) -> Option<FixOption> {
    let ((keeper, _), others) = sides.split_first()?;
    let (mut edits, mut names) = (Edits::new(view), BTreeSet::new());
    for (other, grant) in others {
        let renamed = provider.renamed(grant, &name_ending(*other))?;
        let address = free_address(view, *other, other.claim.address.type_and_name().0, &renamed, &mut names);
        edits.forget(*other);
        let block = provider.write(&address, other.claim, &BTreeSet::from([&renamed]))?;
        edits.add_heir(*other, address, &block);
    }
    let address = &keeper.claim.address;
    edits.of(*keeper).steps.push(format!("{address} needs an apply after that, to have its own document again."));
    edits.option("rename", "Give each of the other policies a name of its own.")
}

fn merge(view: &View, provider: &dyn Provider, sides: &[(Claimant, &Grant)]) -> Option<FixOption> {
    let ((keeper, grant), others) = sides.split_first()?;
    let merged = provider.merge(&sides.iter().filter_map(|(_, grant)| grant.document()).collect::<Vec<_>>())?;
    let (address, mut edits) = (&keeper.claim.address, Edits::new(view));
    let place = view.trail(&keeper.resource()).map_or(address.to_string(), |trail| trail.site().to_string());
    let step = format!("Give {place} this document: {}", merged.expression);
    let merged = Grant { condition: Some(merged.into()), ..Grant::clone(grant) };
    match keeper
        .state
        .has_own_block(address)
        .then(|| provider.write(address, keeper.claim, &BTreeSet::from([&merged])))
        .flatten()
    {
        Some(block) => {
            edits.of(*keeper).delete.push(address.clone());
            edits.add(*keeper, &block);
            let lists = provider.granting_type(address.type_and_name().0)?.lists;
            let parts = outline(&block).ok()?.pop()?.parts;
            let document = parts.iter().find(|part| lists.iter().any(|(name, _)| *name == part.name))?;
            edits.expect(*keeper, &[]);
            edits.change(
                *keeper,
                Place::argument(address, &document.name),
                Operation::Set(block[document.value.clone()].to_owned()),
            );
        }
        None => edits.by_hand(*keeper, step, format!("the document of {address} is not a block's own argument")),
    }
    others.iter().for_each(|(other, _)| edits.forget(*other));
    let summary = format!(
        "Put all the statements in {address}, and forget the other resources. A Deny then holds for everyone's statements."
    );
    edits.option("merge", &summary)
}
