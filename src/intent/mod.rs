//! The code against the state. No I/O.
//!
//! A refresh makes a state agree with the cloud, and so hides what was changed by hand. Where the code is known, a claim
//! is put back to what the code wants. Where it is not, [`Told`] says so, and the rules take nothing for proven.

mod agreement;
mod hold;
mod listing;
mod plan;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use plan::PlannedCode;

use crate::evaluate::{Assumed, Evaluation, Wanted, WantedClaim};
use crate::model::{Address, Claim, Clouds, Code, Grant, Scope, Told, Writing};
use crate::terraform::StateSnapshot;

/// A `moved` can lead to another, but not for ever.
const MOST_MOVES: usize = 50;

/// One state's code, as far as it may be held against that state.
pub struct Intent<'a> {
    evaluation: &'a Evaluation,
    by_address: HashMap<&'a Address, &'a Wanted>,
    /// The assumed variables that have agreed with the state, now or before.
    agreed: BTreeSet<String>,
    /// No state will ever give its symbols their values, so they are compared as they are.
    has_no_state: bool,
    clouds: Clouds,
}

/// What the last read left.
#[derive(Default)]
pub struct Earlier {
    pub claims: Vec<(Scope, Claim)>,
    pub told: Option<Told>,
}

impl<'a> Intent<'a> {
    pub fn new(evaluation: &'a Evaluation, state: &StateSnapshot, earlier: &Earlier, clouds: Clouds) -> Self {
        let by_address = evaluation.resources.iter().map(|wanted| (&wanted.address, wanted)).collect();
        let mut intent = Self { evaluation, by_address, agreed: BTreeSet::new(), has_no_state: false, clouds };
        intent.agreed = agreement::agreed(&intent, state);
        intent.agreed.extend(earlier.told.iter().flat_map(|told| told.agreed.iter().cloned()));
        intent
    }

    /// For code that no state is held against, so that its assumptions count.
    pub fn trusting(evaluation: &'a Evaluation, clouds: Clouds) -> Self {
        let lists = evaluation.resources.iter().flat_map(|wanted| wanted.lists.values());
        let agreed = lists.flat_map(|(_, assumed)| assumed.iter().cloned()).collect();
        Self { agreed, ..Self::new(evaluation, &StateSnapshot::default(), &Earlier::default(), clouds) }
    }

    /// For a root module whose state cannot be told. As in `lint`, its defaults count.
    pub fn with_no_state(evaluation: &'a Evaluation, clouds: Clouds) -> Self {
        let switches = evaluation.resources.iter().flat_map(|wanted| &wanted.exists_if);
        let agreed = evaluation.assumptions().into_iter().chain(switches).cloned().collect();
        Self { agreed, has_no_state: true, ..Self::trusting(evaluation, clouds) }
    }

    fn holds(&self, assumed: &Assumed) -> bool {
        assumed.is_subset(&self.agreed)
    }

    fn exists(&self, wanted: &Wanted) -> bool {
        wanted.absence.is_none() && self.holds(&wanted.exists_if)
    }

    /// Where the code has what the state has at this address.
    fn moved(&self, address: &Address) -> Address {
        let step = |address: &Address| {
            let steps = address.steps();
            let starts = (1..=steps.len() / 2).rev().map(|pairs| Address::of_steps(steps[..pairs * 2].iter().copied()));
            starts.flat_map(|start| [start.clone(), start.unkeyed()]).find_map(|start| {
                let (to, rest) =
                    (self.evaluation.moves.get(start.as_str())?, &address.as_str()[start.as_str().len()..]);
                // `from = a` and `to = a[0]` moves the one with no key, and not that one again.
                (!(rest.starts_with('[') && to.ends_with(']'))).then(|| Address::new(&format!("{to}{rest}")))
            })
        };
        let is_still = |address: &Address| self.evaluation.moves.is_empty() || self.by_address.contains_key(address);
        let way = std::iter::successors(Some(address.clone()), |own| (!is_still(own)).then(|| step(own))?);
        way.take(MOST_MOVES).last().unwrap_or(address.clone())
    }

    fn wanted(&self, address: &Address) -> Option<&'a Wanted> {
        let address = self.moved(address);
        // Terraform moves a resource by itself when it gains or loses `count`.
        let with_count =
            || if address.key() == "[0]" { address.unkeyed() } else { Address::new(&format!("{address}[0]")) };
        self.by_address.get(&address).or_else(|| self.by_address.get(&with_count())).copied()
    }

    /// The code's claim that says what this one of the state does, with its place among its resource's.
    fn counterpart(wanted: &'a Wanted, claim: &Claim) -> Option<(usize, &'a WantedClaim)> {
        let is_it = |own: &Claim| (own.kind, own.behaviour().lists()) == (claim.kind, claim.behaviour().lists());
        let mut alike = wanted.claims.iter().enumerate().filter(|(_, own)| is_it(&own.claim));
        // One list can own several roles, with a claim for each.
        alike.clone().find(|(_, own)| own.claim.territory == claim.territory).or_else(|| alike.next())
    }

    /// Whether the two are about the same thing, whatever they list.
    fn fits(&self, own: &WantedClaim, scope: &Scope, claim: &Claim) -> bool {
        let is_one_scope = self.clouds.of(scope).homeless(scope).is_some() || own.scope.may_be(scope);
        // The code may know a role only by its name.
        let by_id = |grant: &Grant, other: &Grant| match own.claim.role_name() {
            Some(_) => Grant { role: other.role.clone(), ..grant.clone() },
            None => grant.clone(),
        };
        is_one_scope
            && match (&own.claim.territory, claim.territory.as_ref().or(claim.undecided_territory())) {
                (Some(one), Some(other)) => one.as_grant().may_be(&other.as_grant()),
                _ => {
                    own.has_list
                        || own
                            .claim
                            .declares
                            .iter()
                            .zip(&claim.declares)
                            .all(|(one, other)| by_id(one, other).may_be(other))
                }
            }
    }

    /// How each instance has the lists that its block leaves in doubt.
    pub fn lists(&self, state: &StateSnapshot, code: &Code) -> BTreeMap<Address, BTreeMap<String, Writing>> {
        let in_state = state.claims.values().flatten().filter(|claim| claim.list().is_some());
        let in_state = in_state.filter_map(|claim| Some((&claim.address, self.wanted(&claim.address)?)));
        let all = in_state.chain(self.evaluation.resources.iter().map(|wanted| (&wanted.address, wanted)));
        let each = all.filter_map(|(address, wanted)| {
            let unsure =
                &code.block(address).filter(|_| wanted.claims.iter().any(|own| own.claim.list().is_some()))?.unsure;
            let sure = wanted.lists.iter().filter(|(list, (_, assumed))| unsure.contains(*list) && self.holds(assumed));
            let lists: BTreeMap<_, _> = sure.map(|(list, (writing, _))| (list.clone(), *writing)).collect();
            (!lists.is_empty()).then(|| (address.clone(), lists))
        });
        each.collect()
    }
}

/// The rest only explain grants, whatever the code says.
fn is_compared(claim: &Claim) -> bool {
    !claim.deposed && !claim.only_holds && claim.agents.is_empty()
}
