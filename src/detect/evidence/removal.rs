//! One removal of a grant, and what the states say about it.

use std::time::Duration;

use super::documents::other_side;
use super::view::{Claimant, View};
use crate::history::Edition;
use crate::model::{Action, Change, Claim, Grant, OnRefresh};

/// Nobody who meant to end a grant brings it back this soon.
const BACK_SOON: Duration = Duration::from_mins(15);

/// One apply destroys a resource and creates it again within this time.
const ONE_REPLACEMENT: Duration = Duration::from_mins(1);

pub struct Removal<'v, 'a> {
    view: &'v View<'a>,
    pub change: &'a Change,
    /// The add that this undid, and the one that undid this.
    pub add: Option<&'a Change>,
    pub back: Option<&'a Change>,
}

/// Every removal of a grant, oldest first.
pub fn removals<'v, 'a>(view: &'v View<'a>, grant: &Grant) -> impl DoubleEndedIterator<Item = Removal<'v, 'a>> {
    let changes = view.changes(grant);
    let is_add = |change: &&Change| change.action == Action::Added;
    changes.iter().enumerate().filter(|(_, change)| change.action == Action::Removed).map(move |(i, change)| Removal {
        view,
        change,
        add: changes[..i].iter().copied().rfind(is_add),
        back: changes[i..].iter().copied().find(is_add),
    })
}

impl<'a> Removal<'_, 'a> {
    fn grant(&self) -> &'a Grant {
        &self.change.grant
    }

    /// Deleting a principal rewrites its grants; nobody removed them.
    pub fn is_tombstoning(&self) -> bool {
        let ids = |grant: &Grant| grant.document().map(|own| self.view.cloud.documents().deleted_ids(own).len());
        self.view.traits(self.grant()).deleted.is_some()
            || self.successor().is_some_and(|next| ids(next) != ids(self.grant()))
            || self.view.tombstoned.contains(&(self.grant().clone(), self.change.bounds()))
    }

    /// For a document: the version that took its place.
    pub fn successor(&self) -> Option<&'a Grant> {
        other_side(self.view, self.change)
    }

    /// From before the states were first read, and before the oldest version of one of them.
    pub fn is_prehistory(&self) -> bool {
        let (states, at) = (&self.view.facts.states, self.change.bounds().1);
        let first_read = states.iter().map(|state| state.first_read).min();
        let baseline = self.view.facts.live.as_ref().map(|live| live.baseline);
        first_read.or(baseline).is_none_or(|start| at < start)
            && (states.is_empty() || states.iter().any(|state| at < state.known_since))
    }

    /// The claims that declared the grant when it went. For prehistory, today's have to do.
    pub fn declarers(&self) -> Vec<Claimant<'a>> {
        if self.is_prehistory() {
            return self.view.declarers(self.grant()).to_vec();
        }
        let mut declarers = Vec::new();
        for state in &self.view.facts.states {
            let mut claims: Vec<_> = state.before(self.change).collect();
            // The apply that brought the claim may have come between the same two reads.
            let with_add = state.during(self.change).filter(|e| self.add.is_some_and(|add| e.apply.overlaps(add)));
            claims.extend(with_add.flat_map(|edition| edition.about(self.grant())));
            // An assignment that had run out by the read after it went was not taken away.
            claims.retain(|claim| claim.declares(self.grant()) && claim.holds_at(self.change.bounds().1));
            declarers.extend(claims.into_iter().map(|claim| Claimant { state, claim }));
        }
        declarers
    }

    /// Every state that declared the grant dropped it in the same apply.
    pub fn is_dropped_by(&self, declarers: &[Claimant]) -> bool {
        let lacks = |edition: &Edition| !edition.about(self.grant()).any(|claim| claim.declares(self.grant()));
        declarers.iter().all(|declarer| declarer.state.during(self.change).any(lacks))
    }

    /// It went with a resource that declared it, which its state's apply destroyed. That cannot happen again.
    pub fn went_with_one_of(&self, declarers: &[Claimant]) -> bool {
        let Some(writer) = &self.change.writer else { return false };
        declarers.iter().filter(|declarer| declarer.state.name == writer.state).any(|Claimant { state, claim }| {
            state.during(self.change).any(|edition| edition.claims_of(&claim.address).next().is_none())
                && state.claims_of(&claim.address).next().is_none()
                && !state.around(self.change).any(|other| other.removes(self.grant()))
        })
    }

    /// The grant was in an owner's state only because a refresh copied it there.
    pub fn was_copied_into(&self, declarers: &[Claimant]) -> bool {
        let Some(add) = self.add else { return false };
        declarers.iter().all(|declarer| declarer.claim.behaviour().on_refresh == OnRefresh::CopiesLive)
            && self.view.facts.states.iter().any(|state| state.known_since <= add.bounds().1)
            && !self.view.was_declared_around(add)
    }

    /// A state that cannot be read may have dropped the grant.
    pub fn awaits(&self, declarers: &[Claimant]) -> bool {
        declarers.iter().any(|declarer| declarer.state.failing && declarer.state.read_at < self.change.bounds().1)
    }

    /// The states do not show what was declared at the time: they were not read yet, or not between two applies.
    pub fn is_unwitnessed(&self, declarers: &[Claimant]) -> bool {
        self.is_prehistory()
            || (self.change.between.is_none()
                && declarers.iter().any(|declarer| declarer.state.apply_during(self.change).is_some()))
    }

    pub fn is_by_another_than_the_adder(&self) -> bool {
        let adder = self.add.or(self.back).and_then(|add| add.actor.as_ref());
        adder.zip(self.change.actor.as_ref()).is_some_and(|(adder, remover)| adder.principal != remover.principal)
    }

    /// Its own resource made the grant anew: the object's name moved and the state followed, by one identity.
    pub fn is_replacement_by(&self, declarers: &[Claimant]) -> bool {
        let Some(back) = self.back else { return false };
        let at_once = match self.change.actor.as_ref().zip(back.actor.as_ref()) {
            Some((remover, adder)) => remover.principal == adder.principal && self.is_back_soon(),
            None => back.bounds() == self.change.bounds(),
        };
        let follows = |declarer: &Claimant| {
            let Some(name) = declarer.claim.assignment_name() else { return false };
            let mut later = declarer.state.during(back).flat_map(|edition| edition.about(self.grant()));
            match self.is_prehistory() {
                true => self.view.object(self.grant()).is_some_and(|record| record.is_named(name)),
                false => later.any(|claim| claim.declares(self.grant()) && claim.assignment_name() != Some(name)),
            }
        };
        at_once && (declarers.iter().any(follows) || self.is_replacement_in_the_log(back, declarers))
    }

    /// Its resource was replaced because someone edited it, so the next apply will leave it alone.
    pub fn is_edit_by(&self, declarers: &[Claimant]) -> bool {
        let Some(back) = self.back else { return false };
        let description = |claim: &Claim| claim.assignment.as_ref().and_then(|own| own.description.clone());
        declarers.iter().any(|declarer| {
            let mut later = declarer.state.during(back).flat_map(|edition| edition.about(self.grant()));
            later.any(|claim| claim.declares(self.grant()) && description(claim) != description(declarer.claim))
        })
    }

    /// Where a grant is no object of its own, only the log shows that it was replaced: Terraform put it back at once,
    /// and no other resource had a reason to take it.
    fn is_replacement_in_the_log(&self, back: &Change, declarers: &[Claimant]) -> bool {
        let is_declarer = |owner: &Claimant| declarers.iter().any(|declarer| declarer.resource() == owner.resource());
        [self.change, back].iter().all(|change| change.by_terraform() == Some(true))
            && back.at.since(self.change.at) <= ONE_REPLACEMENT
            && self.view.owners(self.grant()).iter().all(is_declarer)
    }

    pub fn is_back_soon(&self) -> bool {
        self.back.is_some_and(|back| back.at.since(self.change.at) <= BACK_SOON)
    }

    /// The owners of today whose old versions do not show if their list was written, where the log shows that it was.
    pub fn takers_by_a_list(&self) -> Vec<Claimant<'a>> {
        let had_it = |owner: &Claimant| {
            let edition = owner.state.edition_at(self.change.bounds().0);
            edition
                .into_iter()
                .flat_map(|edition| edition.claims_of(&owner.claim.address))
                .any(|claim| claim.undecided_territory().is_some_and(|territory| territory.covers(self.grant())))
        };
        let is_shown = self.change.by_terraform() == Some(true) && self.is_by_another_than_the_adder();
        self.view.removers(self.grant()).into_iter().filter(|owner| is_shown && had_it(owner)).collect()
    }

    /// The owners that took the grant, each as it last stood.
    pub fn takers(&self) -> Vec<Claimant<'a>> {
        let by_terraform = self.change.by_terraform();
        if by_terraform == Some(false) {
            return Vec::new();
        }
        if self.is_prehistory() {
            return if by_terraform.is_some() { self.view.removers(self.grant()) } else { Vec::new() };
        }
        let mut owners: Vec<Claimant> = Vec::new();
        for state in &self.view.owning_states {
            for claim in state.around(self.change).filter(|claim| claim.covers(self.grant())) {
                owners.retain(|known| (&known.state.name, &known.claim.address) != (&state.name, &claim.address));
                owners.push(Claimant { state, claim });
            }
        }
        // A resource that exists to remove a grant, and does so again, leaves its state as it was.
        let applied = |owner: &Claimant| {
            owner.claim.behaviour().on_refresh == OnRefresh::DropsIfPresent
                || owner.state.apply_during(self.change).is_some()
        };
        // Without the log, only an apply at that time points to an owner. With it, such an apply narrows them down.
        if by_terraform.is_none() || owners.iter().any(applied) {
            owners.retain(applied);
        }
        let is_blamed =
            |owner: &Claimant| self.change.writer.as_ref().is_some_and(|writer| writer.state == owner.state.name);
        if owners.iter().any(is_blamed) {
            owners.retain(is_blamed);
        }
        // After a `moved`, the old address is no second owner.
        let stands = |owner: &Claimant| owner.state.claims().iter().any(|claim| claim.address == owner.claim.address);
        if owners.iter().any(stands) {
            owners.retain(stands);
        }
        owners
    }
}
