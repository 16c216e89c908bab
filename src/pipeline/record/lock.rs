//! While an apply holds a state's lock, the verdict on that state waits. But a crash leaves a lock behind.

use std::time::Duration;

use super::state::mark_scopes_dirty;
use crate::backend::Lock;
use crate::model::{StateName, Time};
use crate::store::{Db, Result, state};

const LONGEST_APPLY: Duration = Duration::from_hours(1);

#[derive(Clone, Copy)]
pub enum Locked {
    No,
    Since(Time),
    Stale,
    /// The lock was not looked at.
    Unknown,
}

impl Locked {
    pub fn of(lock: Option<Lock>, known_since: Option<Time>, now: Time) -> Self {
        match lock.map(|lock| lock.created.into_iter().chain(known_since).min().unwrap_or(now).min(now)) {
            None => Self::No,
            Some(since) if since + LONGEST_APPLY < now => Self::Stale,
            Some(since) => Self::Since(since),
        }
    }
}

pub async fn record_lock(db: &mut Db, name: &StateName, locked: Locked) -> Result<()> {
    let since = match locked {
        Locked::Unknown => return Ok(()),
        Locked::No => None,
        Locked::Since(since) => Some(since),
        Locked::Stale => Some(Time::default()),
    };
    if state::set_locked(db, name, since).await? {
        mark_scopes_dirty(db, name).await?;
    }
    Ok(())
}
