//! The same rules as a scan's, on the world as some plans would leave it. No I/O.
//!
//! Each scope is judged before and after the plans are played on it, all together. The difference says what they are to
//! blame for.

mod access;
mod foresight;
mod outcome;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use access::untold;
pub use foresight::{After, claims_after};

use crate::detect::{self, Facts, Memory, Settings, View};
use crate::lifecycle::{self, Tracked};
use crate::model::{
    Access, Cause, Effect, Finding, FindingId, FindingResource, Grant, Ignores, Kind, NotChecked, Plan, Resource, Side,
    StateName, Status, Step, Time,
};

/// The plan of one state.
pub struct Planned {
    pub state: StateName,
    pub plan: Plan,
    pub after: After,
    /// No state is watched, so the plan's own `prior_state` stands for its state.
    pub is_alone: bool,
    /// Its state's source is very likely the code that is being checked.
    pub is_source_its_own: bool,
}

/// A step, with the state whose plan has it.
#[derive(Clone, Copy)]
struct StateStep<'a> {
    state: &'a StateName,
    step: &'a Step,
}

impl StateStep<'_> {
    fn resource(&self) -> Resource {
        Resource { state: self.state.clone(), address: self.step.address.clone() }
    }
}

impl Planned {
    fn steps(&self) -> impl Iterator<Item = StateStep<'_>> {
        self.plan.steps.iter().map(|step| StateStep { state: &self.state, step })
    }
}

pub struct Check<'a> {
    pub plans: &'a [Planned],
    pub settings: Settings,
    pub ignores: &'a Ignores,
    pub now: Time,
}

#[derive(Default)]
pub struct Difference {
    pub findings: Vec<Finding>,
    pub fixed: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    pub access: Access,
}

impl Check<'_> {
    pub fn on(&self, mut facts: Facts, memory: &Memory, open: &[Tracked]) -> Difference {
        let steps = self.plans.iter().flat_map(Planned::steps);
        let steps: Vec<_> = steps.filter(|own| own.step.scopes().any(|scope| *scope == facts.scope)).collect();
        // A check cannot wait for a lock or an outage to end, so each state counts as it was last read.
        facts.states.iter_mut().for_each(|state| state.failing = false);
        self.plans.iter().for_each(|planned| outcome::start_from_the_state(planned, &mut facts, self.now));
        let is_assumed = facts.live.is_none();
        outcome::assume_live(&mut facts, self.now);
        let (mut before, memory) = self.judge(&facts, memory, open);
        let guessed = self.guessed_from_new_code(&facts, &before, open);
        let outcome = outcome::apply(self, &steps, &mut facts, is_assumed);
        let (after, _) = self.judge(&facts, &memory, &before);
        // Such a fight is an old one only if it goes on, and this apply takes nothing away in it.
        let goes_on_calmly = |id| {
            let same =
                after.iter().map(|record| &record.finding).find(|own| own.id == id && own.status == Status::Open);
            same.is_some_and(|own| own.grants.iter().all(|shown| !outcome.revoked.contains(&shown.grant)))
        };
        before.retain(|record| !guessed.contains(&record.finding.id) || goes_on_calmly(record.finding.id.clone()));
        let is_ours = |finding: &Finding| self.involves(finding, &outcome.revoked);
        // Whom an owner with unknown members would remove is not known either.
        let is_guess = |finding: &Finding| {
            let is_open_ended = |involved: &FindingResource| {
                steps.iter().any(|own| own.step.open_ended && own.resource() == involved.resource)
            };
            finding.kind == Kind::Unexpected && finding.resources.iter().any(is_open_ended)
        };
        let view = View::new(&facts, self.settings, self.now);
        let (not_checked, access) = (detect::doubts_about_claims(&view), access::on(&view, &steps, &outcome));
        let mut difference = Difference { not_checked, access, ..Difference::default() };
        for Tracked { mut finding, .. } in
            after.into_iter().filter(|record| is_ours(&record.finding) && !is_guess(&record.finding))
        {
            let earlier = before
                .iter()
                .map(|record| &record.finding)
                .find(|earlier| earlier.id == finding.id && earlier.status == Status::Open);
            match finding.status {
                Status::Open => {
                    finding.effect = Some(effect(&finding, earlier));
                    difference.findings.push(finding);
                }
                Status::Resolved if earlier.is_some() => difference.fixed.push(finding),
                _ => {}
            }
        }
        difference
    }

    /// The fights before the apply that rest on a list which only the code being checked is known to write. A state
    /// has such a list either way, so the pull request itself may have added it to the code.
    fn guessed_from_new_code(&self, facts: &Facts, before: &[Tracked], open: &[Tracked]) -> BTreeSet<FindingId> {
        let is_such_a_list = |involved: &FindingResource| {
            let Resource { state, address } = &involved.resource;
            let mut claims =
                facts.states.iter().filter(|own| own.name == *state).flat_map(|own| own.claims_of(address));
            involved.side != Side::Declares
                && self.plans.iter().any(|planned| planned.is_source_its_own && planned.state == *state)
                && claims.any(|claim| claim.list().is_some() && claim.territory.is_some() && !claim.lenient)
        };
        let fights = before.iter().map(|record| &record.finding).filter(|finding| finding.fight);
        let unproven = fights.filter(|finding| open.iter().all(|record| record.finding.id != finding.id));
        unproven
            .filter(|finding| finding.resources.iter().any(is_such_a_list))
            .map(|finding| finding.id.clone())
            .collect()
    }

    /// What would be open or ignored, and what that ends.
    fn judge(&self, facts: &Facts, memory: &Memory, earlier: &[Tracked]) -> (Vec<Tracked>, Memory) {
        let standing = earlier.iter().filter(|record| matches!(record.finding.status, Status::Open | Status::Ignored));
        let view = View::new(facts, self.settings, self.now);
        let verdict = detect::judge(&view, memory);
        (
            lifecycle::advance(&view, verdict.drafts, &standing.cloned().collect::<Vec<_>>(), self.ignores),
            verdict.memory,
        )
    }

    fn involves(&self, finding: &Finding, revoked: &BTreeSet<Grant>) -> bool {
        finding.kind != Kind::Unmanaged
            && (finding
                .resources
                .iter()
                .any(|involved| self.plans.iter().any(|own| own.state == involved.resource.state))
                || finding.grants.iter().any(|shown| revoked.contains(&shown.grant)))
    }
}

/// An old finding that gains a grant, or gets more severe, is new trouble.
fn effect(finding: &Finding, earlier: Option<&Finding>) -> Effect {
    let is_old = earlier.is_some_and(|earlier| {
        let had = |grant: &Grant| earlier.grants.iter().any(|shown| shown.grant == *grant);
        let grows = finding.kind == Kind::ModuleFanout && finding.resources.len() > earlier.resources.len();
        let shifts = finding.cause == Some(Cause::CountIndex);
        finding.grants.iter().all(|shown| had(&shown.grant))
            && finding.severity <= earlier.severity
            && !grows
            && !shifts
    });
    // The code that causes it was applied before.
    if is_old || finding.cause == Some(Cause::PerpetualReplace) { Effect::Existing } else { Effect::Introduced }
}
