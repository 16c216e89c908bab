//! The queue of policy reads, which is the table `turn`. It has one row a reader, so sweeps cannot pile up.

use std::collections::BTreeMap;
use std::time::Duration;

use sqlx::{AssertSqlSafe, FromRow, query, query_as, query_scalar};

use super::rows::write_rows;
use super::{Db, Result, Store, Write, lease};
use crate::model::{Scope, Time};

/// Why a read is queued. Those of a changed state go first, then those that are due, and then a sweep's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    /// A state with claims on the scope was written at this time. The newest goes first.
    StateChanged(Time),
    /// A finding waits for the read.
    Due,
    /// The oldest goes first.
    Sweep(Time),
}

impl Priority {
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Sweep(_))
    }

    /// The column `rank` sorts in the order of the reads. Only this pair of functions knows how.
    pub(super) fn rank(self) -> i64 {
        match self {
            Self::StateChanged(at) => -at.micros(),
            Self::Due => 0,
            Self::Sweep(at) => at.micros(),
        }
    }

    pub(super) fn of_rank(rank: i64) -> Self {
        match rank {
            ..0 => Self::StateChanged(Time::from_micros(-rank)),
            0 => Self::Due,
            1.. => Self::Sweep(Time::from_micros(rank)),
        }
    }
}

#[derive(Clone, Debug, FromRow)]
pub struct QueuedRead {
    pub reader: Scope,
    #[sqlx(rename = "rank")]
    pub priority: Priority,
}

/// A stretch of the queue: its first priority, and its last.
pub type Stretch = (Priority, Priority);
pub const ALL: Stretch = (Priority::StateChanged(Time::MAX), Priority::Sweep(Time::MAX));

/// Each reader comes with when its state was written. Until its read is done, the last one is too old to compare with
/// the states.
pub async fn urgent(db: &mut Db, readers: BTreeMap<Scope, Time>) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) VALUES {rows} ON CONFLICT (reader) DO UPDATE SET rank = EXCLUDED.rank";
    write_rows(db, sql, 2, &Vec::from_iter(readers), |row, (reader, at)| {
        row.bind(reader).bind(Priority::StateChanged(*at))
    })
    .await
}

pub async fn due(db: &mut Db, reader: &Scope) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) VALUES ($1, $2) ON CONFLICT (reader) DO UPDATE SET rank = $2
               WHERE turn.rank > $2";
    query(sql).bind(reader).bind(Priority::Due).execute(db).await.map(drop)
}

/// Queues what has not been read between `since` and `now`. A reader that still waits keeps its place.
pub async fn sweep(db: &mut Db, since: Time, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $3 FROM scope s
               WHERE watched = 1 AND reader IS NOT NULL AND NOT EXISTS
                   (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader AND last_success BETWEEN $1 AND $2)
               ON CONFLICT DO NOTHING";
    query(sql).bind(since).bind(now).bind(Priority::Sweep(now)).execute(db).await.map(drop)
}

/// A scope that has just been listed does not wait for the next sweep.
pub async fn sweep_unread(db: &mut Db, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $1 FROM scope s
               WHERE content IS NULL AND watched = 1 AND reader IS NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader)
               ON CONFLICT DO NOTHING";
    query(sql).bind(Priority::Sweep(now)).execute(db).await.map(drop)
}

/// The reads that are queued now; with `urgent`, only those that follow a changed state.
pub async fn stretch(db: &mut Db, urgent: bool) -> Result<Option<Stretch>> {
    let sql = "SELECT MIN(rank), MAX(rank) FROM turn WHERE rank < $1";
    let (first, last): (Option<Priority>, Option<Priority>) =
        query_as(sql).bind(if urgent { Priority::Due } else { ALL.1 }).fetch_one(db).await?;
    Ok(first.zip(last))
}

pub async fn any_among(db: &mut Db, (first, last): Stretch) -> Result<bool> {
    Ok(query("SELECT rank FROM turn WHERE rank BETWEEN $1 AND $2 LIMIT 1")
        .bind(first)
        .bind(last)
        .fetch_optional(db)
        .await?
        .is_some())
}

/// Renews this process's reads, and leases some more, of any service but those `closed`. A lease from far ahead means that the clock was set back.
pub async fn take(
    db: &mut Write,
    store: &Store,
    (first, last): Stretch,
    count: usize,
    closed: &[&str],
) -> Result<Vec<QueuedRead>> {
    // On one machine, the only wait is that after a crash.
    let lasts = if store.is_shared { lease::LASTS } else { Duration::from_secs(3) };
    let (now, until) = (db.began, db.began + lasts);
    let sql = "UPDATE turn SET leased_until = $2 WHERE holder = $1 AND leased_until < $3";
    query(sql).bind(&*store.holder).bind(until).bind(until - lasts / 4).execute(&mut **db).await?;
    let others: String = (0..closed.len()).map(|index| format!(" AND reader NOT LIKE ${}", index + 7)).collect();
    let sql = format!(
        "UPDATE turn SET holder = $1, leased_until = $2 WHERE reader IN
             (SELECT reader FROM turn WHERE rank BETWEEN $3 AND $4 AND (leased_until < $5 OR leased_until > $2){others}
              ORDER BY rank, reader LIMIT $6)
         RETURNING reader, rank"
    );
    let query = query_as(AssertSqlSafe(sql))
        .bind(&*store.holder)
        .bind(until)
        .bind(first)
        .bind(last)
        .bind(now)
        .bind(count as i64);
    closed.iter().fold(query, |query, service| query.bind(format!("{service}%"))).fetch_all(&mut **db).await
}

/// Says whether the read was still this holder's. It stays queued if it became urgent during the read, or `again`.
pub async fn finish(db: &mut Db, holder: &str, read: &QueuedRead, again: bool) -> Result<bool> {
    if !again {
        let sql = "DELETE FROM turn WHERE reader = $1 AND holder = $2 AND rank = $3";
        if query(sql).bind(&read.reader).bind(holder).bind(read.priority).execute(&mut *db).await?.rows_affected() > 0 {
            return Ok(true);
        }
    }
    let sql = "UPDATE turn SET holder = NULL, leased_until = 0 WHERE reader = $1 AND holder = $2";
    Ok(query(sql).bind(&read.reader).bind(holder).execute(db).await?.rows_affected() > 0)
}

/// For a worker that starts again, and has dropped the reads that it had in hand.
pub async fn release(db: &mut Db, holder: &str) -> Result<()> {
    query("UPDATE turn SET holder = NULL, leased_until = 0 WHERE holder = $1").bind(holder).execute(db).await.map(drop)
}

pub async fn cancel(db: &mut Db, reader: &Scope) -> Result<()> {
    query("DELETE FROM turn WHERE reader = $1").bind(reader).execute(db).await.map(drop)
}

/// The first in the queue, each with whether its read has begun.
pub async fn first(db: &mut Db, limit: i64) -> Result<Vec<(Scope, bool)>> {
    let sql = "SELECT reader, holder FROM turn ORDER BY holder IS NULL, rank, reader LIMIT $1";
    let rows: Vec<(Scope, Option<String>)> = query_as(sql).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(reader, holder)| (reader, holder.is_some())).collect())
}

pub async fn count(db: &mut Db) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM turn").fetch_one(db).await
}
