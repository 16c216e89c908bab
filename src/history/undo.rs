//! An old edition's claims, kept as their difference from the next edition's. So history costs what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Address, Claim, Delta, Grant};

/// What turns a list of claims back into the one before it. Its JSON is stored.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Undo {
    /// All that each of these addresses claimed before, which may be nothing.
    claims: Vec<(Address, Vec<Arc<Claim>>)>,
    /// For a claim that differs only in some of its grants, as a binding's does when a member is swapped.
    grants: Vec<(Address, Delta)>,
}

impl Undo {
    pub fn between<C: Into<Arc<Claim>>>(earlier: Vec<C>, later: Vec<C>) -> Self {
        let mut by_address: BTreeMap<Address, [Vec<Arc<Claim>>; 2]> = BTreeMap::new();
        for (side, claims) in [earlier, later].into_iter().enumerate() {
            for claim in claims.into_iter().map(Into::<Arc<Claim>>::into) {
                by_address.entry(claim.address.clone()).or_default()[side].push(claim);
            }
        }
        let mut undo = Self::default();
        for (address, [earlier, later]) in by_address.into_iter().filter(|(_, [earlier, later])| earlier != later) {
            match few_grants_apart(&earlier, &later) {
                Some(delta) => undo.grants.push((address, delta)),
                None => undo.claims.push((address, earlier)),
            }
        }
        undo
    }

    /// `later` is sorted by address, and so is the result. Claims that did not change are shared, not copied.
    pub fn apply(self, later: &[Arc<Claim>]) -> Vec<Arc<Claim>> {
        let mut claims = later.to_vec();
        let places = |claims: &[Arc<Claim>], address: &Address| {
            claims.partition_point(|claim| claim.address < *address)
                ..claims.partition_point(|claim| claim.address <= *address)
        };
        for (address, earlier) in self.claims {
            claims.splice(places(&claims, &address), earlier);
        }
        for (address, Delta { added, removed }) in self.grants {
            let places = places(&claims, &address);
            for claim in claims[places].iter_mut().map(Arc::make_mut) {
                claim.declares.retain(|grant| added.binary_search(grant).is_err());
                claim.declares.extend(removed.iter().cloned());
                claim.declares.sort();
                claim.declares.shrink_to_fit();
            }
        }
        claims.shrink_to_fit();
        claims
    }
}

fn few_grants_apart(earlier: &[Arc<Claim>], later: &[Arc<Claim>]) -> Option<Delta> {
    let ([earlier], [later]) = (earlier, later) else { return None };
    let without_grants = |claim: &Claim| Claim { declares: Vec::new(), ..claim.clone() };
    let [before, after] = [earlier, later].map(|claim| claim.declares.iter().collect::<BTreeSet<_>>());
    let only_in = |one: &BTreeSet<&Grant>, other| one.difference(other).copied().cloned().collect();
    let delta = Delta { added: only_in(&after, &before), removed: only_in(&before, &after) };
    (without_grants(earlier) == without_grants(later) && delta.each().count() < before.len()).then_some(delta)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::{ClaimKind, Member, Role};

    fn claims() -> impl Strategy<Value = Vec<Claim>> {
        let grant = |number: u8| Grant {
            role: Role::new("r"),
            condition: None,
            member: Member::from_canonical(&number.to_string()),
        };
        let claim =
            (0..3u8, vec(0..5u8, 0..12), proptest::bool::weighted(0.1)).prop_map(move |(name, members, deposed)| {
                let declares = members.into_iter().map(grant).collect();
                Claim { deposed, ..Claim::new(Address::new(&format!("t.n{name}")), ClaimKind::Binding, declares, None) }
            });
        vec(claim, 0..4).prop_map(|mut claims| {
            claims.sort();
            claims
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
            ..Default::default() })]

        #[test]
        fn it_gives_back_exactly_the_earlier_claims(earlier in claims(), later in claims()) {
            let stored = serde_json::to_string(&Undo::between(earlier.clone(), later.clone())).unwrap();
            let shared = |claims: Vec<Claim>| claims.into_iter().map(Arc::new).collect::<Vec<_>>();
            prop_assert_eq!(serde_json::from_str::<Undo>(&stored).unwrap().apply(&shared(later)), shared(earlier));
        }
    }
}
