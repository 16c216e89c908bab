//! The rules about how code is written run on a whole state. What they find is kept as claims on a scope of the
//! state's own, and so has a history and an end like any other finding.

use super::draft::Mark;
use super::{Key, View, module_fanout, unstable_key};
use crate::model::{
    Address, Cause, Claim, ClaimKind, Code, Flaw, Granting, Kind, Resource, Scope, Severity, Side, StateName,
};
use crate::terraform::StateSnapshot;

/// `more` holds what only a plan shows.
pub fn add_flaws(snapshot: &mut StateSnapshot, state: &StateName, code: Option<&Code>, more: Vec<(Address, Flaw)>) {
    let (mut single, mut others) = (Vec::new(), Vec::new());
    for (scope, claims) in &snapshot.claims {
        for claim in claims.iter().filter(|claim| !claim.deposed && claim.address.as_str().contains('[')) {
            if claim.kind == ClaimKind::Member { &mut single } else { &mut others }.push(Granting::of(scope, claim));
        }
    }
    let mut flaws = unstable_key::find(&single, code);
    flaws.retain(|(block, _)| more.iter().all(|(other, _)| other != block));
    if !snapshot.shared.is_empty() {
        others.extend(single.into_iter().chain(snapshot.unknown.iter().cloned().map(Granting::unknown)));
        others.sort();
        flaws.extend(module_fanout::find(&snapshot.shared, &others));
    }
    for (block, flaw) in flaws.into_iter().chain(more) {
        let claim = Claim { flaw: Some(Box::new(flaw)), ..Claim::new(block, ClaimKind::Member, Vec::new(), None) };
        snapshot.claims.entry(Scope::code_of(state)).or_default().push(claim);
    }
}

pub fn marks(view: &View) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (state, claim) in
        view.facts.states.iter().flat_map(|state| state.claims().iter().map(move |claim| (state, claim)))
    {
        let Some(flaw) = &claim.flaw else { continue };
        let resource = |address: &Address| Resource { state: state.name.clone(), address: address.clone() };
        let severity = if flaw.cause == Some(Cause::PartialKey) { Severity::Low } else { Severity::Medium };
        let mark = |address: &Address| Mark {
            cause: flaw.cause,
            resources: vec![(resource(address), Side::Declares)],
            ..Mark::keyed(Key::Block(resource(&claim.address)), flaw.kind, severity)
        };
        if flaw.kind == Kind::ModuleFanout {
            marks.extend(flaw.shared.iter().flatten().filter(|copy| copy.block() == claim.address).map(mark));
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
