//! Ranks below zero follow a changed state, newest first; zero is a finding that is due; the rest are a sweep.

use std::time::Duration;

use sqlx::{FromRow, query, query_as, query_scalar};

use super::{Db, Result, Store, Write, lease};
use crate::model::{Scope, Time};

#[derive(Clone, Debug, FromRow)]
pub struct Turn {
    pub reader: Scope,
    rank: i64,
}

/// The lowest and the highest of some ranks.
pub type Ranks = (i64, i64);
pub const ALL: Ranks = (i64::MIN, i64::MAX);

impl Turn {
    pub fn is_routine(&self) -> bool {
        is_routine(self.rank)
    }
}

pub(super) fn is_routine(rank: i64) -> bool {
    rank > 0
}

pub(super) fn is_urgent(rank: i64) -> bool {
    rank < 0
}

/// Until this read is done, the last one is too old to compare with the states.
pub async fn urgent(db: &mut Db, reader: &Scope, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) VALUES ($1, $2) ON CONFLICT (reader) DO UPDATE SET rank = $2";
    query(sql).bind(reader).bind(-now.micros()).execute(db).await.map(drop)
}

pub async fn due(db: &mut Db, reader: &Scope) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) VALUES ($1, 0) ON CONFLICT (reader) DO UPDATE SET rank = 0
               WHERE turn.rank > 0";
    query(sql).bind(reader).execute(db).await.map(drop)
}

/// Queues what has not been read between `since` and `now`. A reader that still waits keeps its place.
pub async fn sweep(db: &mut Db, since: Time, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $2 FROM scope s
               WHERE watched = 1 AND reader IS NOT NULL AND NOT EXISTS
                   (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader AND last_success BETWEEN $1 AND $2)
               ON CONFLICT DO NOTHING";
    query(sql).bind(since).bind(now).execute(db).await.map(drop)
}

/// A scope that has just been listed does not wait for the next sweep.
pub async fn sweep_unread(db: &mut Db, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $1 FROM scope s
               WHERE content IS NULL AND watched = 1 AND reader IS NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader)
               ON CONFLICT DO NOTHING";
    query(sql).bind(now).execute(db).await.map(drop)
}

/// Those of the turns that are queued now; with `urgent`, of the urgent ones alone.
pub async fn ranks(db: &mut Db, urgent: bool) -> Result<Option<Ranks>> {
    let sql = "SELECT MIN(rank), MAX(rank) FROM turn WHERE rank < $1";
    let (lowest, highest): (Option<i64>, Option<i64>) =
        query_as(sql).bind(if urgent { 0 } else { i64::MAX }).fetch_one(db).await?;
    Ok(lowest.zip(highest))
}

pub async fn any_among(db: &mut Db, (lowest, highest): Ranks) -> Result<bool> {
    Ok(query("SELECT rank FROM turn WHERE rank BETWEEN $1 AND $2 LIMIT 1")
        .bind(lowest)
        .bind(highest)
        .fetch_optional(db)
        .await?
        .is_some())
}

/// Renews this process's turns, and leases some more. A lease from far ahead means that the clock was set back.
pub async fn take(db: &mut Write, store: &Store, (lowest, highest): Ranks, count: usize) -> Result<Vec<Turn>> {
    // On one machine, the only wait is that after a crash.
    let lasts = if store.is_shared { lease::LASTS } else { Duration::from_secs(3) };
    let (now, until) = (db.began, db.began + lasts);
    let sql = "UPDATE turn SET leased_until = $2 WHERE holder = $1 AND leased_until < $3";
    query(sql).bind(&*store.holder).bind(until).bind(until - lasts / 4).execute(&mut **db).await?;
    let sql = "UPDATE turn SET holder = $1, leased_until = $2 WHERE reader IN
                   (SELECT reader FROM turn WHERE rank BETWEEN $3 AND $4 AND (leased_until < $5 OR leased_until > $2)
                    ORDER BY rank, reader LIMIT $6)
               RETURNING reader, rank";
    query_as(sql)
        .bind(&*store.holder)
        .bind(until)
        .bind(lowest)
        .bind(highest)
        .bind(now)
        .bind(count as i64)
        .fetch_all(&mut **db)
        .await
}

/// Says whether the turn was still this holder's. It stays queued if it became urgent during the read, or `again`.
pub async fn finish(db: &mut Db, holder: &str, turn: &Turn, again: bool) -> Result<bool> {
    if !again {
        let sql = "DELETE FROM turn WHERE reader = $1 AND holder = $2 AND rank = $3";
        if query(sql).bind(&turn.reader).bind(holder).bind(turn.rank).execute(&mut *db).await?.rows_affected() > 0 {
            return Ok(true);
        }
    }
    let sql = "UPDATE turn SET holder = NULL, leased_until = 0 WHERE reader = $1 AND holder = $2";
    Ok(query(sql).bind(&turn.reader).bind(holder).execute(db).await?.rows_affected() > 0)
}

/// For a worker that starts again, and has dropped the reads that it had in hand.
pub async fn release(db: &mut Db, holder: &str) -> Result<()> {
    query("UPDATE turn SET holder = NULL, leased_until = 0 WHERE holder = $1").bind(holder).execute(db).await.map(drop)
}

pub async fn cancel(db: &mut Db, reader: &Scope) -> Result<()> {
    query("DELETE FROM turn WHERE reader = $1").bind(reader).execute(db).await.map(drop)
}

pub async fn count(db: &mut Db) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM turn").fetch_one(db).await
}
