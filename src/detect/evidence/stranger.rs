//! Grants that nothing declares: which are worth telling of, and which are new.

use super::view::View;
use crate::detect::Memory;
use crate::model::Grant;

/// The cloud's own agents, its defaults and just-in-time grants are nobody's to declare.
pub fn is_left_out(view: &View, grant: &Grant) -> bool {
    let traits = view.traits(grant);
    traits.is_agent || traits.is_default || view.is_just_in_time(grant)
}

/// Whether the grant was added after the baseline. That is remembered, as the add leaves the window in time.
pub fn has_appeared(view: &View, grant: &Grant, earlier: &Memory, memory: &mut Memory) -> bool {
    let has_appeared = view.last_add(grant).map_or(earlier.appeared.contains(grant), |add| {
        // A grant that Terraform made and then forgot is no surprise.
        let declared = view.facts.states.iter().any(|state| state.around(add).any(|claim| claim.declares(grant)));
        !declared && view.live().is_some_and(|live| add.bounds().1 > live.baseline)
    });
    memory.appeared.extend(has_appeared.then(|| grant.clone()));
    has_appeared
}
