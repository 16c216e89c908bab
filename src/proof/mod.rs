//! Holds edited code against the code as it was, for each state that is made from it. No I/O.
//!
//! Each error is a reason not to write the edit.

mod grants;
mod instances;

use std::collections::BTreeMap;

pub use instances::unforgotten;

use crate::detect::Settings;
use crate::evaluate::Evaluation;
use crate::lint::{Lint, LintedRoot};
use crate::model::{Address, Claim, Clouds, Finding, FixOption, Grant, Scope, Severity, Side, StateName, Time};

/// One state's code, as it is or as it would be.
pub struct Version {
    pub evaluation: Evaluation,
    pub linted: LintedRoot,
    /// What could not be read of it.
    pub gaps: Vec<String>,
}

/// The resources of a state that grant something, each with its claims.
pub type InState = BTreeMap<Address, Vec<(Scope, Claim)>>;

/// A state that takes part in the finding, or whose code the edit changes.
pub struct Affected<'a> {
    pub name: &'a StateName,
    pub before: &'a Version,
    pub after: Version,
    /// None where its state is not at hand.
    pub in_state: Option<&'a InState>,
}

pub struct Proof<'a> {
    pub finding: &'a Finding,
    pub option: &'a FixOption,
    pub clouds: Clouds,
    pub settings: Settings,
    pub now: Time,
}

impl Proof<'_> {
    /// Nothing is destroyed, every other grant is as before, and the fight is gone.
    pub fn check(&self, states: &[Affected]) -> Result<(), String> {
        for state in states {
            let in_state = |why: String| format!("in state {}, {why}", state.name);
            if let Some(gap) = state.after.gaps.iter().find(|gap| !state.before.gaps.contains(gap)) {
                return Err(in_state(format!("the edited code could not be read: {gap}")));
            }
            instances::are_known(state, self).map_err(in_state)?;
            instances::none_is_destroyed(state).map_err(in_state)?;
        }
        grants::are_as_before(states, self)?;
        self.fight_is_gone(states)
    }

    fn fight_is_gone(&self, states: &[Affected]) -> Result<(), String> {
        let fights = |roots: Vec<&LintedRoot>| {
            let lint = Lint { roots: &roots, clouds: self.clouds, settings: self.settings, now: self.now };
            Vec::from_iter(lint.findings().0.into_iter().filter(|own| own.fight))
        };
        let before = fights(states.iter().map(|state| &state.before.linted).collect());
        let has = |fight: &Finding, grant: &Grant| fight.grants.iter().any(|own| own.grant == *grant);
        for fight in fights(states.iter().map(|state| &state.after.linted).collect()) {
            let mut removers = fight.resources.iter().filter(|own| own.side != Side::Declares);
            let is_ours = removers.any(|own| {
                self.finding.resources.iter().any(|ours| ours.resource == own.resource && ours.side != Side::Declares)
            });
            for grant in fight.grants.iter().map(|own| &own.grant) {
                // A low one is a fight only if two unknown names are the same.
                let is_new = fight.severity > Severity::Low && !before.iter().any(|old| has(old, grant));
                if is_new || (is_ours && has(self.finding, grant)) {
                    return Err(format!(
                        "the edited code would {}have a fight: {}",
                        if is_new { "" } else { "still " },
                        fight.summary
                    ));
                }
            }
        }
        Ok(())
    }
}
