//! One list in the code against the same list in the state.

use std::collections::BTreeSet;

use crate::evaluate::{Wanted, WantedClaim};
use crate::model::{Apply, Claim, Cloud, Grant, Unapplied, symbol};

pub struct Listing<'a> {
    own: &'a WantedClaim,
    known: BTreeSet<Grant>,
    /// Those with symbols in them. Each may stand for any number.
    open: Vec<Grant>,
    is_sensitive: bool,
}

impl<'a> Listing<'a> {
    /// The state's claim tells the role or the member, where the code has only a symbol for it.
    pub fn new(own: &'a WantedClaim, wanted: &Wanted, in_state: &Claim) -> Self {
        let territory = in_state.territory.as_ref().or(in_state.undecided_territory());
        let placed = own.claim.declares.iter().map(|grant| match (territory, &own.claim.territory) {
            (Some(territory), Some(own)) if own.covers(grant) => territory.place(grant),
            _ => grant.clone(),
        });
        let (open, known): (Vec<_>, Vec<_>) = placed.partition(Grant::has_symbols);
        Self { own, known: known.into_iter().collect(), open, is_sensitive: !wanted.sensitive.is_empty() }
    }

    pub fn known(&self) -> impl Iterator<Item = &Grant> {
        self.known.iter().filter(|_| !self.is_sensitive)
    }

    pub fn may_have(&self, grant: &Grant) -> bool {
        self.known.contains(grant) || self.open.iter().any(|own| own.may_be(grant))
    }

    /// Whether the two can be the same list.
    pub fn agrees_with(&self, grants: &[Grant]) -> bool {
        grants.iter().all(|grant| self.may_have(grant))
            && self.known.iter().all(|own| grants.binary_search(own).is_ok())
    }

    /// `earlier` is the same claim as the last read left it, and `was_listed` says if the code vouched for a grant then.
    pub fn correct(
        &self,
        in_state: &Claim,
        earlier: Option<&Claim>,
        was_listed: &dyn Fn(&Grant) -> bool,
        cloud: &dyn Cloud,
        apply: Apply,
    ) -> Claim {
        let was_declared = |grant: &Grant| earlier.is_some_and(|earlier| earlier.declares(grant));
        let mut unapplied = Unapplied::default();
        let mut declares = Vec::new();
        for grant in &in_state.declares {
            let was_leaving = earlier.is_some_and(|earlier| earlier.leaving().contains(grant));
            // The cloud renames a deleted principal, and the code still has its old name.
            if self.may_have(grant) || cloud.traits(grant).deleted.is_some() {
                declares.push(grant.clone());
            } else if was_leaving || (was_declared(grant) && was_listed(grant)) {
                unapplied.leaving.push(grant.clone());
            } else {
                unapplied.strayed.push(strayed(grant, earlier, apply));
            }
        }
        for grant in self.known.iter().filter(|grant| !in_state.declares(grant)) {
            if was_declared(grant) {
                declares.push(grant.clone());
                unapplied.strayed.push(strayed(grant, earlier, apply));
            } else if !self.is_sensitive {
                unapplied.awaited.push(grant.clone());
            }
        }
        declares.sort();
        let claim = Claim { declares, spares: self.spares(in_state, earlier), ..in_state.clone() };
        if claim == *in_state && unapplied == Unapplied::default() {
            return claim;
        }
        unapplied.in_state = (claim != *in_state).then(|| in_state.clone());
        unapplied.is_assumed = !self.own.is_listed_by.is_empty();
        Claim { unapplied: Some(Box::new(unapplied)), ..claim }
    }

    /// A refresh copies names into these too. One that the code has dropped stays until its apply.
    fn spares(&self, in_state: &Claim, earlier: Option<&Claim>) -> Vec<crate::model::Role> {
        let wanted = &self.own.claim.spares;
        if self.own.doubt.is_some() || wanted.iter().any(|role| symbol::is_in(role.as_str())) {
            return in_state.spares.clone();
        }
        let stays = |role: &&_| wanted.contains(role) || earlier.is_some_and(|earlier| earlier.spares.contains(role));
        let new = wanted.iter().filter(|role| !in_state.spares.contains(role));
        in_state.spares.iter().filter(stays).chain(new).cloned().collect()
    }
}

/// With the write that first showed it.
pub fn strayed(grant: &Grant, earlier: Option<&Claim>, apply: Apply) -> (Grant, Apply) {
    let mut known = earlier.into_iter().flat_map(|earlier| &earlier.unapplied).flat_map(|own| &own.strayed);
    known.find(|(own, _)| own == grant).cloned().unwrap_or((grant.clone(), apply))
}
