//! When a fight over a grant starts, and when it ends.
//!
//! Where the code is not known, a refresh can hide either side of a conflict. So a fight is remembered grant by grant, and ends
//! only on evidence, or after `resolve_after` of quiet. [`Phase`] names where a grant can stand.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::draft::Mark;
use super::evidence::past::{Past, pasts};
use super::evidence::sides::Sides;
use super::memory::Contest;
use super::rules::{conflict, oscillation};
use super::{Key, Memory, View};
use crate::model::{Cause, Grant, Kind, OnRefresh, Resource, Severity, Side, Time};

/// A state or a log entry can come this late, and show that a removal was deliberate after all.
const LATE_EVIDENCE: Duration = Duration::from_hours(1);

/// Where one grant stands.
enum Phase {
    /// The states show a conflict now. It lasts for as long as they do.
    Shown(Kind, Sides),
    /// The states showed a conflict, and have stopped without proof that it is over.
    Hidden(Kind, Sides),
    /// The grant comes and goes, with no conflict between watched resources.
    Cycling(Sides),
    /// It did so, and those cycles have left the window.
    Quiet(Kind, Sides),
    /// There is proof that its fight is over. The changes so far count toward no new one.
    Settled,
    /// There is no fight.
    Calm,
}

pub fn marks(view: &View, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let known: BTreeMap<_, _> = earlier.contests.iter().map(|contest| (&contest.grant, contest)).collect();
    let mut settled: BTreeMap<_, _> = earlier.settled.iter().cloned().collect();
    settled.retain(|_, at| *at > view.now - view.settings.window);
    let pasts = pasts(view);
    let mut grants: BTreeSet<&Grant> = view.changes.keys().chain(known.keys()).chain(pasts.keys()).copied().collect();
    if !view.owners.is_empty() || !view.awaited_owners.is_empty() {
        grants.extend(view.declarers.keys().chain(view.awaiting.keys()));
    }
    let (mut marks, mut unnamed) = (Vec::new(), conflict::Unnamed::default());
    for grant in grants {
        let (known, past) = (known.get(grant).copied(), pasts.get(grant));
        let settled_at = settled.get(grant).copied().max(past.and_then(|past| past.settled));
        let recalled = past.and_then(|past| recalled(view, earlier, grant, past, settled_at));
        if known.is_none() && recalled.as_ref().is_some_and(|recalled| is_old_news(view, earlier, recalled)) {
            settled.insert(grant.clone(), view.now);
            continue;
        }
        let known = known.filter(|known| known.sides.cause.is_between_resources()).or(recalled.as_ref()).or(known);
        let conflict = conflict::sides(view, grant, &mut unnamed);
        let is_still_true = || conflict.is_some() || known.is_some_and(|known| cannot_have_ended(view, known));
        if (earlier.is_dismissed(view, grant) || earlier.is_only_repaired(view, grant)) && !is_still_true() {
            continue;
        }
        let phase = phase(view, grant, conflict, known, settled_at);
        if matches!(phase, Phase::Settled) {
            settled.insert(grant.clone(), view.now);
        } else if let Some((contest, expires)) = open_contest(view, grant, known, phase) {
            marks.push(Mark {
                key: Key::Fight(contest.sides.territory.clone()),
                cause: Some(contest.sides.cause),
                resources: contest.sides.resources.clone(),
                expires,
                ..Mark::new(contest.kind, Severity::High, grant)
            });
            memory.contests.push(contest);
        }
    }
    memory.settled = Vec::from_iter(settled);
    marks
}

/// A fight that old versions show and a refresh may be hiding, unless it has ended or been closed since.
fn recalled(view: &View, earlier: &Memory, grant: &Grant, past: &Past, settled: Option<Time>) -> Option<Contest> {
    let ended = settled.max(earlier.dismissed_at(grant)).unwrap_or_default().max(view.now - view.settings.window);
    let (sides, since) = past.hidden.clone().filter(|(_, hidden_since)| *hidden_since > ended)?;
    Some(Contest { grant: grant.clone(), kind: Kind::Conflict, sides, since, hidden_since: Some(since), code: None })
}

/// Whether it would only add to a finding that has been told without it, and was over before that was found.
fn is_old_news(view: &View, earlier: &Memory, recalled: &Contest) -> bool {
    earlier.contests.iter().any(|told| {
        told.sides.territory == recalled.sides.territory
            && told.hidden_since.is_none_or(|hidden| hidden != told.since)
            && recalled.since < told.since
            && told.since + view.settings.confirm_after < view.now
    })
}

/// `known` is the grant's fight as the last verdict left it, and `settled` is when an earlier one ended.
fn phase(view: &View, grant: &Grant, conflict: Option<Sides>, known: Option<&Contest>, settled: Option<Time>) -> Phase {
    let was_conflict = known.filter(|known| known.sides.cause.is_between_resources());
    let cycles = oscillation::sides(view, grant, settled, conflict.is_some() || was_conflict.is_some());
    let unless_cycling = |kind| if cycles.is_some() { Kind::Oscillation } else { kind };
    if let Some(sides) = conflict {
        return Phase::Shown(unless_cycling(Kind::Conflict), sides);
    }
    if known.is_some_and(|known| known.sides.states(view).any(|state| !state.watched)) {
        return Phase::Settled;
    }
    if let Some(known) = was_conflict {
        return if is_settled(view, known) {
            Phase::Settled
        } else {
            Phase::Hidden(unless_cycling(known.kind), known.sides.clone())
        };
    }
    let is_over = settled.is_some_and(|at| view.changes(grant).last().is_none_or(|change| change.at <= at));
    match (cycles, known) {
        // The old versions are about to show whether these cycles were a conflict's that has been mended.
        (Some(_), None) if needs_old_versions(view, grant, settled) => Phase::Calm,
        (None, Some(_)) if is_over => Phase::Settled,
        (Some(sides), _) => Phase::Cycling(sides),
        // A young fight with no cycles was a mistake, which late evidence has shown.
        (None, Some(known)) if known.since + LATE_EVIDENCE < view.now => Phase::Quiet(known.kind, known.sides.clone()),
        (None, _) => Phase::Calm,
    }
}

/// Whether a state's old versions are still to be read, and the grant has not cycled enough since that state's first read.
fn needs_old_versions(view: &View, grant: &Grant, settled: Option<Time>) -> bool {
    let first_read = view.facts.states.iter().filter(|state| state.awaits_its_past).map(|state| state.first_read).max();
    first_read.is_some() && oscillation::sides(view, grant, first_read.max(settled), false).is_none()
}

/// The fight to remember, and when time alone will change it. None if there is none, or it has been quiet long enough.
fn open_contest(view: &View, grant: &Grant, known: Option<&Contest>, phase: Phase) -> Option<(Contest, Option<Time>)> {
    let since = known.map_or(view.now, |known| known.since);
    let contest = |kind, sides: Sides, hidden_since| {
        let code = known.and_then(|known| known.code.clone()).or_else(|| replaced_code(view, &sides));
        Contest { grant: grant.clone(), kind, sides, since, hidden_since, code }
    };
    let contest = match phase {
        Phase::Shown(kind, sides) => {
            // The counts fall as changes leave the window.
            let oldest_leaves = view.in_window(grant).next().map(|change| change.at + view.settings.window);
            return Some((contest(kind, sides, None), oldest_leaves));
        }
        Phase::Hidden(kind, sides) => {
            contest(kind, sides, known.and_then(|known| known.hidden_since).or(Some(view.now)))
        }
        Phase::Cycling(sides) => contest(Kind::Oscillation, sides, None),
        Phase::Quiet(kind, sides) => contest(kind, sides, None),
        Phase::Settled | Phase::Calm => return None,
    };
    let last_change = view.changes(grant).last().map(|change| change.at);
    let expires = last_change.max(contest.hidden_since).unwrap_or_default() + view.settings.resolve_after;
    let is_unreadable = known.is_some() && contest.sides.states(view).any(|state| state.failing);
    (expires > view.known_until() || is_unreadable).then_some((contest, Some(expires)))
}

/// Whether a fight that nothing shows now is known to go on, or cannot be seen to have ended.
fn cannot_have_ended(view: &View, contest: &Contest) -> bool {
    let is_unreadable = contest.sides.cause.is_between_resources()
        && !view.removers(&contest.grant).is_empty()
        && contest.sides.states(view).any(|state| state.failing);
    is_unreadable || (contest.code.is_some() && contest.code == replaced_code(view, &contest.sides))
}

/// For a resource that every apply replaces, which only an edit can end: what tells its code from any other.
fn replaced_code(view: &View, sides: &Sides) -> Option<String> {
    let digests = sides.states(view).map(|state| Some(state.code.as_ref()?.told.as_ref()?.digest.as_str()));
    digests.collect::<Option<String>>().filter(|all| sides.cause == Cause::PerpetualReplace && !all.is_empty())
}

/// Whether the states prove that a fight between resources is over.
fn is_settled(view: &View, contest: &Contest) -> bool {
    let grant = &contest.grant;
    // Where the code tells what each side wants, no refresh can have hidden the conflict.
    let is_told = |(resource, _): &(Resource, Side)| {
        view.state(&resource.state)
            .is_some_and(|state| !state.is_planned && !state.failing && state.is_told(&resource.address, grant))
    };
    if contest.sides.resources.iter().all(is_told) {
        return true;
    }
    let is_deleted =
        |resource: &Resource| view.state(&resource.state).is_some_and(|state| state.has_deleted(&resource.address));
    if contest.sides.on(Side::Declares).all(is_deleted) {
        return true;
    }
    // One writer is left, whatever its document has become.
    if contest.sides.cause == Cause::DocumentVsDocument && view.owners(grant).len() == 1 {
        return true;
    }
    // A plan shows what the code wants, so an owner that it leaves in agreement does agree.
    let is_in_plan = |resource: &Resource| {
        view.state(&resource.state).is_some_and(|state| {
            state.is_planned
                && (is_deleted(resource) || state.claims().iter().any(|claim| claim.address == resource.address))
        })
    };
    if view.removers(grant).is_empty() && contest.sides.on(Side::Removes).all(is_in_plan) {
        return true;
    }
    if may_have_refreshed_away_a_remover(view, contest) {
        return false;
    }
    // With no owner left, nothing removes the grant. With one declarer, a live grant is no copy made by a refresh.
    let is_live = !view.facts.has_reader || (view.is_current() && view.present(grant) == Some(true));
    view.owners(grant).is_empty() || (is_live && view.declarers(grant).len() == 1)
}

/// A refresh drops a resource that exists to remove a grant once that grant is live, which looks just like deleting it.
fn may_have_refreshed_away_a_remover(view: &View, contest: &Contest) -> bool {
    let grant = &contest.grant;
    contest.sides.resources.iter().any(|(resource, _)| {
        let Some(state) = view.state(&resource.state).filter(|state| !state.has_deleted(&resource.address)) else {
            return false;
        };
        let last_with_it = state.editions.iter().rposition(|edition| {
            edition.claims.iter().any(|claim| {
                claim.behaviour().on_refresh == OnRefresh::DropsIfPresent && claim.address == resource.address
            })
        });
        let Some(dropped) = last_with_it.and_then(|i| state.editions.get(i + 1)) else { return false };
        let changed_since = view.changes(grant).last().is_some_and(|change| change.at > dropped.apply.at);
        !view.is_current() || view.present(grant) == Some(true) || changed_since
    })
}
