//! What only a plan shows.

use std::collections::BTreeMap;

use crate::detect::{Facts, Foreseen, Sign, find_flaws};
use crate::history::StateHistory;
use crate::model::{
    Act, Address, Cause, Claim, Code, Dialects, Flaw, FlawedBlock, Grant, Granting, Kind, Plan, Resource, Scope,
    StateName, Step,
};
use crate::terraform::StateSnapshot;

/// What a state would say after an apply.
pub struct After {
    pub claims: BTreeMap<Scope, Vec<Claim>>,
    pub flaws: Vec<FlawedBlock>,
}

pub fn claims_after(plan: &Plan, code: Option<&Code>, dialects: Dialects) -> After {
    let mut snapshot = StateSnapshot { shared: plan.shared.clone(), ..StateSnapshot::default() };
    for step in plan.steps.iter().filter(|step| !matches!(step.act, Act::Destroy | Act::Forget)) {
        match step.after.clone() {
            Some((scope, claim)) => snapshot.claims.entry(scope).or_default().push(claim),
            None => snapshot.unknown.push(step.address.clone()),
        }
    }
    After { flaws: find_flaws(&snapshot, code, index_shifts(plan), dialects), claims: snapshot.claims }
}

/// Whether a grant that one step destroys is the other's to create, at another index of the same block.
fn is_shift(from: &Step, to: &Step) -> bool {
    let is_indexed = |step: &Step| step.address.key().starts_with('[') && !step.address.key().starts_with("[\"");
    from.address != to.address
        && is_indexed(from)
        && is_indexed(to)
        && from.address.unkeyed() == to.address.unkeyed()
        && from.before.as_ref().is_some_and(|(_, claim)| claim.territory.is_none())
}

/// For each grant that a step writes, the other steps that destroy it.
fn races<'a>(steps: &[&'a Step]) -> Vec<(&'a Grant, &'a Step, &'a Step)> {
    let destroys: Vec<_> = steps.iter().filter_map(|step| Some((*step, step.destroys()?))).collect();
    let mut races = Vec::new();
    for (to, (scope, claim)) in steps.iter().filter_map(|step| Some((*step, step.writes()?))) {
        for (from, (_, old)) in destroys.iter().filter(|(from, (old_scope, _))| {
            old_scope == scope && (from.address != to.address || to.act == Act::ReplaceCreatingFirst)
        }) {
            let harmed = claim.declares.iter().filter(|grant| old.takes_with_it(grant));
            races.extend(harmed.map(|grant| (grant, *from, to)));
        }
    }
    races
}

fn index_shifts(plan: &Plan) -> Vec<(Address, Flaw)> {
    let steps: Vec<_> = plan.steps.iter().filter(|step| step.act != Act::Keep).collect();
    let shifted =
        races(&steps).into_iter().filter(|(_, from, to)| is_shift(from, to)).map(|(_, from, _)| from.address.block());
    let flaws = shifted.collect::<std::collections::BTreeSet<_>>().into_iter().map(|block| {
        let instances =
            plan.steps.iter().filter(|step| step.address.block() == block).filter_map(|step| step.before.as_ref());
        let grants = instances.map(|(scope, claim)| Granting::of(scope, claim)).collect();
        (
            block,
            Flaw {
                kind: Kind::UnstableKey,
                cause: Some(Cause::CountIndex),
                grants,
                shared: Vec::new(),
                holds_more: false,
                fixed_with: None,
            },
        )
    });
    flaws.collect()
}

/// What the steps would do on one scope, from its facts as they are before the apply.
pub fn of(state: &StateName, steps: &[&Step], facts: &Facts) -> Vec<Foreseen> {
    let resource = |step: &Step| Resource { state: state.clone(), address: step.address.clone() };
    let foresee = |sign, grant: &Grant, step| Foreseen { sign, grant: grant.clone(), resource: resource(step) };
    let destroys: Vec<_> = steps.iter().filter_map(|step| Some((*step, on(&facts.scope, step.destroys())?))).collect();
    let writes: Vec<_> = steps.iter().filter_map(|step| Some((*step, on(&facts.scope, step.writes())?))).collect();
    let mut foreseen = Vec::new();
    for (grant, from, to) in races(steps) {
        if !is_shift(from, to) && on(&facts.scope, to.writes()).is_some() {
            foreseen.push(foresee(Sign::Race(resource(from)), grant, to));
        }
    }
    for (step, claim) in &destroys {
        let live = facts.live.iter().flat_map(|live| &live.policy.grants);
        foreseen
            .extend(live.filter(|grant| claim.takes_with_it(grant)).map(|grant| foresee(Sign::Destroyed, grant, step)));
    }
    for (step, claim) in &writes {
        if step.act == Act::Respell {
            let sign = Sign::Respelled(step.respelled.clone());
            foreseen.extend(claim.declares.iter().map(|grant| foresee(sign.clone(), grant, step)));
        } else if let (Act::Create | Act::Replace, Some(_), [grant]) =
            (step.act, &claim.assignment, &claim.declares[..])
        {
            let declaring =
                |claims: &[(&Step, &Claim)]| claims.iter().filter(|(_, other)| other.declares(grant)).count();
            if declaring(&writes) > 1 || (declaring(&destroys) == 0 && is_assigned(grant, &resource(step), facts)) {
                foreseen.push(foresee(Sign::Exists, grant, step));
            }
        }
    }
    foreseen
}

/// The claim, if it is on this scope. A step that moves a grant touches two.
pub fn on<'a>(scope: &Scope, claim: Option<&'a (Scope, Claim)>) -> Option<&'a Claim> {
    claim.filter(|(claimed, _)| claimed == scope).map(|(_, claim)| claim)
}

fn is_assigned(grant: &Grant, creator: &Resource, facts: &Facts) -> bool {
    // Where the policy is only assumed, the creator's own old claim proves nothing.
    let is_anothers = |state: &StateHistory| {
        let mut claims = state.claims().iter();
        claims.any(|claim| claim.declares(grant) && (state.name != creator.state || claim.address != creator.address))
    };
    facts.live.as_ref().is_some_and(|live| {
        live.policy.records.contains_key(grant)
            || (live.policy.grants.contains(grant) && facts.states.iter().any(is_anothers))
    })
}
