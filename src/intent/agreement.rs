//! Which assumed values a state bears out. A pipeline may pass others, so only those are held against it.

use std::collections::{BTreeSet, HashMap};

use super::listing::Listing;
use super::{Intent, is_compared};
use crate::evaluate::Assumed;
use crate::model::Address;
use crate::terraform::StateSnapshot;

/// Those for which something in the state speaks, and nothing against.
pub fn agreed(intent: &Intent, state: &StateSnapshot) -> BTreeSet<String> {
    let (mut borne_out, mut refuted) = (Assumed::new(), Assumed::new());
    let mut weigh = |assumed: &Assumed, agrees: bool| {
        if agrees { &mut borne_out } else { &mut refuted }.extend(assumed.iter().cloned())
    };
    let mut keys: HashMap<Address, BTreeSet<String>> = HashMap::new();
    let claims = state.claims.iter().flat_map(|(scope, claims)| claims.iter().map(move |claim| (scope, claim)));
    for (scope, claim) in claims.filter(|(_, claim)| is_compared(claim)) {
        let wanted = intent.wanted(&claim.address);
        let address = wanted.map_or_else(|| intent.moved(&claim.address), |wanted| wanted.address.clone());
        let own_keys = address.steps().into_iter().skip(1).step_by(2).map(|(_, key)| key.to_owned());
        for (repeat, key) in address.repeats().into_iter().zip(own_keys) {
            keys.entry(repeat).or_default().insert(key);
        }
        let Some((wanted, (_, own))) = wanted.and_then(|wanted| Some((wanted, Intent::counterpart(wanted, claim)?)))
        else {
            continue;
        };
        weigh(&wanted.is_named_by, intent.fits(own, scope, claim));
        if own.has_list {
            weigh(&own.is_listed_by, Listing::new(own, wanted, claim).agrees_with(&claim.declares));
        } else if let Some((_, assumed)) = claim.list().and_then(|list| wanted.lists.get(list)) {
            // A list that is switched off mirrors the cloud, so the state can bear that out only by being empty.
            weigh(&assumed.iter().filter(|_| claim.declares.is_empty()).cloned().collect(), true);
        }
    }
    let granting: BTreeSet<_> =
        intent.evaluation.resources.iter().flat_map(|wanted| wanted.address.repeats()).collect();
    for (address, repeat) in intent.evaluation.repeats.iter().filter(|(_, repeat)| repeat.doubt.is_none()) {
        let in_state = keys.remove(address).unwrap_or_default();
        // An instance of a module that grants nothing leaves no claim.
        let is_call = address.type_and_name().0 == "module";
        if !is_call || granting.contains(address) || !in_state.is_empty() {
            weigh(&repeat.rests_on, in_state == repeat.keys);
        }
    }
    &borne_out - &refuted
}
