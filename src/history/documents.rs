//! The changes of documents. A log tells the version that was written, and not the one that it replaced.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Read, SKEW};
use crate::model::{self, Action, Change, Condition, Delta, Grant, Member, Policy, Role, Time};

/// Such logs give whole seconds.
const PRECISION: Duration = Duration::from_secs(1);

type Version = Option<Arc<Condition>>;
type Slot<'a> = (&'a Role, &'a Member);

/// A write of the one document of a role and a member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentWrite {
    pub role: Role,
    pub member: Member,
    /// None if it was deleted, or if the log does not tell.
    pub document: Version,
    pub is_untold: bool,
}

impl DocumentWrite {
    pub fn is_about(&self, grant: &Grant) -> bool {
        (&self.role, &self.member) == (&grant.role, &grant.member)
    }

    fn grant(&self, document: Arc<Condition>) -> Grant {
        Grant { role: self.role.clone(), condition: Some(document), member: self.member.clone() }
    }
}

/// A scope's last read, and when its first one was.
#[derive(Clone, Copy)]
pub struct LastRead<'a> {
    pub policy: &'a Policy,
    pub baseline: Time,
}

/// A read that showed another version of a document.
struct Turn<'a> {
    read: &'a Read,
    before: Version,
    after: Version,
}

/// Works out what each write changed.
pub struct Documents<'a> {
    /// What the log last gave each.
    written: HashMap<Slot<'a>, Version>,
    turns: HashMap<Slot<'a>, Vec<Turn<'a>>>,
    live: HashMap<Slot<'a>, &'a Version>,
    baseline: Time,
}

impl<'a> Documents<'a> {
    pub fn new(reads: &'a [Read], last: Option<LastRead<'a>>) -> Self {
        let mut turns = HashMap::<_, Vec<Turn>>::new();
        for (read, (action, grant)) in reads.iter().flat_map(|read| read.delta.each().map(move |each| (read, each))) {
            let Some(own) = grant.slot().map(|slot| turns.entry(slot).or_default()) else { continue };
            let mut turn =
                own.pop_if(|turn| turn.read.at == read.at).unwrap_or(Turn { read, before: None, after: None });
            if action == Action::Added { &mut turn.after } else { &mut turn.before }.clone_from(&grant.condition);
            own.push(turn);
        }
        let live = last.iter().flat_map(|last| &last.policy.grants);
        let live = live.filter_map(|grant| Some((grant.slot()?, &grant.condition))).collect();
        Self { written: HashMap::new(), turns, live, baseline: last.map_or(Time::MAX, |last| last.baseline) }
    }

    /// Writes come oldest first.
    pub fn change(&mut self, write: &'a DocumentWrite, at: Time) -> Delta {
        let slot = (&write.role, &write.member);
        if write.is_untold {
            self.written.remove(&slot);
            return Delta::default();
        }
        let before = self.written.insert(slot, write.document.clone()).unwrap_or_else(|| self.read_before(write, at));
        if before == write.document {
            return Delta::default();
        }
        let grants = |document: Version| Vec::from_iter(document.map(|document| write.grant(document)));
        Delta { added: grants(write.document.clone()), removed: grants(before) }
    }

    /// The version that the reads show before the write. None too if that came before the first of them.
    fn read_before(&self, write: &DocumentWrite, at: Time) -> Version {
        let slot = (&write.role, &write.member);
        // Under a skewed clock, an earlier read may already show this write.
        let is_next = |turn: &&Turn| at <= turn.read.at || (at <= turn.read.at + SKEW && turn.after == write.document);
        let (read_at, version) = match self.turns.get(&slot).into_iter().flatten().find(is_next) {
            Some(turn) => (self.baseline.min(turn.read.after), &turn.before),
            None => (self.baseline, *self.live.get(&slot)?),
        };
        // Within the second of the first read, it came before that read if the read shows it.
        let is_after = at > read_at || (at + PRECISION > read_at && *version != write.document);
        version.clone().filter(|_| is_after)
    }
}

/// The other half of an edit. `changes` are those of one role and member, oldest first.
pub fn counterpart<'a>(changes: &[&'a Change], change: &Change) -> Option<&'a Change> {
    let start = changes.partition_point(|other| other.at < change.at).saturating_sub(1);
    let end = changes.len().min(changes.partition_point(|other| other.at <= change.at) + 1);
    let near = changes[start..end].iter().copied();
    let mut near = near.filter(|other| other.action != change.action && other.grant != change.grant);
    // The log may have only one half of what a read showed.
    let is_of_one_read = |other: &&Change| {
        other.between.is_some() && other.between == change.between && !(other.is_timed() && change.is_timed())
    };
    near.clone().find(|other| other.at == change.at).or_else(|| near.find(is_of_one_read))
}

/// The changes of one scope's documents and of whom those let in, each with the version on its other side.
pub fn with_admissions(changes: &[Change], documents: &'static dyn model::Documents) -> Vec<(Change, Option<Grant>)> {
    let mut by_slot = HashMap::<_, Vec<_>>::new();
    let own = || changes.iter().filter_map(|change| Some((change.grant.slot()?, change)));
    own().for_each(|(slot, change)| by_slot.entry(slot).or_default().push(change));
    let all = own().flat_map(|(slot, change)| {
        let other = counterpart(&by_slot[&slot], change).map(|other| &other.grant);
        let each = documents.with_admissions(&change.grant, other).into_iter();
        each.map(move |grant| (Change { grant, ..change.clone() }, other.cloned()))
    });
    all.collect()
}
