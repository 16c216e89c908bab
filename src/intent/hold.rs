//! Puts each of a state's claims back to what the code wants, and adds those that only the code has.

use std::collections::{HashMap, HashSet};

use super::{Earlier, Intent, is_compared, listing};
use crate::evaluate::{Assumed, WantedClaim};
use crate::model::{
    Address, Apply, Claim, Code, Grant, NotChecked, Presence, Scope, StateName, Told, Unapplied, Writing, symbol,
};
use crate::terraform::StateSnapshot;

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
            told: Told { agreed: self.agreed.clone(), has_no_state: self.has_no_state, ..Told::default() },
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
        Some(format!(
            "the value that it assumes for {name} does not agree with the state; `var_files` can give the real one"
        ))
    }

    /// For a claim of the state whose like the code does not show. It has been edited away, or the code is not known.
    fn hold_unmatched(&self, scope: &Scope, claim: &mut Claim, held: &mut Held<'a>) {
        let wanted = self.wanted(&claim.address);
        let is_gone = match wanted {
            Some(wanted) => Self::counterpart(wanted, claim).is_some() && self.holds(&wanted.is_named_by),
            None => held.told.tells_existence(&self.moved(&claim.address), held.code),
        };
        if is_gone {
            claim.unapplied = Some(Box::new(Unapplied { presence: Presence::Leaving, ..Unapplied::default() }));
        } else {
            held.leave_in_doubt(
                scope,
                claim,
                wanted.and_then(|own| self.unagreed(&own.is_named_by).or(own.doubt.clone())),
            );
        }
    }

    /// Puts the claim's list back to what the code lists.
    fn hold_claim(&self, scope: &Scope, claim: &mut Claim, held: &mut Held<'a>) {
        let block = held.code.block(&self.moved(&claim.address));
        let is_ignored = block.is_some_and(|block| !block.ignores.is_empty());
        let counterpart =
            self.wanted(&claim.address).and_then(|wanted| Some((wanted, Self::counterpart(wanted, claim)?)));
        let counterpart = counterpart.filter(|(_, (_, own))| is_ignored || self.fits(own, scope, claim));
        let Some((wanted, (index, own))) = counterpart else { return self.hold_unmatched(scope, claim, held) };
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
            return held.leave_in_doubt(scope, claim, Some(why));
        }
        let listing = listing::Listing::new(own, wanted, claim);
        if own.doubt.is_some() {
            held.doubt(claim, listing.known().cloned().collect(), own.doubt.clone());
        }
        let earlier = held.earlier_claim(scope, claim);
        let was_listed =
            |grant: &Grant| held.earlier_told.is_some_and(|told| told.tells_listing(&claim.address, grant));
        *claim = listing.correct(claim, earlier, &was_listed, self.clouds.of(scope), held.apply);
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
                let is_open =
                    |text: &str| if self.has_no_state { symbol::has_unknown(text) } else { symbol::is_in(text) };
                let scope = if is_open(scope.as_str()) { held.places.get(scope)?.clone()? } else { scope.clone() };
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
                    .any(|grant| grant.texts().any(is_open));
                let claim = Claim { spelling: None, home: None, ..claim.clone() };
                (is_in_force && is_known && is_compared(&claim) && claim.mirror.is_none() && self.holds(is_listed_by))
                    .then(|| (scope, claim.into_awaited()))
            })
        });
        each.collect()
    }
}

impl<'a> Held<'a> {
    fn earlier_claim(&self, scope: &Scope, claim: &Claim) -> Option<&'a Claim> {
        let is_it = |own: &Claim| {
            own.kind == claim.kind && own.behaviour().lists() == claim.behaviour().lists() && !own.is_awaited()
        };
        let all = self.earlier.get(&claim.address)?.iter().copied();
        let mut alike = all.filter(|(place, own)| place == scope && is_it(own) && !own.deposed).map(|(_, own)| own);
        alike.clone().find(|own| own.territory == claim.territory).or_else(|| alike.next())
    }

    /// What the last read made of a claim that the state still has as it was. While the code cannot tell, that stands.
    fn unchanged(&self, scope: &Scope, claim: &Claim) -> Option<&'a Claim> {
        let is_unread = self.code.may_be_unread(&claim.address);
        self.earlier_claim(scope, claim).filter(|earlier| is_unread && earlier.as_in_state().as_ref() == Some(claim))
    }

    fn leave_in_doubt(&mut self, scope: &Scope, claim: &mut Claim, why: Option<String>) {
        self.doubt(claim, Vec::new(), why);
        *claim = self.unchanged(scope, claim).unwrap_or(claim).clone();
    }

    /// A refresh changes only what has a list.
    fn doubt(&mut self, claim: &Claim, known: Vec<Grant>, why: Option<String>) {
        if claim.territory.is_some() || claim.declares.len() > 1 {
            self.told.unsure_lists.entry(claim.address.clone()).or_default().extend(known);
            self.doubts.extend(why);
        }
    }
}
