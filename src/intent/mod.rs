//! The code against the state. No I/O.
//!
//! A refresh makes a state agree with the cloud, and so hides what was changed by hand. Where the code is known, a claim
//! is put back to what the code wants. Where it is not, [`Told`] says so, and the rules take nothing for proven.

mod agreement;
mod listing;
mod plan;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use plan::PlannedCode;

use crate::evaluate::{Assumed, Evaluation, Wanted, WantedClaim};
use crate::model::{
    Address, Apply, Claim, Code, Dialects, Grant, NotChecked, Presence, Scope, StateName, Told, Unapplied, Writing,
    symbol,
};
use crate::terraform::StateSnapshot;

/// A `moved` can lead to another, but not for ever.
const MOST_MOVES: usize = 50;

/// One state's code, as far as it may be held against that state.
pub struct Intent<'a> {
    evaluation: &'a Evaluation,
    by_address: HashMap<&'a Address, &'a Wanted>,
    /// The assumed variables that have agreed with the state, now or before.
    agreed: BTreeSet<String>,
    dialects: Dialects,
}

/// What the last read left.
#[derive(Default)]
pub struct Earlier {
    pub claims: Vec<(Scope, Claim)>,
    pub told: Option<Told>,
}

/// What comes of going through a state's claims.
struct Held<'a> {
    code: &'a Code,
    earlier: HashMap<&'a Address, Vec<&'a (Scope, Claim)>>,
    earlier_told: Option<&'a Told>,
    apply: Apply,
    told: Told,
    doubts: Vec<String>,
    /// The code's claims that the state has, or had.
    matched: HashSet<(&'a Address, usize)>,
    /// Where the state has what the code puts on a scope that it does not know. None if that is not one place.
    places: HashMap<&'a Scope, Option<Scope>>,
}

impl<'a> Intent<'a> {
    pub fn new(evaluation: &'a Evaluation, state: &StateSnapshot, earlier: &Earlier, dialects: Dialects) -> Self {
        let by_address = evaluation.resources.iter().map(|wanted| (&wanted.address, wanted)).collect();
        let mut intent = Self { evaluation, by_address, agreed: BTreeSet::new(), dialects };
        intent.agreed = agreement::agreed(&intent, state);
        intent.agreed.extend(earlier.told.iter().flat_map(|told| told.agreed.iter().cloned()));
        intent
    }

    /// For code that no state is held against, so that its assumptions count.
    pub fn trusting(evaluation: &'a Evaluation, dialects: Dialects) -> Self {
        let lists = evaluation.resources.iter().flat_map(|wanted| wanted.lists.values());
        let agreed = lists.flat_map(|(_, assumed)| assumed.iter().cloned()).collect();
        Self { agreed, ..Self::new(evaluation, &StateSnapshot::default(), &Earlier::default(), dialects) }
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
        wanted.claims.iter().enumerate().find(|(_, own)| is_it(&own.claim))
    }

    /// Whether the two are about the same thing, whatever they list.
    fn fits(&self, own: &WantedClaim, scope: &Scope, claim: &Claim) -> bool {
        let is_one_scope = self.dialects.of(scope).homeless(scope).is_some()
            || symbol::may_be_same(&own.scope.as_str().to_lowercase(), &scope.as_str().to_lowercase());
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

    /// Corrects the state's claims, and adds those that only the code has. `apply` is this write of the state.
    pub fn hold(
        &self,
        name: &StateName,
        state: &mut StateSnapshot,
        code: &Code,
        earlier: &Earlier,
        apply: Apply,
    ) -> Told {
        let mut held = Held {
            code,
            earlier: HashMap::new(),
            earlier_told: earlier.told.as_ref(),
            apply,
            told: Told { agreed: self.agreed.clone(), ..Told::default() },
            doubts: Vec::new(),
            matched: HashSet::new(),
            places: HashMap::new(),
        };
        earlier.claims.iter().for_each(|own| held.earlier.entry(&own.1.address).or_default().push(own));
        for (address, repeat) in
            self.evaluation.repeats.iter().filter(|(_, own)| own.doubt.is_some() || !self.holds(&own.rests_on))
        {
            held.told.unsure_instances.insert(address.clone());
            held.doubts
                .extend(code.block(address).and_then(|_| repeat.doubt.clone().or(self.unagreed(&repeat.rests_on))));
        }
        let in_state: HashSet<_> = state.claims.values().flatten().map(|claim| self.moved(&claim.address)).collect();
        let is_emptied = state.claims.is_empty() && state.holdings.is_empty();
        for (scope, claims) in &mut state.claims {
            for claim in claims.iter_mut().filter(|claim| is_compared(claim)) {
                self.hold_claim(scope, claim, &mut held);
            }
        }
        let lost = earlier.claims.iter().filter(|(_, claim)| is_compared(claim) && !claim.is_awaited());
        let lost = lost.filter(|(_, claim)| {
            !in_state.contains(&self.moved(&claim.address)) && !state.odd.contains(&claim.address)
        });
        let mut more: Vec<_> = lost
            .filter_map(|(scope, claim)| Some((scope.clone(), self.dropped(scope, claim, is_emptied, &mut held)?)))
            .collect();
        // A source that has none of the state's resources may be another state's.
        if in_state.is_empty() || in_state.iter().any(|address| !code.lacks(address)) {
            more.extend(self.awaited(&held));
        }
        more.into_iter().for_each(|(scope, claim)| state.claims.entry(scope).or_default().push(claim));
        state.claims.values_mut().for_each(|claims| claims.sort());
        let what = format!("code of {name}");
        state
            .not_checked
            .extend(NotChecked::sum(held.doubts.iter().map(|why| NotChecked::new(&what, 1, why)).collect()));
        held.told
    }

    fn unagreed(&self, assumed: &Assumed) -> Option<String> {
        let name = assumed.difference(&self.agreed).next()?;
        let name = if name.contains('.') { name.clone() } else { format!("var.{name}") };
        Some(format!(
            "the value that it assumes for {name} does not agree with the state; `var_files` can give the real one"
        ))
    }

    fn hold_claim(&self, scope: &Scope, claim: &mut Claim, held: &mut Held<'a>) {
        let address = self.moved(&claim.address);
        let block = held.code.block(&address);
        let wanted = self.wanted(&claim.address);
        let counterpart = wanted.and_then(|wanted| Some((wanted, Self::counterpart(wanted, claim)?)));
        let is_ignored = block.is_some_and(|block| !block.ignores.is_empty());
        let Some((wanted, (index, own))) =
            counterpart.filter(|(_, (_, own))| is_ignored || self.fits(own, scope, claim))
        else {
            let is_gone = match counterpart {
                Some((wanted, _)) => self.holds(&wanted.is_named_by),
                None => wanted.is_none() && held.told.tells_existence(&address, held.code),
            };
            return match (is_gone, held.unchanged(scope, claim)) {
                (true, _) => {
                    claim.unapplied = Some(Box::new(Unapplied { presence: Presence::Leaving, ..Unapplied::default() }))
                }
                (false, earlier) => {
                    held.doubt(
                        claim,
                        Vec::new(),
                        wanted.and_then(|own| self.unagreed(&own.is_named_by).or(own.doubt.clone())),
                    );
                    *claim = earlier.unwrap_or(claim).clone();
                }
            };
        };
        held.matched.insert((&wanted.address, index));
        let place = held.places.entry(&own.scope).or_insert(Some(scope.clone()));
        place.take_if(|known| known != scope);
        if !own.has_list
            || claim.mirror.is_some()
            || block.is_some_and(|block| block.ignores_any(claim.behaviour().lists()))
        {
            return;
        }
        if let Some(why) = self.unagreed(&own.is_listed_by).or(wanted.unread_override.clone()) {
            held.doubt(claim, Vec::new(), Some(why));
            *claim = held.unchanged(scope, claim).unwrap_or(claim).clone();
            return;
        }
        let listing = listing::Listing::new(own, wanted, claim);
        if own.doubt.is_some() {
            held.doubt(claim, listing.known().cloned().collect(), own.doubt.clone());
        }
        let earlier = held.earlier_claim(scope, claim);
        let was_listed =
            |grant: &Grant| held.earlier_told.is_some_and(|told| told.tells_listing(&claim.address, grant));
        *claim = listing.correct(claim, earlier, &was_listed, self.dialects.of(scope), held.apply);
    }

    /// For a claim that the state had and has no more. None if the code does not surely have it either.
    fn dropped(&self, scope: &Scope, earlier: &Claim, is_emptied: bool, held: &mut Held<'a>) -> Option<Claim> {
        let was_dropped = matches!(earlier.presence(), Presence::Dropped | Presence::DroppedWithAll);
        let Some(wanted) = self.wanted(&earlier.address).filter(|wanted| self.exists(wanted)) else {
            // What cannot be read now says what it last did.
            return (was_dropped && held.code.may_be_unread(&earlier.address)).then(|| earlier.clone());
        };
        let mut claim = earlier.clone();
        if let Some((index, own)) = Self::counterpart(wanted, earlier) {
            let is_left_out =
                earlier.list().is_some_and(|list| held.code.writing(&wanted.address, list) == Writing::LeftOut);
            if is_left_out || !self.fits(own, scope, earlier) {
                return None;
            }
            held.matched.insert((&wanted.address, index));
            let listing = listing::Listing::new(own, wanted, earlier);
            claim.declares.retain(|grant| !own.has_list || listing.may_have(grant));
        }
        let presence = match (was_dropped, is_emptied) {
            (true, _) => earlier.presence(),
            (false, true) => Presence::DroppedWithAll,
            (false, false) => Presence::Dropped,
        };
        let strayed = claim.declares.iter().map(|grant| listing::strayed(grant, Some(earlier), held.apply)).collect();
        Some(Claim { unapplied: Some(Box::new(Unapplied { presence, strayed, ..Unapplied::default() })), ..claim })
    }

    /// The claims that wait for their first apply. Only what can take part in a conflict is kept.
    fn awaited(&self, held: &Held) -> Vec<(Scope, Claim)> {
        let sure =
            self.evaluation.resources.iter().filter(|wanted| self.exists(wanted) && self.holds(&wanted.is_named_by));
        let each = sure.filter(|wanted| wanted.sensitive.is_empty()).flat_map(|wanted| {
            let new = wanted
                .claims
                .iter()
                .enumerate()
                .filter(|(index, _)| !held.matched.contains(&(&wanted.address, *index)));
            new.filter_map(|(_, WantedClaim { scope, claim, is_listed_by, .. })| {
                let scope =
                    if symbol::is_in(scope.as_str()) { held.places.get(scope)?.clone()? } else { scope.clone() };
                let block = held.code.block(&claim.address)?;
                let is_written =
                    claim.list().is_none_or(|list| held.code.writing(&claim.address, list) == Writing::Written);
                let is_in_force = is_written
                    && claim.assignment.is_none()
                    && !(claim.territory.is_some() && block.ignores_any(claim.behaviour().lists()));
                let is_known = !claim
                    .declares
                    .iter()
                    .cloned()
                    .chain(claim.territory.iter().map(|own| own.as_grant()))
                    .any(|grant| grant.has_symbols());
                let claim = Claim { spelling: None, home: None, ..claim.clone() };
                (is_in_force && is_known && is_compared(&claim) && claim.mirror.is_none() && self.holds(is_listed_by))
                    .then(|| (scope, claim.into_awaited()))
            })
        });
        each.collect()
    }
}

/// The rest only explain grants, whatever the code says.
fn is_compared(claim: &Claim) -> bool {
    !claim.deposed && !claim.only_holds && claim.agents.is_empty()
}

impl<'a> Held<'a> {
    fn earlier_claim(&self, scope: &Scope, claim: &Claim) -> Option<&'a Claim> {
        let is_it = |own: &Claim| {
            own.kind == claim.kind && own.behaviour().lists() == claim.behaviour().lists() && !own.is_awaited()
        };
        let mut own = self.earlier.get(&claim.address)?.iter().copied();
        own.find(|(place, own)| place == scope && is_it(own) && !own.deposed).map(|(_, own)| own)
    }

    /// What the last read made of a claim that the state still has as it was. While the code cannot tell, that stands.
    fn unchanged(&self, scope: &Scope, claim: &Claim) -> Option<&'a Claim> {
        let is_unread = self.code.may_be_unread(&claim.address);
        self.earlier_claim(scope, claim).filter(|earlier| is_unread && earlier.as_in_state().as_ref() == Some(claim))
    }

    /// A refresh changes only what has a list.
    fn doubt(&mut self, claim: &Claim, known: Vec<Grant>, why: Option<String>) {
        if claim.territory.is_some() || claim.declares.len() > 1 {
            self.told.unsure_lists.entry(claim.address.clone()).or_default().extend(known);
            self.doubts.extend(why);
        }
    }
}
