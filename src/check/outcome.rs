//! Plays plans on a scope's facts, as the providers would.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::foresight::{self, on};
use super::{Check, Planned, StateStep};
use crate::detect::{Facts, Foreseen, Live, Sign};
use crate::history::{Edition, StateHistory};
use crate::model::{
    Act, Action, Apply, Cause, Change, Claim, Cloud, Grant, Policy, Renewed, Resource, Scope, Time, Unapplied,
};

const TICK: Duration = Duration::from_micros(1);

/// What the code has and the state has not is the plan's own doing, and no part of what was there before it.
pub fn start_from_the_state(planned: &Planned, facts: &mut Facts, now: Time) {
    let before = planned
        .plan
        .steps
        .iter()
        .filter(|step| !step.is_imported)
        .filter_map(|step| on(&facts.scope, step.before.as_ref()));
    let before: Vec<_> = before.filter(|_| planned.is_alone).cloned().collect();
    if !before.is_empty() {
        let editions = vec![Edition::new(Apply { serial: 0, after: None, at: now }, before)];
        facts.states.push(StateHistory { editions, ..StateHistory::new(planned.state.clone(), now) });
    }
    let own = facts.states.iter_mut().filter(|state| state.name == planned.state);
    for edition in own.filter_map(|state| state.editions.last_mut()) {
        let applied = edition.claims.iter().filter_map(|claim| match &claim.unapplied {
            None => Some(claim.clone()),
            Some(_) if planned.is_source_its_own => claim.as_in_state().map(Into::into),
            Some(_) if claim.is_awaited() => None,
            Some(own) => Some(
                Claim {
                    unapplied: Some(Unapplied { awaited: Vec::new(), ..*own.clone() }.into()),
                    ..Claim::clone(claim)
                }
                .into(),
            ),
        });
        *edition = Edition::new(edition.apply, applied.collect::<Vec<Arc<Claim>>>());
    }
}

/// Where no policy could be read, what is declared is taken to be live, so that a destroy still shows whom it harms.
pub fn assume_live(facts: &mut Facts, now: Time) {
    let claims = facts.states.iter().flat_map(StateHistory::claims);
    let policy = || claims.flat_map(|claim| claim.declares.clone()).collect();
    facts.live.get_or_insert_with(|| Live {
        policy: policy(),
        baseline: now,
        read_at: now,
        current: true,
        gone: false,
    });
}

#[derive(Default)]
pub struct Outcome {
    pub gained: Vec<Grant>,
    pub lost: Vec<Grant>,
    /// Those of the lost ones that a step revokes. The others go with an object that is made anew.
    pub revoked: BTreeSet<Grant>,
}

/// `is_assumed` says that the policy could not be read.
pub(super) fn apply(check: &Check, steps: &[StateStep], facts: &mut Facts, is_assumed: bool) -> Outcome {
    let Some(live) = &mut facts.live else { return Outcome::default() };
    // The plan has just seen these in the cloud.
    let kept =
        steps.iter().map(|own| own.step).filter(|step| step.act == Act::Keep && (step.is_imported || is_assumed));
    let kept = kept.filter_map(|step| on(&facts.scope, step.after.as_ref()));
    live.policy.grants.extend(kept.flat_map(|claim| claim.declares.clone()));
    let (cloud, at_first) = (facts.clouds.of(&facts.scope), live.policy.grants.clone());
    let mut dropped: Vec<_> =
        check.plans.iter().flat_map(|planned| renew(planned, steps, cloud, &facts.scope, &mut live.policy)).collect();
    let before = live.policy.grants.clone();
    facts.foreseen = foresight::of(steps, facts);
    let apply = Apply { serial: 0, after: Some(check.now), at: check.now + TICK };
    for planned in check.plans {
        write_state(planned, apply, facts, check.now);
    }
    let Some(live) = &mut facts.live else { return Outcome::default() };
    play(steps, &facts.scope, &mut live.policy);
    dropped.retain(|lost| !live.policy.grants.contains(&lost.grant));
    facts.foreseen.extend(dropped);
    let after = &live.policy.grants;
    let (gained, lost) =
        (after.difference(&at_first).cloned().collect(), at_first.difference(after).cloned().collect());
    let revoked: BTreeSet<_> = before.difference(after).cloned().collect();
    // Only for `revoked`: a change that has not happened is part of no cycle.
    let declared =
        BTreeSet::from_iter(facts.states.iter().flat_map(StateHistory::claims).flat_map(|claim| &claim.declares));
    let between = Some((check.now, check.now + 2 * TICK));
    let removal = |grant: &Grant| Change {
        grant: grant.clone(),
        action: Action::Removed,
        at: apply.at,
        between,
        actor: None,
        writer: None,
    };
    let removals = Vec::from_iter(revoked.iter().filter(|grant| !declared.contains(grant)).map(removal));
    facts.changes.extend(removals);
    Outcome { gained, lost, revoked }
}

fn write_state(Planned { state: name, plan, after, .. }: &Planned, apply: Apply, facts: &mut Facts, now: Time) {
    if facts.states.iter().all(|state| state.name != *name) {
        facts.states.push(StateHistory::new(name.clone(), now));
    }
    for state in facts.states.iter_mut().filter(|state| state.name == *name) {
        state.editions.push(Edition::new(apply, after.claims.get(&facts.scope).cloned().unwrap_or_default()));
        state.flaws = if facts.scope == Scope::code_of(name) { after.flaws.clone() } else { Vec::new() };
        state.applies.push(apply.into());
        (state.is_planned, state.watched, state.failing) = (true, true, false);
        state.is_partly_planned = plan.is_partial;
        (state.uncreated, state.open_ended) = (after.uncreated.clone(), after.open_ended.clone());
        state.read_with(after.code.clone().or(state.code.clone()));
    }
}

/// Takes out the grants that go with a scope or a principal that the plan makes anew, and gives them.
fn renew(
    planned: &Planned,
    steps: &[StateStep],
    cloud: &dyn Cloud,
    scope: &Scope,
    policy: &mut Policy,
) -> Vec<Foreseen> {
    let mut dropped = Vec::<Foreseen>::new();
    for renewal in &planned.plan.renewals {
        let cause = match renewal.object {
            Renewed::Scope(_) | Renewed::Holder(..) => Cause::ParentReplaced,
            Renewed::Principal(_) | Renewed::DeletedHolder(..) => Cause::PrincipalReplaced,
            Renewed::Role(_) => Cause::RoleDeleted,
        };
        let resource = Resource { state: planned.state.clone(), address: renewal.address.clone() };
        for grant in policy.grants.extract_if(.., |grant| renewal.drops(cloud, scope, grant)) {
            policy.records.remove(&grant);
            dropped.push(Foreseen { sign: Sign::Dropped(cause), grant, resource: resource.clone() });
        }
        let (Renewed::Holder(home, principal) | Renewed::DeletedHolder(home, principal)) = &renewal.object else {
            continue;
        };
        let is_written =
            |grant| steps.iter().any(|own| on(scope, own.step.writes()).is_some_and(|claim| claim.covers(grant)));
        let naming = policy.grants.iter().filter_map(|grant| {
            let rest = cloud.documents().without(grant.document()?, home, principal)?;
            (!is_written(grant)).then(|| (grant.clone(), rest))
        });
        for (grant, rest) in Vec::from_iter(naming) {
            policy.grants.remove(&grant);
            policy.grants.insert(Grant { condition: Some(rest.into()), ..grant.clone() });
            // Two of its principals may be made anew, and only the first version is declared.
            let declared = dropped.iter().map(|own| &own.grant).find(|own| own.slot() == grant.slot()).cloned();
            let (sign, grant) = (Sign::Dropped(Cause::PrincipalReplaced), declared.unwrap_or(grant));
            dropped.push(Foreseen { sign, grant, resource: resource.clone() });
        }
    }
    dropped
}

fn play(steps: &[StateStep], scope: &Scope, policy: &mut Policy) {
    let steps: Vec<_> = steps.iter().map(|own| own.step).collect();
    for claim in steps.iter().filter_map(|step| on(scope, step.destroys())) {
        for grant in claim.takes_from(&policy.grants) {
            policy.grants.remove(&grant);
        }
        claim.declares.iter().for_each(|grant| drop(policy.records.remove(grant)));
    }
    for grant in steps.iter().flat_map(|step| step.unlists(scope)) {
        policy.grants.remove(grant);
    }
    let mut writes: Vec<_> =
        steps.iter().filter_map(|step| Some((on(scope, step.writes())?, step.open_ended))).collect();
    writes.sort_by_key(|(claim, _)| claim.kind.precedence());
    for (claim, open_ended) in writes {
        if claim.territory.is_some() && !open_ended {
            policy.grants.retain(|grant| !claim.removes(grant));
        }
        policy.grants.extend(claim.declares.iter().cloned());
    }
}
