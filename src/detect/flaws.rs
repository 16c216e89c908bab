//! The rules about how code is written. They run on a whole state, as one block can grant on many scopes.
//!
//! What they find is filed under `Scope::code_of` the state, and so has an id and an end like any other finding.

use super::draft::Mark;
use super::rules::{module_fanout, unstable_key};
use super::{Key, View};
use crate::model::{
    Address, Cause, ClaimKind, Clouds, Code, Flaw, FlawedBlock, Granting, Kind, Resource, Severity, Side,
};
use crate::terraform::StateSnapshot;

/// `more` holds what only a plan shows.
pub fn find_flaws(
    snapshot: &StateSnapshot,
    code: Option<&Code>,
    more: Vec<(Address, Flaw)>,
    clouds: Clouds,
) -> Vec<FlawedBlock> {
    let (mut single, mut others) = (Vec::new(), Vec::new());
    for (scope, claims) in &snapshot.claims {
        for claim in claims.iter().filter(|claim| !claim.deposed && claim.address.as_str().contains('[')) {
            let r#type = claim.address.type_and_name().0;
            let Some(r#type) = clouds.provider_of(r#type).and_then(|own| own.granting_type(r#type)) else { continue };
            // An object's own grants go wherever it goes.
            if r#type.is_object {
                continue;
            }
            if claim.kind == ClaimKind::Member && !r#type.holds_several { &mut single } else { &mut others }
                .push(Granting::of(scope, claim));
        }
    }
    let mut flaws = unstable_key::find(&single, code, clouds);
    flaws.retain(|(block, _)| more.iter().all(|(other, _)| other != block));
    if !snapshot.shared.is_empty() {
        others.extend(single.into_iter().chain(snapshot.unknown.iter().cloned().map(Granting::unknown)));
        others.sort();
        flaws.extend(module_fanout::find(&snapshot.shared, &others));
    }
    flaws.into_iter().chain(more).map(|(address, flaw)| FlawedBlock { address, flaw }).collect()
}

pub fn marks(view: &View) -> Vec<Mark> {
    let mut marks = Vec::new();
    let flaws = view.facts.states.iter().flat_map(|state| state.flaws.iter().map(move |flawed| (state, flawed)));
    for (state, FlawedBlock { address: block, flaw }) in flaws {
        let resource = |address: &Address| Resource { state: state.name.clone(), address: address.clone() };
        let severity = if flaw.cause == Some(Cause::PartialKey) { Severity::Low } else { Severity::Medium };
        let mark = |address: &Address| Mark {
            cause: flaw.cause,
            resources: vec![(resource(address), Side::Declares)],
            ..Mark::keyed(Key::Block(resource(block)), flaw.kind, severity)
        };
        if flaw.kind == Kind::ModuleFanout {
            marks.extend(flaw.shared.iter().flatten().filter(|copy| copy.block() == *block).map(mark));
        } else {
            marks.extend(
                flaw.grants
                    .iter()
                    .map(|granting| Mark { elsewhere: granting.grant.clone(), ..mark(&granting.address) }),
            );
        }
    }
    marks
}
