//! Ranks below zero follow a changed state, newest first; zero is a finding that is due; the rest are a sweep.

use sqlx::{FromRow, query, query_as, query_scalar};

use super::{Db, Result};
use crate::model::{Scope, Time};

#[derive(Clone, Debug, FromRow)]
pub struct Turn {
    pub reader: Scope,
    rank: i64,
}

impl Turn {
    pub fn is_routine(&self) -> bool {
        self.rank > 0
    }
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
    let sql = "INSERT INTO turn (reader, rank) VALUES ($1, 0) ON CONFLICT (reader) DO UPDATE SET rank = 0 WHERE turn.rank > 0";
    query(sql).bind(reader).execute(db).await.map(drop)
}

/// A reader that still waits from the last sweep keeps its place.
pub async fn sweep(db: &mut Db, now: Time) -> Result<()> {
    let sql =
        "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $1 FROM scope WHERE watched = 1 AND reader IS NOT NULL
               ON CONFLICT DO NOTHING";
    query(sql).bind(now.micros()).execute(db).await.map(drop)
}

/// A scope that has just been listed does not wait for the next sweep.
pub async fn sweep_unread(db: &mut Db, now: Time) -> Result<()> {
    let sql = "INSERT INTO turn (reader, rank) SELECT DISTINCT reader, $1 FROM scope s
               WHERE content IS NULL AND watched = 1 AND reader IS NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader)
               ON CONFLICT DO NOTHING";
    query(sql).bind(now.micros()).execute(db).await.map(drop)
}

pub async fn first(db: &mut Db, limit: i64) -> Result<Vec<Turn>> {
    query_as("SELECT reader, rank FROM turn ORDER BY rank, reader LIMIT $1").bind(limit).fetch_all(db).await
}

/// A turn that became urgent during the read stays queued.
pub async fn done(db: &mut Db, turn: &Turn) -> Result<()> {
    query("DELETE FROM turn WHERE reader = $1 AND rank = $2")
        .bind(&turn.reader)
        .bind(turn.rank)
        .execute(db)
        .await
        .map(drop)
}

pub async fn cancel(db: &mut Db, reader: &Scope) -> Result<()> {
    query("DELETE FROM turn WHERE reader = $1").bind(reader).execute(db).await.map(drop)
}

pub async fn count(db: &mut Db) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM turn").fetch_one(db).await
}
