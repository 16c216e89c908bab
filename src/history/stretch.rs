//! A stretch of time in which something held, and how sure its ends are.
//!
//! Access through a group holds while both the grant and the membership do, so it is the overlap of two stretches.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Occasion, Time};

/// What changed at one end of a stretch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The grant itself.
    #[default]
    Grant,
    /// Who is in a group.
    Membership,
    /// What a scope lies in.
    Move,
    /// What a custom role holds.
    RoleEdit,
    /// Whether a custom role is there and enabled.
    RoleExistence,
}

impl Turn {
    pub fn is_of_the_grant(&self) -> bool {
        *self == Self::Grant
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub turn: Turn,
    pub occasion: Occasion,
    /// Where an edit of a role ends the stretch: what the role allowed before, and no longer does.
    pub lost: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// Its start, or the earliest time at which it is known to have held.
    pub from: Time,
    /// None while it holds.
    pub to: Option<Time>,
    /// It may have held at any time after this.
    pub after: Time,
    /// The first and the last time at which it surely held. If there is none, they are out of order.
    pub sure: (Time, Time),
    pub start: Option<Arc<End>>,
    pub end: Option<Arc<End>>,
}

const DAWN: Time = Time::from_micros(0);

impl Stretch {
    pub const ALWAYS: Self =
        Self { from: DAWN, to: None, after: DAWN, sure: (DAWN, Time::MAX), start: None, end: None };

    fn until(&self) -> Time {
        self.to.unwrap_or(Time::MAX)
    }

    /// Whether it may have held at some time from `start` to `end`.
    pub fn may_touch(&self, start: Time, end: Time) -> bool {
        (self.from <= end || self.after < end) && self.until() > start
    }

    /// Whether a read or the log shows that it did.
    pub fn surely_touches(&self, start: Time, end: Time) -> bool {
        let (first, last) = self.sure;
        first <= last && first <= end && start <= last
    }

    /// For what stood at a first read, and so may have stood at any time before.
    pub fn open_to_the_past(self) -> Self {
        Self { after: if self.start.is_none() { DAWN } else { self.after }, ..self }
    }

    pub fn turned_by(self, turn: Turn) -> Self {
        let turned = |end: Arc<End>| Arc::new(End { turn, ..Arc::unwrap_or_clone(end) });
        Self { start: self.start.map(turned), end: self.end.map(turned), ..self }
    }

    /// The time in which both held. None if they cannot have held together.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let later = if other.from > self.from { other } else { self };
        let sooner = if other.until() < self.until() { other } else { self };
        let after = self.after.max(other.after);
        (after < sooner.until()).then(|| Self {
            from: later.from.min(sooner.until()),
            to: sooner.to,
            after,
            sure: (self.sure.0.max(other.sure.0), self.sure.1.min(other.sure.1)),
            start: later.start.clone(),
            end: sooner.end.clone(),
        })
    }

    /// Both as one, if `next` begins just as this ends.
    pub fn followed_by(&self, next: &Self) -> Option<Self> {
        (self.to == Some(next.from)).then(|| Self {
            to: next.to,
            end: next.end.clone(),
            sure: (self.sure.0.min(next.sure.0), self.sure.1.max(next.sure.1)),
            ..self.clone()
        })
    }

    fn covers(&self, other: &Self) -> bool {
        let is_as_sure = other.sure.0 > other.sure.1 || (self.sure.0 <= other.sure.0 && other.sure.1 <= self.sure.1);
        self.after <= other.after && other.until() <= self.until() && is_as_sure
    }
}

/// A node that can be reached, the nodes between the start and it, and when all of those links held.
pub struct Reached<K> {
    pub node: K,
    pub through: Arc<[K]>,
    pub stretch: Stretch,
}

/// All that can be reached from `start` in at most `depth` links, the nearest first; and whether that left any out.
///
/// A node's links are followed again only for a time for which they have not been yet, so cycles end.
pub fn reach<'a, K: Clone + Eq + Hash + 'a>(
    start: &K,
    links: impl Fn(&K) -> &'a [(K, Stretch)],
    depth: usize,
) -> (Vec<Reached<K>>, bool) {
    let (mut all, mut is_cut) = (Vec::new(), false);
    let mut followed = HashMap::from([(start.clone(), vec![Stretch::ALWAYS])]);
    let mut waiting = VecDeque::from([(start.clone(), Arc::<[K]>::from([]), Stretch::ALWAYS)]);
    while let Some((node, through, so_far)) = waiting.pop_front() {
        for (next, link) in links(&node).iter().filter(|(next, _)| next != start && !through.contains(next)) {
            let Some(stretch) = so_far.and(link) else { continue };
            let is_new = |times: &Vec<Stretch>| times.iter().all(|time| !time.covers(&stretch));
            if !links(next).is_empty() && followed.get(next).is_none_or(is_new) {
                if through.len() + 1 < depth {
                    followed.entry(next.clone()).or_default().push(stretch.clone());
                    waiting.push_back((next.clone(), through.iter().chain([next]).cloned().collect(), stretch.clone()));
                } else {
                    is_cut = true;
                }
            }
            all.push(Reached { node: next.clone(), through: through.clone(), stretch });
        }
    }
    (all, is_cut)
}
