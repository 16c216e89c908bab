//! Options with edits, the recommended one first. None revokes a grant, even for a moment. No I/O.

mod adopt;
mod documents;
mod edits;
mod expected;
mod fanout;
mod fight;
mod hcl;
mod import;
mod inputs;
mod names;
mod own_way;
mod owner;
mod planned;
mod rekey;
mod singles;
#[cfg(test)]
mod tests;

pub use adopt::adopting_blocks;
pub use edits::as_written;
pub use hcl::{forgotten, moved};

use crate::detect::View;
use crate::model::{Cause, Finding, FindingResource, FixOption, Kind, Severity};

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    // Such a name is refused when it is read, but an older release may have stored one.
    if !finding.resources.iter().all(|involved| involved.resource.address.is_well_formed()) {
        return Vec::new();
    }
    // What has never been applied can simply be edited.
    let is_unapplied = |involved: &FindingResource| view.claims_of(&involved.resource).any(|claim| claim.is_awaited());
    if finding.grants.iter().any(|shown| shown.grant.has_symbols())
        || (finding.fight && finding.resources.iter().any(is_unapplied))
    {
        return Vec::new();
    }
    let flaw = || {
        let first = &finding.resources.first()?.resource;
        let state = view.state(&first.state)?;
        Some((state, &state.flaws.iter().find(|flawed| flawed.address == first.address.block())?.flaw))
    };
    match (finding.kind, finding.cause) {
        (Kind::UnstableKey, _) => {
            Vec::from_iter(flaw().and_then(|(state, flaw)| rekey::option(state, flaw, view.facts.clouds)))
        }
        (Kind::ModuleFanout, _) => Vec::from_iter(flaw().map(|(state, flaw)| fanout::option(state, flaw))),
        (_, Some(Cause::RecreatedOutside)) => Vec::from_iter(import::option(view, finding)),
        (Kind::Duplicate, _) if finding.severity > Severity::Low && finding.resources.len() == 1 => {
            Vec::from_iter(import::option(view, finding))
        }
        (_, Some(Cause::DocumentVsDocument)) => documents::options(view, finding),
        (_, Some(cause)) if cause.is_between_resources() => fight::options(view, finding),
        (Kind::Missing | Kind::Revoked, _) if view.is_plan() => planned::options(view, finding),
        _ => Vec::new(),
    }
}
