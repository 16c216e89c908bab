//! For access that a plan would take away by the way: with a rename, a destroy, or an owner that lacks a member.

use super::edits::Edits;
use super::fight::sides;
use super::{hcl, owner};
use crate::detect::{Claimant, Sign, View};
use crate::model::{Cause, ClaimKind, Finding, FixOption, Kind, Resource, Side};

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    let destroyed = destroyed(view, finding);
    let options = [rename(view, finding, &destroyed), forget(view, &destroyed), add_members(view, finding)];
    options.into_iter().flatten().collect()
}

/// The resources that leave the code, and take one of the finding's grants with them.
fn destroyed<'a>(view: &View<'a>, finding: &Finding) -> Vec<Claimant<'a>> {
    let signs = view.facts.foreseen.iter().filter(|sign| finding.grants.iter().any(|shown| shown.grant == sign.grant));
    let resources = signs.filter_map(|foreseen| match &foreseen.sign {
        Sign::Race(destroyed) => Some(destroyed),
        Sign::Destroyed => Some(&foreseen.resource),
        _ => None,
    });
    let gone = resources.filter(|resource| view.claims_of(resource).next().is_none());
    let last_claim = |Resource { state, address }: &Resource| {
        let state = view.state(state)?;
        let mut claims = state.editions.iter().rev().flat_map(|edition| &edition.claims);
        Some(Claimant { state, claim: claims.find(|claim| claim.address == *address)? })
    };
    gone.collect::<std::collections::BTreeSet<_>>().into_iter().filter_map(last_claim).collect()
}

/// Only where one resource takes the place of another of its type.
fn rename(view: &View, finding: &Finding, destroyed: &[Claimant]) -> Option<FixOption> {
    let created: Vec<_> = finding.resources.iter().filter(|involved| involved.side == Side::Declares).collect();
    let ([old], [new]) = (destroyed, &created[..]) else { return None };
    let (from, to) = (&old.claim.address, &new.resource.address);
    let is_rename = finding.cause == Some(Cause::DestroyRacesCreate)
        && old.state.name == new.resource.state
        && old.state.uncreated.contains(to)
        && from.type_and_name().0 == to.type_and_name().0;
    let mut edits = is_rename.then(|| Edits::new(view))?;
    edits.add(*old, &hcl::moved(from, to));
    edits.option("move", "Tell Terraform that it is one resource under a new name, so that nothing is destroyed.")
}

fn forget(view: &View, destroyed: &[Claimant]) -> Option<FixOption> {
    let mut edits = (!destroyed.is_empty()).then(|| Edits::new(view))?;
    destroyed.iter().for_each(|side| edits.drop_from_state(*side));
    edits.option("forget", "Take what leaves the code out of the state too, without destroying it. Its grants stay.")
}

fn add_members(view: &View, finding: &Finding) -> Option<FixOption> {
    let [owner] = sides(view, finding).filter(|_| finding.kind == Kind::Revoked)?[..] else { return None };
    // The one document of an owner has no list to add to.
    view.claims_of(&owner.resource()).next().filter(|_| owner.claim.kind != ClaimKind::Document)?;
    let grants: Vec<_> = finding.grants.iter().map(|shown| &shown.grant).collect();
    let (provider, mut edits) = (view.cloud.provider()?, Edits::new(view));
    if grants.iter().any(|grant| !provider.can_declare(owner.claim.address.type_and_name().0, grant)) {
        return None;
    }
    owner::add_grants(&mut edits, provider, owner, &grants);
    edits.option("add_members", "Have the owner list those who hold the access today.")
}
