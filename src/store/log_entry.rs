//! The entries of the audit logs.

use sqlx::{query, query_as};

use super::column::Json;
use super::{Db, Result};
use crate::history::LogEntry;
use crate::model::{Scope, Time};

/// An entry can hold a whole policy, and neither database takes a text of over 1 GB.
const FETCHED_AT_ONCE: i64 = 200;

pub async fn has(db: &mut Db, id: &str) -> Result<bool> {
    Ok(query("SELECT id FROM log_entry WHERE id = $1").bind(id).fetch_optional(db).await?.is_some())
}

pub async fn add(db: &mut Db, scope: &Scope, entry: &LogEntry) -> Result<()> {
    let sql = "INSERT INTO log_entry (id, scope, at, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    query(sql).bind(&entry.id).bind(scope).bind(entry.at).bind(Json(entry)).execute(db).await.map(drop)
}

/// The entries come as lists, since a row for each costs more to fetch than to parse. A list ends with all the entries
/// of its last instant, so the next can start just after that.
pub async fn since(db: &mut Db, scope: &Scope, mut start: Time) -> Result<Vec<LogEntry>> {
    let sql = "WITH cut AS (SELECT at FROM log_entry WHERE scope = $1 AND at >= $2 ORDER BY at LIMIT 1 OFFSET $4)
               SELECT '[' || COALESCE(string_agg(body, ','), '') || ']', (SELECT at + 1 FROM cut) FROM log_entry
               WHERE scope = $1 AND at BETWEEN $2 AND COALESCE((SELECT at FROM cut), $3)";
    let mut entries = Vec::new();
    loop {
        let (Json(some), next): (Json<Vec<_>>, Option<Time>) =
            query_as(sql).bind(scope).bind(start).bind(Time::MAX).bind(FETCHED_AT_ONCE).fetch_one(&mut *db).await?;
        entries.extend(some);
        let Some(next) = next else { return Ok(entries) };
        start = next;
    }
}

/// Of the entries before `end`, the time up to which they do not tell what changed. Where each has a whole policy, that is
/// the time of the first.
pub async fn vague_until(db: &mut Db, scope: &Scope, end: Time) -> Result<Option<Time>> {
    let sql = r#"SELECT MAX(CASE WHEN body LIKE '%"effect":"unknown"%' OR body LIKE '%"effect":{"rename"%' THEN at END),
                        MIN(CASE WHEN body LIKE '%"effect":{"policy"%' THEN at END)
                 FROM log_entry WHERE scope = $1 AND at < $2"#;
    let (unknown, first_whole): (Option<Time>, _) = query_as(sql).bind(scope).bind(end).fetch_one(db).await?;
    Ok(unknown.max(first_whole))
}
