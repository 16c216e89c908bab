//! Gives drafts their ids and their past, ends findings, and decides what is news. No I/O.

mod identity;
mod news;
mod standing;

use std::collections::BTreeSet;
use std::time::Duration;

pub use news::{Event, Gist, news};
pub use standing::Standing;

use crate::detect::{Draft, Key, View};
use crate::model::{Candidate, Finding, FindingId, Grant, Kind, Matcher, Status, Time};

/// How soon to look again when a time has passed and the read that should follow it has not come.
const LOOK_AGAIN: Duration = Duration::from_mins(5);

/// A finding, with what is kept about it and not shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub key: Key,
    pub finding: Finding,
    pub standing: Standing,
}

/// Every finding that was open or ignored, or now is, as it now stands.
pub fn advance(view: &View, drafts: Vec<Draft>, open: &[Record], ignores: &[Matcher]) -> Vec<Record> {
    let contested: BTreeSet<Grant> =
        drafts.iter().filter(|draft| draft.kind().is_fight()).flat_map(Draft::grants).cloned().collect();
    let (matches, merged) = identity::assign(&view.facts.scope, &drafts, open);
    let mut records = Vec::new();
    let mut carried: BTreeSet<FindingId> = BTreeSet::new();
    for (draft, (id, earlier)) in drafts.into_iter().zip(matches) {
        carried.insert(id.clone());
        records.extend(match draft.ignoring(view, &id, ignores) {
            // It is kept, so that its id lasts and people can see what they ignore.
            Err(whole) => Some(ended(&shown(view, &whole, id, earlier), Status::Ignored)),
            Ok(draft) if draft.is_sure() => Some(shown(view, &draft, id, earlier)),
            Ok(_) => earlier.cloned(),
        });
    }
    for record in open.iter().filter(|record| !carried.contains(&record.finding.id)) {
        let finding = &record.finding;
        let swallowed = !finding.grants.is_empty() && finding.grants.iter().all(|g| contested.contains(&g.grant));
        let states: Vec<_> = finding.resources.iter().filter_map(|r| view.state(&r.resource.state)).collect();
        let status = if merged.contains(&finding.id) || swallowed {
            Status::Merged
        } else if states.iter().any(|state| !state.watched) {
            Status::Unwatched
        } else if !needs_live(finding.kind) || (view.is_current() && states.iter().all(|s| !s.failing)) {
            Status::Resolved
        } else if ignores.iter().any(|ignore| ignore.matches(&Candidate::from(finding))) {
            Status::Ignored
        } else {
            Status::Open
        };
        records.push(ended(record, status));
    }
    records
}

/// The earliest time at which the scope must be judged again, though nothing changes.
pub fn due_at(view: &View, records: &[Record], verdict_due: Option<Time>) -> Option<Time> {
    let open = records.iter().filter(|record| record.finding.status == Status::Open);
    let ripe = open.filter_map(|record| record.standing.ripe_at(view.settings.confirm_after));
    ripe.chain(verdict_due).map(|time| if time > view.now { time } else { view.now + LOOK_AGAIN }).min()
}

pub fn ended(record: &Record, status: Status) -> Record {
    let mut record = record.clone();
    record.finding.status = status;
    if status != Status::Open {
        record.standing = Standing::default();
    }
    record
}

/// A fight decides its own end.
fn needs_live(kind: Kind) -> bool {
    !kind.is_fight() && !kind.is_from_states()
}

fn shown(view: &View, draft: &Draft, id: FindingId, earlier: Option<&Record>) -> Record {
    let mut finding = draft.finding(view, id);
    finding.fix.options = crate::fix::options(view, &finding);
    finding.first_seen = earlier.map_or(view.now, |earlier| earlier.finding.first_seen);
    let standing = earlier.map(|earlier| earlier.standing.clone()).unwrap_or_default().advance(view, &finding);
    Record { key: draft.key.clone(), finding, standing }
}
