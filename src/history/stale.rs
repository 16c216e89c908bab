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
    let mut changes = std::mem::take(read).into_iter().peekable();
    while let Some(change) = changes.next() {
        let (before, after) = logged.split_at(logged.partition_point(|entry| entry.at <= change.at));
        let next_write = after.first();
        let is_stale = before.last().is_some_and(|last| last.action != change.action && change.at.since(last.at) <= STALE_FOR)
            // A cloud's clock may be ahead.
            && next_write.is_none_or(|next| next.at > change.at + SKEW);
        let made_it_true = next_write
            .filter(|write| write.action == change.action && changes.peek().is_none_or(|next| next.at > write.at));
        match made_it_true {
            _ if !is_stale => read.push(change),
            // No read could put it right, so it stands for that write.
            Some(write) => read.push(Change { at: write.at, between: Some((write.at - SKEW, write.at)), ..change }),
            None if changes.next_if(|next| next.action != change.action).is_some() => {}
            None => read.push(change),
        }
    }
}
