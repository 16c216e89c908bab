//! Grants that nothing declares: which are worth telling of, and which are new.

use super::view::View;
use crate::detect::Memory;
use crate::model::{AgentHome, Grant, NotChecked};

/// For the agents that are taken for the cloud's own, though nothing tells whose they are.
pub fn untold_agents(view: &View) -> Option<NotChecked> {
    let is_untold = |grant: &&Grant| view.holders.agent_home(&view.traits(grant)) == Some(AgentHome::Untold);
    let count = view.live_grants().filter(|grant| !view.is_declared(grant)).filter(is_untold).count();
    let why = "the cloud does not tell which project each serves, so a stranger's would pass too; that needs the permission to get projects";
    (count > 0).then(|| NotChecked::new("service agents", count, why))
}

/// Whether the grant was added after the baseline. That is remembered, as the add leaves the window in time.
pub fn has_appeared(view: &View, grant: &Grant, earlier: &Memory, memory: &mut Memory) -> bool {
    let has_appeared = view.last_add(grant).map_or(earlier.appeared.contains(grant), |add| {
        // A grant that Terraform made and then forgot is no surprise.
        !view.was_declared_around(add) && view.live().is_some_and(|live| add.bounds().1 > live.baseline)
    });
    memory.appeared.extend(has_appeared.then(|| grant.clone()));
    has_appeared
}
