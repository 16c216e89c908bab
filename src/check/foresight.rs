//! What only a plan shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::StateStep;
use crate::detect::{Facts, Foreseen, Sign, find_flaws};
use crate::history::StateHistory;
use crate::model::{
    Act, Address, Cause, Claim, Clouds, Code, Flaw, FlawedBlock, Grant, Granting, Kind, Plan, Resource, Scope,
    StateName, Step,
};
use crate::terraform::StateSnapshot;

/// What a state would say after an apply.
pub struct After {
    pub claims: BTreeMap<Scope, Vec<Claim>>,
    pub flaws: Vec<FlawedBlock>,
    /// These three are as `StateHistory` has them.
    pub code: Option<Arc<Code>>,
    pub uncreated: Arc<BTreeSet<Address>>,
    pub open_ended: Arc<BTreeSet<Address>>,
}

pub fn claims_after(state: &StateName, plan: &Plan, code: Option<&Code>, clouds: Clouds) -> After {
    let mut snapshot = StateSnapshot { shared: plan.shared.clone(), ..StateSnapshot::default() };
    for step in plan.steps.iter().filter(|step| !matches!(step.act, Act::Destroy | Act::Forget)) {
        match step.after.clone() {
            Some((scope, claim)) => snapshot.claims.entry(scope).or_default().push(claim),
            None => snapshot.unknown.push(step.address.clone()),
        }
    }
    let addresses = |is_new: bool| -> BTreeSet<_> {
        let steps = plan.steps.iter().filter(|step| (step.act == Act::Create && !step.is_imported) == is_new);
        steps.flat_map(|step| [step.address.clone(), step.address.unkeyed()]).collect()
    };
    After {
        flaws: find_flaws(&snapshot, code, index_shifts(state, plan), clouds),
        claims: snapshot.claims,
        code: plan.code.clone().map(Arc::new),
        uncreated: Arc::new(&addresses(true) - &addresses(false)),
        open_ended: Arc::new(
            plan.steps.iter().filter(|step| step.open_ended).map(|step| step.address.clone()).collect(),
        ),
    }
}

/// Whether a grant that one step destroys is the other's to create, at another index of the same block.
fn is_shift(from: StateStep, to: StateStep) -> bool {
    let (is_one_state, from, to) = (from.state == to.state, from.step, to.step);
    let is_indexed = |step: &Step| step.address.key().starts_with('[') && !step.address.key().starts_with("[\"");
    is_one_state
        && from.address != to.address
        && is_indexed(from)
        && is_indexed(to)
        && from.address.unkeyed() == to.address.unkeyed()
        && from.before.as_ref().is_some_and(|(_, claim)| claim.territory.is_none())
}

/// For each grant that a step writes, the other steps that destroy it.
fn races<'a>(steps: &[StateStep<'a>]) -> Vec<(&'a Grant, StateStep<'a>, StateStep<'a>)> {
    let mut written = BTreeMap::<_, (BTreeSet<_>, BTreeMap<_, Vec<_>>)>::new();
    for (to, (scope, claim)) in steps.iter().filter_map(|own| Some((*own, own.step.writes()?))) {
        let (grants, writers) = written.entry(scope).or_default();
        grants.extend(claim.declares.iter().cloned());
        claim.declares.iter().for_each(|grant| writers.entry(grant.clone()).or_default().push((grant, to)));
    }
    let mut races = Vec::new();
    for (from, (scope, old)) in steps.iter().filter_map(|own| Some((*own, own.step.destroys()?))) {
        let Some((grants, writers)) = written.get(scope) else { continue };
        let harmed = old.takes_from(grants).into_iter().flat_map(|grant| &writers[&grant]);
        let is_a_race = |to: &StateStep| from.resource() != to.resource() || to.step.act == Act::ReplaceCreatingFirst;
        races.extend(harmed.filter(|(_, to)| is_a_race(to)).map(|(grant, to)| (*grant, from, *to)));
    }
    races
}

fn index_shifts(state: &StateName, plan: &Plan) -> Vec<(Address, Flaw)> {
    let steps: Vec<_> =
        plan.steps.iter().filter(|step| step.act != Act::Keep).map(|step| StateStep { state, step }).collect();
    let shifted = races(&steps)
        .into_iter()
        .filter(|(_, from, to)| is_shift(*from, *to))
        .map(|(_, from, _)| from.step.address.block());
    let flaws = shifted.collect::<BTreeSet<_>>().into_iter().map(|block| {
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
pub(super) fn of(steps: &[StateStep], facts: &Facts) -> Vec<Foreseen> {
    let foresee =
        |sign, grant: &Grant, own: &StateStep| Foreseen { sign, grant: grant.clone(), resource: own.resource() };
    let destroys: Vec<_> =
        steps.iter().filter_map(|own| Some((*own, on(&facts.scope, own.step.destroys())?))).collect();
    let writes: Vec<_> = steps.iter().filter_map(|own| Some((*own, on(&facts.scope, own.step.writes())?))).collect();
    let mut foreseen = Vec::new();
    for (grant, from, to) in races(steps) {
        if !is_shift(from, to) && on(&facts.scope, to.step.writes()).is_some() {
            foreseen.push(foresee(Sign::Race(from.resource()), grant, &to));
        }
    }
    for (step, claim) in &destroys {
        let taken = facts.live.iter().flat_map(|live| claim.takes_from(&live.policy.grants));
        foreseen.extend(taken.map(|grant| foresee(Sign::Destroyed, &grant, step)));
    }
    for own in steps {
        foreseen.extend(own.step.unlists(&facts.scope).map(|grant| foresee(Sign::Unlisted, grant, own)));
    }
    for (own, claim) in &writes {
        if own.step.act == Act::Respell {
            let sign = Sign::Respelled(own.step.respelled.clone());
            foreseen.extend(claim.declares.iter().map(|grant| foresee(sign.clone(), grant, own)));
        } else if let (Act::Create | Act::Replace, Some(_), [grant]) =
            (own.step.act, &claim.assignment, &claim.declares[..])
        {
            let declaring =
                |claims: &[(StateStep, &Claim)]| claims.iter().filter(|(_, other)| other.declares(grant)).count();
            if declaring(&writes) > 1 || (declaring(&destroys) == 0 && is_assigned(grant, &own.resource(), facts)) {
                foreseen.push(foresee(Sign::Exists, grant, own));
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
