//! From when to when each grant of a scope was held.

use std::collections::{BTreeMap, BTreeSet};

use super::{End, Stretch};
use crate::model::{Action, Change, Grant, Time};

/// One unbroken time in which a grant was held.
#[derive(Debug, PartialEq)]
pub struct Span<'a> {
    pub grant: &'a Grant,
    /// Its add; or, if that was not seen, the earliest time at which it is known to have been held.
    pub from: Time,
    /// None while it is held.
    pub to: Option<Time>,
    pub added: Option<&'a Change>,
    pub removed: Option<&'a Change>,
    /// It follows a removal, and its own add was not seen. So it began at some time after `from`.
    is_start_unknown: bool,
}

impl Span<'_> {
    /// A span that has not ended is known up to `known_until`. `end` tells of its add and of its removal.
    pub fn stretch(&self, last_read: Time, known_until: Time, end: impl Fn(&Change) -> End) -> Stretch {
        let last = match (self.removed, self.to) {
            (Some(removal), _) => removal.earliest().max(self.from),
            (None, Some(_)) => self.from,
            (None, None) => known_until.max(self.from),
        };
        Stretch {
            from: self.from,
            to: self.to,
            after: self.added.map_or(self.from, Change::earliest),
            sure: (if self.is_start_unknown { last.min(last_read) } else { self.from }, last),
            start: self.added.map(|add| end(add).into()),
            end: self.removed.map(|removal| end(removal).into()),
        }
    }
}

/// By grant, and then oldest first. `held` is what the last read showed, which was at `read_at`. The changes come oldest
/// first, and nothing is known of the time before `known_from`.
///
/// The read is the truth, so the past is worked out backwards from it. A log that lacks an entry cannot make a grant
/// seem held now.
pub fn spans<'a>(held: &'a BTreeSet<Grant>, read_at: Time, changes: &'a [Change], known_from: Time) -> Vec<Span<'a>> {
    let mut by_grant: BTreeMap<&Grant, Vec<&Change>> = held.iter().map(|grant| (grant, Vec::new())).collect();
    changes.iter().for_each(|change| by_grant.entry(&change.grant).or_default().push(change));
    let of_grant = |(grant, changes): (&'a Grant, Vec<&'a Change>)| {
        let since_the_read = changes.last().filter(|last| last.at > read_at && last.between.is_none());
        let is_held = since_the_read.map_or(held.contains(grant), |last| last.action == Action::Added);
        let open = |to, removed| Span { grant, from: known_from, to, added: None, removed, is_start_unknown: false };
        let (mut spans, mut current) = (Vec::new(), is_held.then(|| open(None, None)));
        // If a removal was not seen, the grant had gone by the next add or by the last read.
        let mut gone_by = read_at;
        for change in changes.into_iter().rev() {
            match change.action {
                Action::Added => {
                    let span = current.take().unwrap_or_else(|| open(Some(gone_by), None));
                    spans.push(Span { from: change.at, added: Some(change), ..span });
                    gone_by = change.at;
                }
                Action::Removed => {
                    let later = current.replace(open(Some(change.at), Some(change)));
                    spans.extend(later.map(|span| Span { from: change.at, is_start_unknown: true, ..span }));
                }
            }
        }
        spans.extend(current.map(|span| Span { from: span.to.map_or(known_from, |to| to.min(known_from)), ..span }));
        spans.into_iter().rev()
    };
    by_grant.into_iter().flat_map(of_grant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{KIM, VIEWER, grant};

    /// The last read is at 50, and the past is known from 5. A negative time is a removal.
    fn of(is_held: bool, times: &[i64]) -> Vec<(i64, Option<i64>)> {
        let (grant, time) = (grant(VIEWER, KIM), Time::from_micros);
        let change = |at: &i64| {
            let action = if *at < 0 { Action::Removed } else { Action::Added };
            Change { grant: grant.clone(), action, at: time(at.abs()), between: None, actor: None, writer: None }
        };
        let (held, changes) =
            (BTreeSet::from_iter(is_held.then(|| grant.clone())), Vec::from_iter(times.iter().map(change)));
        spans(&held, time(50), &changes, time(5))
            .iter()
            .map(|span| (span.from.micros(), span.to.map(Time::micros)))
            .collect()
    }

    #[test]
    fn each_removal_ends_a_span_and_the_last_read_has_the_last_word() {
        assert_eq!(of(true, &[]), [(5, None)]);
        assert_eq!(of(true, &[-10, 20, -30, 40]), [(5, Some(10)), (20, Some(30)), (40, None)]);
        assert_eq!(of(false, &[20]), [(20, Some(50))]);
        assert_eq!(of(true, &[-20]), [(5, Some(20)), (20, None)]);
    }

    #[test]
    fn the_log_tells_what_came_after_the_last_read() {
        assert_eq!(of(true, &[-60]), [(5, Some(60))]);
        assert_eq!(of(false, &[60]), [(60, None)]);
    }
}
