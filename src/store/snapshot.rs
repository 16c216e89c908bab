use sqlx::{query, query_as};

use super::column::Json;
use super::{Db, Result};
use crate::history::Read;
use crate::model::{Scope, Time};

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
