//! The net change in access. It is told, and judges nothing.

use std::collections::HashMap;

use super::foresight::on as claim_on;
use super::outcome::Outcome;
use super::{Planned, StateStep};
use crate::detect::{View, statements_only_in};
use crate::model::{Access, AccessChange, Act, Claim, ClaimKind, Grant, Resource, Scope};

pub(super) fn on(view: &View, steps: &[StateStep], outcome: &Outcome) -> Access {
    let scope = &view.facts.scope;
    let declares = |side: &Option<(Scope, Claim)>, grant| {
        claim_on(scope, side.as_ref()).is_some_and(|claim| claim.declares(grant))
    };
    let removes =
        |side: &Option<(Scope, Claim)>, grant| claim_on(scope, side.as_ref()).is_some_and(|claim| claim.removes(grant));
    let changing = || steps.iter().map(|own| own.step).filter(|step| !matches!(step.act, Act::Keep | Act::Forget));
    let mut by_grant = HashMap::<_, Vec<_>>::new();
    for step in changing() {
        let claims = step.before.iter().chain(&step.after);
        claims.flat_map(|(_, claim)| &claim.declares).for_each(|grant| by_grant.entry(grant).or_default().push(step));
    }
    let naming = |grant: &Grant| by_grant.get(grant).into_iter().flatten();
    let removers =
        Vec::from_iter(changing().filter(|step| step.after.iter().any(|(_, claim)| claim.kind == ClaimKind::Remove)));
    let change = |grant: &Grant, hidden, others: &[Grant]| {
        let mut versions = others.iter().take_while(|_| grant.document().is_some());
        let other = versions.find(|other| (&other.role, &other.member) == (&grant.role, &grant.member));
        AccessChange {
            scope: scope.clone(),
            grant: grant.clone(),
            role_name: view.role_name(grant).map(str::to_owned),
            who: view.who(grant).clone(),
            hidden,
            statements: statements_only_in(view, grant, other),
        }
    };
    let gains = outcome.gained.iter().filter(|grant| !grant.has_symbols()).map(|grant| {
        let is_shown = naming(grant).any(|step| declares(&step.after, grant) && !declares(&step.before, grant));
        change(grant, !is_shown, &outcome.lost)
    });
    let loses = outcome.lost.iter().map(|grant| {
        let is_shown = naming(grant).any(|step| declares(&step.before, grant))
            || removers.iter().any(|step| removes(&step.after, grant));
        change(grant, !is_shown, &outcome.gained)
    });
    Access { gains: gains.collect(), loses: loses.collect(), ..Access::default() }
}

/// The resources of which a plan does not tell who gains and who loses.
pub fn untold(plans: &[Planned]) -> Access {
    let steps = plans.iter().flat_map(Planned::steps).filter(|own| own.step.act != Act::Keep);
    let unknown = steps.filter(|own| own.step.is_unknown()).map(|own| own.resource());
    let not_followed = plans.iter().flat_map(|own| {
        own.plan.unfollowed.iter().map(|address| Resource { state: own.state.clone(), address: address.clone() })
    });
    let unknown = Vec::from_iter(unknown.collect::<std::collections::BTreeSet<_>>());
    Access { unknown, not_followed: not_followed.collect(), ..Access::default() }
}
