//! The same rules as a scan's, on the world as a plan would leave it. No I/O.
//!
//! Each scope is judged before and after the plan is played on it. The difference says what the plan is to blame for.

mod foresight;
mod outcome;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use foresight::{After, claims_after};

use crate::detect::{self, Facts, Memory, Settings, View};
use crate::lifecycle::{self, Tracked};
use crate::model::{
    Act, Cause, Effect, Finding, FindingResource, Grant, Kind, Matcher, NotChecked, Plan, StateName, Status, Step, Time,
};

pub struct Check<'a> {
    pub plan: &'a Plan,
    pub state: &'a StateName,
    pub after: After,
    pub settings: Settings,
    pub ignores: &'a [Matcher],
    pub now: Time,
}

#[derive(Default)]
pub struct Difference {
    pub findings: Vec<Finding>,
    pub fixed: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
}

impl Check<'_> {
    pub fn on(&self, mut facts: Facts, memory: &Memory, open: &[Tracked]) -> Difference {
        let steps: Vec<&Step> =
            self.plan.steps.iter().filter(|step| step.scopes().any(|scope| *scope == facts.scope)).collect();
        // A check cannot wait for a lock or an outage to end, so each state counts as it was last read.
        facts.states.iter_mut().for_each(|state| state.failing = false);
        let is_assumed = facts.live.is_none();
        outcome::assume_live(&mut facts, self.now);
        let (before, memory) = self.judge(&facts, memory, open);
        let revoked = outcome::apply(self, &steps, &mut facts, is_assumed);
        let (after, _) = self.judge(&facts, &memory, &before);
        let is_ours = |finding: &Finding| self.involves(finding, &revoked);
        // Whom an owner with unknown members would remove is not known either.
        let is_guess = |finding: &Finding| {
            let is_open_ended = |involved: &FindingResource| {
                steps.iter().any(|step| step.open_ended && step.address == involved.resource.address)
            };
            finding.kind == Kind::Unexpected && finding.resources.iter().any(is_open_ended)
        };
        let not_checked = detect::undecided_lists(&View::new(&facts, self.settings, self.now));
        let mut difference = Difference { not_checked, ..Difference::default() };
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
                    self.drop_edits_that_do_not_apply(&mut finding, &steps);
                    difference.findings.push(finding);
                }
                Status::Resolved if earlier.is_some() => difference.fixed.push(finding),
                _ => {}
            }
        }
        difference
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

    /// An owner with unknown members cannot be written out, and what is not created yet need not be forgotten.
    fn drop_edits_that_do_not_apply(&self, finding: &mut Finding, steps: &[&Step]) {
        let takes_part = |step: &&&Step| {
            finding
                .resources
                .iter()
                .any(|involved| involved.resource.state == *self.state && involved.resource.address == step.address)
        };
        let taking_part: Vec<_> = steps.iter().filter(takes_part).collect();
        let is_unborn = |step: &&&Step| step.act == Act::Create && !step.address.is_root_block();
        if finding.fight && taking_part.iter().any(|step| step.open_ended || is_unborn(step)) {
            finding.fix.options.clear();
        }
    }

    fn involves(&self, finding: &Finding, revoked: &BTreeSet<Grant>) -> bool {
        finding.kind != Kind::Unmanaged
            && (finding.resources.iter().any(|involved| involved.resource.state == *self.state)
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
