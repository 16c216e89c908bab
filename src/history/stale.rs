//! Clouds are eventually consistent: for a while after a write, a read may still show the version before it.

use std::time::Duration;

use super::SKEW;
use crate::model::Change;

/// Google says that a change usually takes two minutes, and sometimes seven or more.
const STALE_FOR: Duration = Duration::from_mins(10);

/// Of one grant's changes as reads showed them, drops each that only undid a write which the log has just had, together
/// with the one that put that right. Both lists come oldest first.
///
/// If such a pair was real and its entries are late, it comes back with them.
pub fn drop_stale_reads(read: &mut Vec<Change>, logged: &[Change]) {
    let is_stale = |change: &Change| {
        let (before, after) = logged.split_at(logged.partition_point(|entry| entry.at <= change.at));
        before.last().is_some_and(|last| last.action != change.action && change.at.since(last.at) <= STALE_FOR)
            // A cloud's clock may be ahead.
            && after.first().is_none_or(|next| next.at > change.at + SKEW)
    };
    let mut changes = std::mem::take(read).into_iter().peekable();
    while let Some(change) = changes.next() {
        if !is_stale(&change) || changes.next_if(|next| next.action != change.action).is_none() {
            read.push(change);
        }
    }
}
