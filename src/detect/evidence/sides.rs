//! Who fights over a grant.

use serde::{Deserialize, Serialize};

use super::view::{Claimant, View};
use crate::detect::draft::side;
use crate::history::StateHistory;
use crate::model::{Cause, ClaimKind, Grant, Resource, Side, Territory};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sides {
    pub cause: Cause,
    /// The finding is one for all the grants that are fought over in this.
    pub territory: Territory,
    pub resources: Vec<(Resource, Side)>,
}

impl Sides {
    pub fn new(grant: &Grant, cause: Cause, claimants: &[Claimant], mut resources: Vec<(Resource, Side)>) -> Self {
        let territories =
            claimants.iter().flat_map(|claimant| claimant.claim.territories()).filter(|own| own.covers(grant));
        let leading = territories.min_by_key(|territory| territory.precedence());
        resources.sort();
        Self { cause, territory: leading.cloned().unwrap_or_else(|| Territory::role_of(grant)), resources }
    }

    /// None unless there is someone on each side.
    pub fn of_conflict(grant: &Grant, declarers: &[Claimant], removers: &[Claimant]) -> Option<Self> {
        if declarers.is_empty() || removers.is_empty() {
            return None;
        }
        let all = [declarers, removers].concat();
        let on_principle = removers.iter().all(|remover| remover.claim.kind == ClaimKind::Remove);
        // Owners that only take the grant along with their own writes do not fight each other.
        let by_the_way =
            removers.iter().all(|remover| remover.claim.territory.as_ref().is_some_and(|own| !own.covers(grant)));
        let cause = match (on_principle, by_the_way) {
            (true, _) => Cause::MemberVsRemove,
            (_, true) => leading_pair(&all[..=declarers.len()]),
            _ => leading_pair(&all),
        };
        Some(Self::new(grant, cause, &all, [side(declarers, Side::Declares), side(removers, Side::Removes)].concat()))
    }

    pub fn states<'a>(&self, view: &View<'a>) -> impl Iterator<Item = &'a StateHistory> {
        self.resources.iter().filter_map(|(resource, _)| view.state(&resource.state))
    }

    /// The resources that are on this side, alone or as well as on the other.
    pub fn on(&self, wanted: Side) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(move |(_, side)| [wanted, Side::Both].contains(side)).map(|(resource, _)| resource)
    }
}

/// The cause that names the two leading kinds among some claims.
pub fn leading_pair(claimants: &[Claimant]) -> Cause {
    use ClaimKind::{Binding, Document, Exclusive, Member, Policy, Remove};
    let mut kinds: Vec<_> = claimants.iter().map(|claimant| claimant.claim.kind).collect();
    kinds.sort_by_key(|kind| kind.precedence());
    match (kinds.first().unwrap_or(&Member), kinds.get(1).unwrap_or(&Member)) {
        (Policy, Policy) => Cause::PolicyVsPolicy,
        (Policy, Binding | Exclusive) => Cause::PolicyVsBinding,
        (Policy, Document | Member | Remove) => Cause::PolicyVsMember,
        (Binding, Policy | Binding) => Cause::BindingVsBinding,
        (Binding, Exclusive) => Cause::ExclusiveVsBinding,
        (Binding, Document | Member | Remove) => Cause::BindingVsMember,
        (Exclusive, Policy | Binding | Exclusive) => Cause::ExclusiveVsExclusive,
        (Exclusive, Document | Member | Remove) => Cause::ExclusiveVsMember,
        (Document, _) => Cause::DocumentVsDocument,
        // Both own what one holder has.
        (Member, Member) => Cause::BindingVsBinding,
        (Member | Remove, Policy | Binding | Exclusive | Document | Member | Remove) => Cause::MemberVsRemove,
    }
}
