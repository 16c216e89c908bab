//! When a fight starts and ends.
//!
//! State is not intent: a refresh can hide either side. So a fight is remembered grant by grant, and ends only on
//! evidence, or after `resolve_after` of quiet.

use std::collections::{BTreeMap, BTreeSet};

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::draft::Mark;
use super::view::Claimant;
use super::{Key, Memory, View, conflict, oscillation};
use crate::model::{Cause, ClaimKind, Grant, Kind, Resource, Severity, Side, Territory, Time};

/// A state or a log entry can come this late, and show that a removal was deliberate after all.
const LATE_EVIDENCE: Duration = Duration::from_hours(1);

/// Who fights over a grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sides {
    cause: Cause,
    territory: Territory,
    pub(super) resources: Vec<(Resource, Side)>,
}

impl Sides {
    pub fn new(grant: &Grant, cause: Cause, claimants: &[Claimant], mut resources: Vec<(Resource, Side)>) -> Self {
        let widest = claimants.iter().filter_map(|claimant| claimant.claim.territory.as_ref()).min();
        resources.sort();
        Self { cause, territory: widest.cloned().unwrap_or_else(|| Territory::role_of(grant)), resources }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contest {
    grant: Grant,
    kind: Kind,
    pub(super) sides: Sides,
    since: Time,
    /// When the states stopped showing the conflict.
    hidden_since: Option<Time>,
}

enum Outcome {
    /// Until this time, unless something changes.
    Holds(Contest, Option<Time>),
    Settled,
    Clear,
}

pub fn marks(view: &View, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let known: BTreeMap<_, _> = earlier.contests.iter().map(|contest| (&contest.grant, contest)).collect();
    let mut settled: BTreeMap<_, _> = earlier.settled.iter().cloned().collect();
    settled.retain(|_, at| *at > view.now - view.settings.window);
    let mut grants: BTreeSet<&Grant> = view.changes.keys().chain(known.keys()).copied().collect();
    if !view.owners.is_empty() {
        grants.extend(view.declarers.keys());
    }
    let mut marks = Vec::new();
    for grant in grants {
        if earlier.is_dismissed(view, grant) && conflict::sides(view, grant).is_none() {
            continue;
        }
        match outcome(view, grant, known.get(grant).copied(), settled.get(grant).copied()) {
            Outcome::Holds(contest, expires) => {
                marks.push(Mark {
                    key: Key::Fight(contest.sides.territory.clone()),
                    cause: Some(contest.sides.cause),
                    resources: contest.sides.resources.clone(),
                    expires,
                    ..Mark::new(contest.kind, Severity::High, grant)
                });
                memory.contests.push(contest);
            }
            Outcome::Settled => drop(settled.insert(grant.clone(), view.now)),
            Outcome::Clear => {}
        }
    }
    memory.settled = Vec::from_iter(settled);
    marks
}

fn outcome(view: &View, grant: &Grant, known: Option<&Contest>, settled: Option<Time>) -> Outcome {
    let conflict = conflict::sides(view, grant);
    let was_conflict = known.filter(|known| known.sides.cause.is_between_resources());
    let cycles = oscillation::sides(view, grant, settled, conflict.is_some() || was_conflict.is_some());
    let since = known.map_or(view.now, |known| known.since);
    let contest = |kind, sides, hidden_since| Contest { grant: grant.clone(), kind, sides, since, hidden_since };
    if let Some(sides) = conflict {
        let kind = if cycles.is_some() { Kind::Oscillation } else { Kind::Conflict };
        // The counts fall as changes leave the window.
        let oldest = view.in_window(grant).next().map(|change| change.at + view.settings.window);
        return Outcome::Holds(contest(kind, sides, None), oldest);
    }
    let states = |known: &Contest| -> Vec<_> {
        known.sides.resources.iter().map(|(resource, _)| view.state(&resource.state)).collect()
    };
    if known.is_some_and(|known| states(known).iter().flatten().any(|state| !state.watched)) {
        return Outcome::Settled;
    }
    let contest = match (was_conflict, cycles, known) {
        (Some(known), _, _) if is_settled(view, known) => return Outcome::Settled,
        (Some(known), cycles, _) => {
            let kind = if cycles.is_some() { Kind::Oscillation } else { known.kind };
            contest(kind, known.sides.clone(), known.hidden_since.or(Some(view.now)))
        }
        (None, Some(sides), _) => contest(Kind::Oscillation, sides, None),
        (None, None, Some(known)) if known.since + LATE_EVIDENCE < view.now => known.clone(),
        (None, None, _) => return Outcome::Clear,
    };
    let last_change = view.changes(grant).last().map(|change| change.at);
    let expires = last_change.max(contest.hidden_since).unwrap_or_default() + view.settings.resolve_after;
    let unreadable = known.is_some() && states(&contest).iter().flatten().any(|state| state.failing);
    if expires > view.known_until() || unreadable { Outcome::Holds(contest, Some(expires)) } else { Outcome::Clear }
}

/// Whether the states prove that a fight between resources is over.
fn is_settled(view: &View, contest: &Contest) -> bool {
    let grant = &contest.grant;
    let mut declarers = contest.sides.resources.iter().filter(|(_, side)| *side != Side::Removes);
    if declarers
        .all(|(resource, _)| view.state(&resource.state).is_some_and(|state| state.has_deleted(&resource.address)))
    {
        return true;
    }
    // A plan shows what the code wants, so an owner that it leaves in agreement does agree.
    let mut removers = contest.sides.resources.iter().filter(|(_, side)| *side != Side::Declares);
    let is_planned = |resource: &Resource| view.state(&resource.state).is_some_and(|state| state.is_planned);
    let is_in_plan = |resource: &Resource| {
        view.state(&resource.state).is_some_and(|state| {
            state.has_deleted(&resource.address) || state.claims().iter().any(|claim| claim.address == resource.address)
        })
    };
    if view.removers(grant).is_empty() && removers.all(|(resource, _)| is_planned(resource) && is_in_plan(resource)) {
        return true;
    }
    if may_have_refreshed_away_a_remove(view, contest) {
        return false;
    }
    let is_live = !view.facts.has_reader || (view.is_current() && view.present(grant) == Some(true));
    view.owners(grant).is_empty() || (is_live && view.declarers(grant).len() == 1)
}

/// A refresh drops a `member_remove` whose grant is live, which looks just like deleting it.
fn may_have_refreshed_away_a_remove(view: &View, contest: &Contest) -> bool {
    let grant = &contest.grant;
    contest.sides.resources.iter().any(|(resource, _)| {
        let Some(state) = view.state(&resource.state).filter(|state| !state.has_deleted(&resource.address)) else {
            return false;
        };
        let last_with_it = state.editions.iter().rposition(|edition| {
            edition.claims.iter().any(|claim| claim.kind == ClaimKind::Remove && claim.address == resource.address)
        });
        let Some(dropped) = last_with_it.and_then(|i| state.editions.get(i + 1)) else { return false };
        let changed_since = view.changes(grant).last().is_some_and(|change| change.at > dropped.apply.at);
        !view.is_current() || view.present(grant) == Some(true) || changed_since
    })
}
