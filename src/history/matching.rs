//! Pairs spans of time with instants, one to one, and as many as can be.

use std::collections::HashSet;
use std::time::Duration;

use crate::model::Time;

/// Bounds the stack. A chain this long needs a grant that flips all the time, under a skewed clock.
const LONGEST_CHAIN: usize = 200;

/// For each span, the index of its instant. `times` is sorted, and `allows` takes the indexes of a span and an instant.
pub fn match_up(
    spans: &[(Time, Time)],
    times: &[Time],
    slack: Duration,
    allows: &dyn Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut matching = Matching { spans, times, slack, allows, owners: vec![None; times.len()] };
    // Where the clocks agree, a read shows the last change before it.
    let mut unmatched = Vec::new();
    for (span, (after, at)) in spans.iter().enumerate() {
        let last = times.partition_point(|time| time <= at).checked_sub(1);
        match last.filter(|last| times[*last] > *after && matching.owners[*last].is_none() && allows(span, *last)) {
            Some(last) => matching.owners[last] = Some(span),
            None => unmatched.push(span),
        }
    }
    for span in unmatched {
        matching.place(span, &mut HashSet::new());
    }
    let mut matches = vec![None; spans.len()];
    for (time, owner) in matching.owners.into_iter().enumerate() {
        owner.into_iter().for_each(|span| matches[span] = Some(time));
    }
    matches
}

struct Matching<'a> {
    spans: &'a [(Time, Time)],
    times: &'a [Time],
    slack: Duration,
    allows: &'a dyn Fn(usize, usize) -> bool,
    /// For each instant, the span that has it.
    owners: Vec<Option<usize>>,
}

impl Matching<'_> {
    /// Gives a span the nearest free instant, or one whose span can move to another.
    fn place(&mut self, span: usize, tried: &mut HashSet<usize>) -> bool {
        let (after, at) = self.spans[span];
        let up_to = |limit: Time| self.times.partition_point(|time| *time <= limit);
        let mut candidates: Vec<_> =
            (up_to(after - self.slack)..up_to(at + self.slack)).filter(|time| (self.allows)(span, *time)).collect();
        candidates.sort_by_key(|i| (self.owners[*i].is_some(), after.since(self.times[*i]) + self.times[*i].since(at)));
        for time in candidates {
            if tried.len() < LONGEST_CHAIN
                && tried.insert(time)
                && self.owners[time].is_none_or(|owner| self.place(owner, tried))
            {
                self.owners[time] = Some(span);
                return true;
            }
        }
        false
    }
}
