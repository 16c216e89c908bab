//! Who fights over a grant.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::view::{Claimant, View};
use crate::history::StateHistory;
use crate::model::{Cause, ClaimKind, Grant, Resource, Side, Territory};

const REMOVERS_KEPT: usize = 8;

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

    /// With hundreds of rival owners, each grant has nearly all of them against it. So a grant keeps its first few, and
    /// those that no other grant has `listed` yet: its finding still names them all.
    pub fn thin_out(&mut self, listed: &mut HashSet<(Territory, Resource)>) {
        let mut removers = 0;
        self.resources.retain(|(resource, side)| {
            removers += usize::from(*side == Side::Removes);
            *side != Side::Removes
                || listed.insert((self.territory.clone(), resource.clone()))
                || removers <= REMOVERS_KEPT
        });
        self.resources.shrink_to_fit();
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
