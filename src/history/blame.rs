//! Names the apply that went with a change. An apply at the same time is not enough: its claims must explain the change,
//! and no other's may.

use std::collections::HashMap;
use std::time::Duration;

use super::{Applied, StateHistory, Witness};
use crate::model::{Action, Author, Change, Claim, Grant, StateName, Time, Writer};

/// One apply destroys a resource and creates it again within this time.
const ONE_APPLY: Duration = Duration::from_mins(2);

/// CloudTrail gives whole seconds.
const LOG_PRECISION: Duration = Duration::from_secs(1);

/// The changes come oldest first.
pub fn attribute(changes: &mut [Change], states: &[StateHistory]) {
    let mut next_add: HashMap<&Grant, &Change> = HashMap::new();
    let mut candidates = Vec::new();
    for change in changes.iter().rev() {
        let is_put_back_by_its_remover = next_add.get(&change.grant).is_some_and(|add| {
            principal(add).is_some() && principal(add) == principal(change) && add.at.since(change.at) <= ONE_APPLY
        });
        let may_be_an_applys = change.by_terraform() != Some(false);
        candidates.push(if may_be_an_applys {
            explaining(change, states, is_put_back_by_its_remover)
        } else {
            Vec::new()
        });
        if change.action == Action::Added {
            next_add.insert(&change.grant, change);
        }
    }
    candidates.reverse();
    let identities = Identities::of(changes, &candidates);
    let writers: Vec<_> = changes.iter().zip(&candidates).map(|(change, own)| identities.pick(change, own)).collect();
    changes.iter_mut().zip(writers).for_each(|(change, writer)| change.writer = writer);
}

fn principal(change: &Change) -> Option<&str> {
    Some(&change.actor.as_ref()?.principal)
}

/// An apply that may have made a change.
struct Candidate<'a> {
    state: &'a StateName,
    applied: &'a Applied,
    /// Another apply of the state fits as well, and someone else ran that.
    has_a_rival: bool,
}

impl<'a> Candidate<'a> {
    /// Where several applies lie between two reads, the one whose claims changed with the grant comes first.
    fn of(state: &'a StateHistory, change: &Change) -> Option<Self> {
        let declares = |time| {
            state
                .edition_at(time)
                .is_some_and(|own| own.about(&change.grant).any(|claim| claim.declares(&change.grant)))
        };
        let is_added = change.action == Action::Added;
        let has_followed = |applied: &&Applied| {
            let at = applied.apply.at;
            declares(at) == is_added && declares(at - Duration::from_micros(1)) != is_added
        };
        let mut fitting = Vec::from_iter(state.applies.iter().filter(|applied| applied.apply.overlaps(change)));
        // Of applies that reads showed and nothing tells apart, the first will do, and asking each edition is costly.
        let is_worth_asking = fitting.iter().any(|own| own.witness != Witness::Read || own.author != fitting[0].author);
        if !change.is_timed() && fitting.len() > 1 && is_worth_asking && fitting.iter().any(has_followed) {
            fitting.retain(has_followed);
        }
        let applied = *fitting.first()?;
        let has_a_rival = !change.is_timed() && fitting.iter().any(|other| other.author != applied.author);
        Some(Self { state: &state.name, applied, has_a_rival })
    }

    fn seen_at(&self) -> Time {
        self.applied.apply.at
    }
}

fn explaining<'a>(change: &Change, states: &'a [StateHistory], is_put_back_by_its_remover: bool) -> Vec<Candidate<'a>> {
    // The read before it may have been stale, if the log dates it earlier.
    let widened =
        |(start, end)| (if change.at + LOG_PRECISION <= start { change.at - LOG_PRECISION } else { start }, end);
    let change = &Change { between: change.between.map(widened), ..change.clone() };
    let declares = |claim: &Claim| claim.declares(&change.grant);
    let has_dropped_it =
        |state: &StateHistory| state.during(change).any(|edition| !edition.about(&change.grant).any(declares));
    let explains = |state: &StateHistory| match change.action {
        Action::Added => state.around(change).any(declares),
        // Destroying a resource, or replacing it, removes what it declared. Without the log, a replacement looks just
        // like a removal by hand that the apply has undone.
        Action::Removed => {
            state.around(change).any(|claim| claim.removes(&change.grant))
                || (state.around(change).any(declares) && (is_put_back_by_its_remover || has_dropped_it(state)))
        }
    };
    states.iter().filter_map(|state| Candidate::of(state, change).filter(|_| explains(state))).collect()
}

/// Who applies each state, going by the changes that only one apply explains.
struct Identities<'a> {
    /// For each state and principal, those applies.
    applies: HashMap<&'a StateName, HashMap<&'a str, Vec<Time>>>,
}

impl<'a> Identities<'a> {
    fn of(changes: &'a [Change], candidates: &[Vec<Candidate<'a>>]) -> Self {
        let mut applies = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for (change, own) in changes.iter().zip(candidates) {
            if let ([only], Some(principal)) = (&own[..], principal(change)) {
                let known = applies.entry(only.state).or_default().entry(principal).or_default();
                known.extend((known.last() != Some(&only.seen_at())).then_some(only.seen_at()));
            }
        }
        Self { applies }
    }

    fn count(&self, state: &StateName, principal: &str) -> usize {
        self.applies.get(state).and_then(|known| known.get(principal)).map_or(0, Vec::len)
    }

    /// Whether the log points to someone else for this apply.
    fn speaks_against(&self, candidate: &Candidate, principal: &str) -> bool {
        let Some(known) = self.applies.get(candidate.state) else { return false };
        let made_it = |applies: &Vec<Time>| applies.contains(&candidate.seen_at());
        let is_anothers_apply = known.values().any(made_it) && !known.get(principal).is_some_and(made_it);
        // The state has an identity of its own, and this one belongs to another state.
        let own = self.count(candidate.state, principal);
        let is_anothers_identity = known.iter().any(|(other, applies)| *other != principal && applies.len() >= own)
            && self.applies.keys().any(|state| *state != candidate.state && self.count(state, principal) >= own.max(1));
        is_anothers_apply || is_anothers_identity
    }

    /// None unless the evidence leaves just one.
    fn pick(&self, change: &Change, candidates: &[Candidate]) -> Option<Writer> {
        let mut left =
            candidates.iter().filter(|own| principal(change).is_none_or(|who| !self.speaks_against(own, who)));
        let only = left.next().filter(|_| left.next().is_none())?;
        let Applied { apply, written_at, author, .. } = only.applied;
        let author = if only.has_a_rival { Author::default() } else { author.clone() };
        Some(Writer { state: only.state.clone(), serial: apply.serial, written_at: *written_at, author })
    }
}
