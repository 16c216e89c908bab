//! The net change in access. It is told, and judges nothing.

use std::collections::HashMap;

use super::foresight::on as claim_on;
use super::outcome::Outcome;
use super::{Planned, StateStep};
use crate::detect::View;
use crate::model::{
    Access, AccessChange, Act, Action, Claim, ClaimKind, Grant, Member, Resource, Role, Scope, Statement,
};

type Versions<'a> = HashMap<(&'a Role, &'a Member), &'a Grant>;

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
    let [gained, lost]: [Versions; 2] = [&outcome.gained, &outcome.lost]
        .map(|all| all.iter().filter_map(|grant| Some((grant.slot()?, grant))).collect());
    let gains = outcome.gained.iter().filter(|grant| !grant.has_symbols()).flat_map(|grant| {
        let is_shown = naming(grant).any(|step| declares(&step.after, grant) && !declares(&step.before, grant));
        told(view, Action::Added, grant, !is_shown, &lost)
    });
    let loses = outcome.lost.iter().flat_map(|grant| {
        let is_shown = naming(grant).any(|step| declares(&step.before, grant))
            || removers.iter().any(|step| removes(&step.after, grant));
        told(view, Action::Removed, grant, !is_shown, &gained)
    });
    Access { gains: gains.collect(), loses: loses.collect(), ..Access::default() }
}

/// The grant; or for a document, what really comes or goes with it, and for whom. `others` go the other way.
fn told(view: &View, action: Action, grant: &Grant, hidden: bool, others: &Versions) -> Vec<AccessChange> {
    let (documents, other) = (view.cloud.documents(), grant.slot().and_then(|slot| others.get(&slot).copied()));
    let (new, old) = if action == Action::Added { (Some(grant), other) } else { (other, Some(grant)) };
    let versions = new.and_then(Grant::document).zip(old.and_then(Grant::document));
    if versions.is_some_and(|(new, old)| documents.rewriting(new, old).is_some_and(|own| !own.are_deleted)) {
        return Vec::new();
    }
    let each = documents.with_admissions(grant, other).into_iter().filter_map(|grant| {
        let statements = documents.statements(&grant, other);
        (other.is_none() || !statements.is_empty()).then(|| AccessChange {
            scope: view.facts.scope.clone(),
            role_name: view.role_name(&grant).map(str::to_owned),
            who: view.who(&grant).clone(),
            hidden,
            hit: Default::default(),
            statements: Statement::texts(&statements),
            grant,
        })
    });
    each.collect()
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
