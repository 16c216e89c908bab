//! The ways to end a fight between resources. They forget resources and destroy none.

use std::collections::BTreeSet;

use super::edits::Edits;
use super::singles::Singles;
use super::{inputs, own_way, owner::add_grants};
use crate::detect::{Claimant, View};
use crate::model::{Claim, Finding, FixOption, Grant, Layout, OnDestroy, Provider, Resource};

/// The resources of a fight, the leading one first. A refresh may have dropped one, so each is taken as it last stood.
pub fn sides<'a>(view: &View<'a>, finding: &Finding) -> Option<Vec<Claimant<'a>>> {
    let mut sides = Vec::new();
    for Resource { state, address } in finding.resources.iter().map(|involved| &involved.resource) {
        let state = view.state(state)?;
        let claims = state.editions.iter().rev().flat_map(|edition| &edition.claims);
        let mut own = claims.map(AsRef::as_ref).filter(|claim: &&Claim| claim.address == *address);
        // Of a resource with several claims, only one takes part.
        let takes_part = |claim: &&Claim| {
            finding.grants.iter().any(|shown| claim.declares(&shown.grant) || claim.covers(&shown.grant))
        };
        sides.push(Claimant { state, claim: own.clone().find(takes_part).or_else(|| own.next())? });
    }
    sides.sort_by_key(|side| (side.claim.kind.precedence(), !is_in_a_call(side)));
    Some(sides)
}

pub fn is_in_a_call(side: &Claimant) -> bool {
    side.claim.address.is_in_module() || side.state.layout() == Layout::Unit
}

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    let Some(sides) = sides(view, finding) else { return Vec::new() };
    // Against an owner that exists to remove, people must decide.
    let Some(first) = sides.first().filter(|_| sides.iter().all(|side| !side.claim.exists_to_remove())) else {
        return Vec::new();
    };
    let Some(provider) = view.cloud.provider() else { return Vec::new() };
    let options = [
        use_members(view, provider, &sides, false),
        use_members(view, provider, &sides, true),
        keep_owner(view, provider, *first, &sides[1..]),
    ];
    let mut options: Vec<_> = options.into_iter().flatten().collect();
    if sides.iter().any(|side| side.claim.territory.is_some() && is_in_a_call(side)) {
        options.reverse();
        // Where an input serves more than the owner, adding to it would grant more than was asked.
        if inputs::locate(view, *first).is_ok_and(|located| located.own_way.is_some() && located.entry().is_err()) {
            options.sort_by_key(|option| option.id != "additive");
        }
    }
    options
}

/// Whether nothing would declare the grant once these resources are forgotten. A deleted principal needs nothing.
fn needs_a_new_resource(view: &View, grant: &Grant, forgotten: &BTreeSet<Resource>) -> bool {
    view.traits(grant).deleted.is_none()
        && view.declarers(grant).iter().all(|declarer| forgotten.contains(&declarer.resource()))
}

/// None where no resource can take the place of an owner. With `in_modules`, well-known modules declare their own.
fn use_members(view: &View, provider: &dyn Provider, sides: &[Claimant], in_modules: bool) -> Option<FixOption> {
    let is_single = |side: &Claimant| {
        let r#type = side.claim.address.type_and_name().0;
        let is_its_own_type = |grant| provider.member_type(r#type, grant).is_some_and(|single| single == r#type);
        side.claim.kind.is_single() || side.claim.declares.first().is_some_and(is_its_own_type)
    };
    let (members, owners): (Vec<Claimant>, Vec<_>) = sides.iter().partition(|side| is_single(side));
    let forgotten: BTreeSet<Resource> = owners.iter().map(Claimant::resource).collect();
    let (mut edits, mut singles) = (Edits::new(view), Singles::new(view, provider, &members));
    let mut is_in_modules = false;
    for owner in &owners {
        let needed: Vec<_> =
            owner.claim.declares.iter().filter(|grant| needs_a_new_resource(view, grant, &forgotten)).collect();
        if in_modules && own_way::take(&mut edits, *owner, &needed) {
            is_in_modules = true;
            continue;
        }
        edits.forget(*owner);
        singles.declare(&mut edits, *owner, needed)?;
    }
    members.iter().for_each(|member| edits.restore(*member));
    let (id, summary) = match owners.iter().all(|owner| owner.claim.list().is_some()) {
        _ if owners.is_empty() || in_modules != is_in_modules => return None,
        _ if in_modules => ("additive", "Forget each owner, and have its module declare the grants as members."),
        true => ("use_members", "Delete the list, and declare its entries as resources of their own."),
        false => ("use_members", "Forget each owner, and declare its grants as members."),
    };
    edits.option(id, &format!("{summary} Nothing will remove stray grants any more."))
}

/// The owner takes the grants in its territory. What a crossing owner declares outside of it becomes single grants.
fn keep_owner(view: &View, provider: &dyn Provider, owner: Claimant, others: &[Claimant]) -> Option<FixOption> {
    if view.trail(&owner.resource()).is_some_and(|trail| trail.is_one_name()) {
        return None;
    }
    let (address, mut edits) = (&owner.claim.address, Edits::new(view));
    let theirs = others.iter().flat_map(|other| other.claim.declares.iter().map(move |grant| (*other, grant)));
    // An owner that a fight has left, or whose code now ignores its members, has no territory to go by.
    let (inside, outside): (Vec<_>, Vec<_>) =
        theirs.partition(|(_, grant)| owner.claim.territory.is_none() || owner.claim.covers(grant));
    let is_taken = |grant: &Grant| {
        let mut documents = owner.claim.declares.iter().filter(|own| own.document().is_some() && *own != grant);
        documents.any(|own| (&own.role, &own.member) == (&grant.role, &grant.member))
    };
    if inside.iter().any(|(_, grant)| is_taken(grant) || !provider.can_declare(address.type_and_name().0, grant)) {
        return None;
    }
    let inside: BTreeSet<_> = inside.into_iter().map(|(_, grant)| grant).collect();
    add_grants(&mut edits, provider, owner, &Vec::from_iter(inside));
    // An owner that destroys nothing is made to stand beside the single resources that it lists.
    let may_stay =
        |other: &&Claimant| other.claim.kind.is_single() && owner.claim.behaviour().on_destroy == OnDestroy::Nothing;
    let leaving: Vec<_> = others.iter().filter(|other| !may_stay(other)).collect();
    leaving.iter().for_each(|other| edits.forget(**other));
    let forgotten = leaving.iter().map(|other| other.resource()).collect();
    let mut singles = Singles::new(view, provider, &[]);
    for other in &leaving {
        let own = outside.iter().filter(|(side, _)| side.resource() == other.resource()).map(|(_, grant)| *grant);
        singles.declare(
            &mut edits,
            **other,
            own.filter(|grant| needs_a_new_resource(view, grant, &forgotten)).collect(),
        )?;
    }
    let forget = if leaving.is_empty() { "" } else { ", and forget the other resources" };
    let place = view.trail(&owner.resource()).map_or(address.to_string(), |trail| trail.site().to_string());
    edits.option(
        "keep_owner",
        &format!("Add the members to {place}{forget}. Their teams must then ask its team for each change."),
    )
}
