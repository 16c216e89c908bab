//! The reads of each scope that differed from the one before.

use sqlx::{query, query_as, query_scalar};

use super::column::Json;
use super::{Db, Result};
use crate::history::Read;
use crate::model::{Policy, Scope, Time};

/// `read` is None for the baseline.
pub async fn add(db: &mut Db, scope: &Scope, content: &str, at: Time, read: Option<&Read>) -> Result<()> {
    let sql = "INSERT INTO snapshot (scope, seq, content, at, after_at, delta)
               SELECT $1, COALESCE(MAX(seq), 0) + 1, $2, $3, $4, $5 FROM snapshot WHERE scope = $1";
    let query = query(sql).bind(scope).bind(content).bind(at);
    query.bind(read.map(|read| read.after)).bind(read.map(|read| Json(&read.delta))).execute(db).await.map(drop)
}

pub async fn reads_since(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<Read>> {
    let sql = "SELECT seq, after_at, at, delta FROM snapshot WHERE scope = $1 AND at >= $2 AND delta IS NOT NULL";
    let mut rows: Vec<(i64, _, _, Json<_>)> = query_as(sql).bind(scope).bind(start).fetch_all(db).await?;
    rows.sort_by_key(|row| row.0);
    Ok(rows.into_iter().map(|(_, after, at, delta)| Read { after, at, delta: delta.0 }).collect())
}

/// The policy that the last read up to that time showed, and when that read was.
pub async fn at(db: &mut Db, scope: &Scope, time: Time) -> Result<Option<(Time, Policy)>> {
    let sql = "SELECT at, body FROM snapshot JOIN content ON hash = content WHERE scope = $1 AND at <= $2
               ORDER BY seq DESC LIMIT 1";
    let row: Option<(_, Json<_>)> = query_as(sql).bind(scope).bind(time).fetch_optional(db).await?;
    Ok(row.map(|(at, policy)| (at, policy.0)))
}

/// When the scope's policy was first read as it last stood.
pub async fn last_at(db: &mut Db, scope: &Scope) -> Result<Option<Time>> {
    query_scalar("SELECT at FROM snapshot WHERE scope = $1 ORDER BY seq DESC LIMIT 1")
        .bind(scope)
        .fetch_optional(db)
        .await
}

/// Every scope whose history holds this text, and perhaps a few more.
pub async fn scopes_mentioning(db: &mut Db, text: &str) -> Result<Vec<Scope>> {
    let sql = "SELECT scope FROM snapshot JOIN content ON hash = content WHERE LOWER(body) LIKE $1
               UNION SELECT scope FROM change WHERE LOWER(body) LIKE $1 ORDER BY 1";
    // Whatever JSON or LIKE would spell differently becomes a wildcard.
    let plain = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && !"@.-:/".contains(c), "%");
    query_scalar(sql).bind(format!("%{plain}%")).fetch_all(db).await
}
