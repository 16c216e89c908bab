//! Gives drafts their ids and their past, ends findings, and decides what is news. No I/O.
//!
//! A finding is `open` while a sure draft carries its key. With none, it ends in the way that `ending` gives, unless the
//! source that would show its end cannot be read. It is news only once it is confirmed: see `standing`.

mod ending;
mod identity;
mod news;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use ending::ended;
pub use news::{Event, Harm, Interest, news};
pub use standing::Standing;

use crate::detect::{Draft, Key, View};
use crate::model::{Cause, Finding, FindingId, Grant, Ignores, Kind, Occasion, Severity, StateName, Status, Time};

/// The longest wait before a read that is overdue is asked for again.
const LOOK_AGAIN: Duration = Duration::from_mins(5);

/// A finding, with what is kept about it and not shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Tracked {
    pub key: Key,
    pub finding: Finding,
    pub standing: Standing,
}

impl Tracked {
    /// The strangers in it of whom no destination can have heard yet.
    pub fn unconfirmed_strangers(&self) -> impl Iterator<Item = &Grant> {
        let Finding { status, kind, severity, grants, .. } = &self.finding;
        let is_alarm = *status == Status::Open
            && *severity == Severity::High
            && self.finding.cause != Some(Cause::Brief)
            && matches!(kind, Kind::Unmanaged | Kind::Unexpected);
        let held = grants.iter().filter(move |shown| is_alarm && shown.present == Some(true)).map(|shown| &shown.grant);
        held.filter(|grant| !self.standing.confirmed.as_ref().is_some_and(|harm| harm.is_high_for(&grant.member)))
    }

    pub fn rename_state(&mut self, old: &StateName, new: &StateName) {
        if let Key::Owner(resource) | Key::Block(resource) = &mut self.key {
            resource.rename_state(old, new);
        }
        self.finding.resources.iter_mut().for_each(|involved| involved.resource.rename_state(old, new));
    }
}

/// Every finding that was open or ignored, or now is, as it now stands.
pub fn advance(view: &View, drafts: Vec<Draft>, open: &[Tracked], ignores: &Ignores) -> Vec<Tracked> {
    let contested: BTreeSet<Grant> =
        drafts.iter().filter(|draft| draft.kind().is_fight()).flat_map(Draft::grants).cloned().collect();
    // With whether the finding about the edit can be opened yet.
    let edited = drafts.iter().flat_map(|draft| {
        let is_sure = draft.is_sure();
        draft.edited().map(move |(role, member)| ((role.clone(), member.clone()), is_sure))
    });
    let edited: BTreeMap<_, _> = edited.collect();
    let (matches, merged) = identity::assign(view, &drafts, open);
    let mut records = Vec::new();
    let mut carried: BTreeSet<FindingId> = BTreeSet::new();
    for (draft, (id, earlier)) in drafts.into_iter().zip(matches) {
        carried.insert(id.clone());
        records.extend(match draft.ignoring(view, &id, ignores) {
            // It is kept, so that its id lasts and people can see what they ignore.
            Err(whole) => Some(ended(view, &shown(view, &whole, id, earlier), Status::Ignored)),
            Ok(draft) if draft.is_sure() => Some(shown(view, &draft, id, earlier)),
            Ok(_) => earlier.cloned(),
        });
    }
    for record in open.iter().filter(|record| !carried.contains(&record.finding.id)) {
        let grants = &record.finding.grants;
        let Finding { fight, severity, cause, .. } = record.finding;
        let later_edit = |grant: &Grant| {
            let is_an_edit = !fight && severity > Severity::Low && cause != Some(Cause::Brief);
            edited.get(&(grant.role.clone(), grant.member.clone())).copied().filter(|_| is_an_edit)
        };
        if grants.iter().any(|shown| later_edit(&shown.grant) == Some(false)) {
            records.push(record.clone());
            continue;
        }
        let is_covered = |grant: &Grant| contested.contains(grant) || later_edit(grant).is_some();
        let is_merged = (!grants.is_empty() && grants.iter().all(|shown| is_covered(&shown.grant)))
            || merged.contains(&record.finding.id);
        records.push(ended(
            view,
            record,
            if is_merged { Status::Merged } else { ending::status(view, &record.finding, ignores) },
        ));
    }
    records
}

/// What is already arranged for a scope.
#[derive(Clone, Copy)]
pub struct Arranged {
    /// When it is due to be judged again.
    pub due_at: Option<Time>,
    /// Whether a read is on its way that will have it judged, whatever that shows.
    pub is_queued: bool,
}

/// The earliest time at which the scope must be judged again, though nothing changes.
///
/// A time that has passed still waits for a fresh read. Unless one is queued it must be asked for: never later than
/// was arranged, and less and less often while a source stays away.
pub fn due_at(view: &View, records: &[Tracked], verdict_due: Option<Time>, arranged: Arranged) -> Option<Time> {
    let open = records.iter().filter(|record| record.finding.status == Status::Open);
    let ripe = open.filter_map(|record| {
        Some((record.standing.ripe_at(view.settings.confirm_after)?, !record.finding.kind.is_from_states()))
    });
    let due = |(time, needs_cloud): (Time, bool)| {
        if time > view.now {
            return time;
        }
        let wait = if needs_cloud && arranged.is_queued { LOOK_AGAIN } else { view.now.since(time).min(LOOK_AGAIN) };
        arranged.due_at.map_or(view.now + wait, |arranged| arranged.min(view.now + wait))
    };
    ripe.chain(verdict_due.map(|time| (time, true))).map(due).min()
}

fn shown(view: &View, draft: &Draft, id: FindingId, earlier: Option<&Tracked>) -> Tracked {
    let mut finding = draft.finding(view, id);
    finding.fix.options = crate::fix::options(view, &finding);
    finding.first_seen = earlier.map_or(view.now, |earlier| earlier.finding.first_seen);
    // The rules look only at the window, and a finding can stand for longer.
    if let Some(old) = earlier.map(|earlier| &earlier.finding).filter(|old| has_the_same_grants(old, &finding)) {
        let is_past = |occasion: &Occasion| occasion.at <= view.now - view.settings.window;
        finding.last_removal = finding.last_removal.or(old.last_removal.clone().filter(is_past));
        finding.last_add = finding.last_add.or(old.last_add.clone().filter(is_past));
        let lasts = finding.last_removal.iter().chain(&finding.last_add).filter_map(|occasion| occasion.actor.clone());
        finding.actors = Vec::from_iter(BTreeSet::from_iter(lasts.chain(finding.actors.clone())));
    }
    let standing = earlier.map(|earlier| earlier.standing.clone()).unwrap_or_default().advance(view, &finding);
    Tracked { key: draft.key.clone(), finding, standing }
}

fn has_the_same_grants(one: &Finding, other: &Finding) -> bool {
    one.grants.iter().map(|shown| &shown.grant).eq(other.grants.iter().map(|shown| &shown.grant))
}
