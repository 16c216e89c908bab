//! The letters that wait to be delivered.

use std::time::Duration;

use sqlx::{FromRow, query, query_as, query_scalar};

use super::{Db, Result};
use crate::model::{Time, digest};

/// No letter is put off for this long, so one that is was dated before the clock was set back.
const TOO_FAR: Duration = Duration::from_mins(20);

#[derive(FromRow)]
pub struct Letter {
    /// The `webhook-id`, which is the same on every attempt.
    pub id: String,
    pub attempts: i64,
    pub next_at: Time,
    pub body: String,
}

pub async fn add(db: &mut Db, destination: &str, subject: &str, body: &str, now: Time) -> Result<()> {
    let sql = "INSERT INTO outbox (id, destination, subject, seq, attempts, next_at, body)
               SELECT $1, $2, $3, COALESCE(MAX(seq), 0) + 1, 0, $4, $5 FROM outbox WHERE destination = $2
               AND subject = $3";
    let id = format!("msg_{}", digest(&format!("{destination}{body}")));
    query(sql).bind(id).bind(destination).bind(subject).bind(now).bind(body).execute(db).await.map(drop)
}

/// Letters whose time has come, and that no earlier letter about the same subject holds back.
pub async fn due(db: &mut Db, destination: &str, now: Time, limit: i64) -> Result<Vec<Letter>> {
    let sql = "SELECT id, attempts, CASE WHEN next_at > $4 THEN 0 ELSE next_at END AS next_at, body FROM outbox o
               WHERE destination = $1 AND (next_at <= $2 OR next_at > $4) AND NOT EXISTS
                   (SELECT 1 FROM outbox e WHERE e.destination = $1 AND e.subject = o.subject AND e.seq < o.seq)
               ORDER BY next_at, id LIMIT $3";
    query_as(sql).bind(destination).bind(now).bind(limit).bind(now + TOO_FAR).fetch_all(db).await
}

pub async fn delivered(db: &mut Db, id: &str) -> Result<()> {
    query("DELETE FROM outbox WHERE id = $1").bind(id).execute(db).await.map(drop)
}

pub async fn postpone(db: &mut Db, id: &str, until: Time) -> Result<()> {
    let sql = "UPDATE outbox SET attempts = attempts + 1, next_at = $2 WHERE id = $1";
    query(sql).bind(id).bind(until).execute(db).await.map(drop)
}

pub async fn count(db: &mut Db, destination: &str) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM outbox WHERE destination = $1").bind(destination).fetch_one(db).await
}
