//! The fights that only old versions of the states show. No verdict saw those, so none remembers them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::sides::Sides;
use super::view::{Claimant, View};
use crate::history::{Edition, StateHistory, Witness};
use crate::model::{Address, Cause, Claim, Grant, LONGEST_APPLY, Territory, Time};

/// How the fights over one grant ended, if they have.
#[derive(Default)]
pub struct Past {
    /// When the states last proved one to be over.
    pub settled: Option<Time>,
    /// One that they have stopped showing, with no such proof: its sides, and when it was last shown.
    pub hidden: Option<(Sides, Time)>,
}

/// A fight as it stands at some moment.
struct Open {
    sides: Sides,
    hidden_since: Option<Time>,
    is_in_a_version: bool,
}

/// The places in `facts.states` of those that have a part in something.
type States = BTreeSet<usize>;

pub fn pasts<'a>(view: &View<'a>) -> BTreeMap<&'a Grant, Past> {
    if view.owning_states.is_empty() || !view.facts.states.iter().any(StateHistory::has_old_versions) {
        return BTreeMap::new();
    }
    contested(view).into_iter().map(|(grant, states)| (grant, replay(view, grant, &states))).collect()
}

/// The grants that one resource has declared and another would have removed, though perhaps not at the same time.
fn contested<'a>(view: &View<'a>) -> BTreeMap<&'a Grant, States> {
    let mut declarers = HashMap::<&Grant, HashSet<(usize, &Address)>>::new();
    let mut owners = HashMap::<&Territory, HashMap<(usize, &Address), Vec<&Claim>>>::new();
    for (place, state) in view.facts.states.iter().enumerate() {
        let mut seen = HashSet::new();
        for claim in state.editions.iter().flat_map(|own| &own.claims).filter(|own| seen.insert(Arc::as_ptr(own))) {
            let resource = (place, &claim.address);
            claim.declares.iter().for_each(|grant| _ = declarers.entry(grant).or_default().insert(resource));
            claim.territories().for_each(|own| owners.entry(own).or_default().entry(resource).or_default().push(claim));
        }
    }
    let each = declarers.into_iter().filter_map(|(grant, declarers)| {
        let owners = Vec::from_iter(Territory::over(grant).iter().filter_map(|own| owners.get(own)).flatten());
        let is_contested = owners.iter().any(|(owner, claims)| {
            declarers.iter().any(|declarer| declarer != *owner) && claims.iter().any(|claim| claim.removes(grant))
        });
        let resources = declarers.iter().chain(owners.iter().map(|(owner, _)| *owner));
        is_contested.then(|| (grant, resources.map(|(place, _)| *place).collect()))
    });
    each.collect()
}

/// Takes the editions in turn, as verdicts would have.
fn replay(view: &View, grant: &Grant, states: &States) -> Past {
    let states = Vec::from_iter(states.iter().map(|place| &view.facts.states[*place]));
    let moments = BTreeSet::from_iter(states.iter().flat_map(|state| &state.editions).map(|own| own.apply.at));
    let (mut past, mut open) = (Past::default(), None::<Open>);
    for (&at, next) in moments.iter().zip(moments.iter().skip(1).copied().map(Some).chain([None])) {
        open.take_if(|open| has_gone_quiet(view, grant, open, at));
        let moment = Moment::of(view, grant, &states, at);
        if let Some(sides) = Sides::of_conflict(grant, &moment.declarers, &moment.removers) {
            let is_in_a_version = moment.editions().any(|own| own.witness != Witness::Read)
                || open.as_ref().is_some_and(|own| own.is_in_a_version);
            if open.is_some() || !moment.may_be_in_mid_apply(next) {
                open = Some(Open { sides, hidden_since: None, is_in_a_version });
            }
        } else if let Some(over) = open.take_if(|open| moment.ends(open, next.is_none())) {
            past.settled = past.settled.max(over.is_in_a_version.then_some(at));
        } else if let Some(open) = &mut open {
            open.hidden_since.get_or_insert(at);
        }
    }
    let open = open.filter(|open| open.is_in_a_version && !has_gone_quiet(view, grant, open, view.known_until()));
    Past { hidden: open.and_then(|open| Some((open.sides, open.hidden_since?))), ..past }
}

/// Whether `resolve_after` had passed by that time with no change of the grant.
fn has_gone_quiet(view: &View, grant: &Grant, open: &Open, time: Time) -> bool {
    let (Some(mut last), quiet) = (open.hidden_since, view.settings.resolve_after) else { return false };
    for change in view.changes(grant) {
        if change.at < last + quiet {
            last = last.max(change.at);
        }
    }
    last + quiet <= time
}

/// What the states said about one grant at one time.
struct Moment<'a> {
    at: Time,
    declarers: Vec<Claimant<'a>>,
    removers: Vec<Claimant<'a>>,
    has_an_owner: bool,
}

impl<'a> Moment<'a> {
    fn of(view: &View, grant: &Grant, states: &[&'a StateHistory], at: Time) -> Self {
        let about = |state: &&'a StateHistory| {
            let (state, claims) = (*state, state.edition_at(at).map(|edition| edition.about(grant)));
            claims.into_iter().flatten().map(move |claim| Claimant { state, claim })
        };
        let all =
            Vec::from_iter(states.iter().flat_map(about).filter(|own| !own.claim.deposed && own.claim.holds_at(at)));
        let declares = |own: &Claimant| own.claim.declares(grant) && !view.is_only_a_boundary(*own, grant);
        Self {
            at,
            declarers: all.iter().copied().filter(declares).collect(),
            removers: all.iter().copied().filter(|own| own.claim.removes(grant)).collect(),
            has_an_owner: all.iter().any(|own| own.claim.covers(grant)),
        }
    }

    fn editions(&self) -> impl Iterator<Item = &'a Edition> {
        self.declarers.iter().chain(&self.removers).filter_map(|own| own.state.edition_at(self.at))
    }

    /// An apply that edits both sides can write a snapshot in which only one has changed. Its next write mends that.
    fn may_be_in_mid_apply(&self, next: Option<Time>) -> bool {
        let mut states = self.declarers.iter().chain(&self.removers).map(|own| own.state);
        let Some((state, next)) = states.next().zip(next) else { return false };
        states.all(|other| other.name == state.name)
            && self.editions().all(|edition| edition.witness == Witness::PerhapsPartial)
            && next.since(self.at) < LONGEST_APPLY
            && !state.applies.iter().any(|own| self.at < own.apply.at && own.apply.at < next)
    }

    /// As a verdict would find. Whether the last moment's one declarer has its grant is for today's verdict to tell.
    fn ends(&self, open: &Open, is_the_last: bool) -> bool {
        // A refresh drops a resource that exists to remove a grant, just as deleting it does.
        open.sides.cause != Cause::MemberVsRemove && (!self.has_an_owner || (self.declarers.len() == 1 && !is_the_last))
    }
}
