//! While an apply holds a state's lock, the verdict on that state waits. But a crash leaves a lock behind.

use super::state::mark_scopes_dirty;
use crate::backend::Lock;
use crate::model::{LONGEST_APPLY, StateName, Time};
use crate::store::{Db, Result, state};

/// How a stale lock is stored.
pub const STALE: Time = Time::from_micros(0);

#[derive(Clone, Copy)]
pub enum Locked {
    No,
    Since(Time),
    Stale,
}

impl Locked {
    /// `first_seen` serves for a lock that does not say when it was taken, or says so by a clock that is ahead.
    pub fn of(lock: Option<&Lock>, first_seen: Option<Time>, now: Time) -> Self {
        match lock.map(|lock| lock.created.filter(|at| *at <= now).or(first_seen).unwrap_or(now).min(now)) {
            None => Self::No,
            Some(since) if since + LONGEST_APPLY < now => Self::Stale,
            Some(since) => Self::Since(since),
        }
    }
}

pub async fn record_lock(db: &mut Db, name: &StateName, locked: Locked) -> Result<()> {
    let since = match locked {
        Locked::No => None,
        Locked::Since(since) => Some(since),
        Locked::Stale => Some(STALE),
    };
    if state::set_locked(db, name, since).await? {
        mark_scopes_dirty(db, name).await?;
    }
    Ok(())
}
