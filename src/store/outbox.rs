//! The messages that wait to be delivered.

use std::time::Duration;

use sqlx::{FromRow, query, query_as, query_scalar};

use super::{Db, Result, source};
use crate::model::{SourceType, Time, digest};

/// No message is put off for this long, so one that is was dated before the clock was set back.
const TOO_FAR: Duration = Duration::from_mins(20);

#[derive(Clone, FromRow)]
pub struct Outgoing {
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

/// Messages whose time has come, and that no earlier message about the same subject holds back.
pub async fn due(db: &mut Db, destination: &str, now: Time, limit: i64) -> Result<Vec<Outgoing>> {
    let mut messages = between(db, destination, (now + TOO_FAR, Time::from_micros(i64::MAX)), limit).await?;
    messages.iter_mut().for_each(|message| message.next_at = Time::default());
    messages.extend(between(db, destination, (Time::default(), now), limit - messages.len() as i64).await?);
    Ok(messages)
}

/// One range of the index, so that the cost does not grow with the backlog.
async fn between(db: &mut Db, destination: &str, (first, last): (Time, Time), limit: i64) -> Result<Vec<Outgoing>> {
    let sql = "SELECT id, attempts, next_at, body FROM outbox o
               WHERE destination = $1 AND next_at BETWEEN $2 AND $3 AND NOT EXISTS
                   (SELECT 1 FROM outbox e WHERE e.destination = $1 AND e.subject = o.subject AND e.seq < o.seq)
               ORDER BY next_at, id LIMIT $4";
    query_as(sql).bind(destination).bind(first).bind(last).bind(limit).fetch_all(db).await
}

/// Forgets the messages of every other destination, and what each was told. One that comes back starts afresh.
pub async fn keep_only(db: &mut Db, destinations: &[&str]) -> Result<()> {
    let sql = "SELECT destination FROM outbox UNION SELECT destination FROM told";
    let known: Vec<String> = query_scalar(sql).fetch_all(&mut *db).await?;
    for gone in known.iter().filter(|name| !destinations.contains(&name.as_str())) {
        for sql in ["DELETE FROM outbox WHERE destination = $1", "DELETE FROM told WHERE destination = $1"] {
            query(sql).bind(gone).execute(&mut *db).await?;
        }
    }
    source::retain(db, SourceType::Destination, |name| destinations.contains(&name)).await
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
