//! The reads of each scope that differed from the one before.

use sqlx::{query, query_as, query_scalar};

use super::column::Json;
use super::{Db, Result, content};
use crate::history::Read;
use crate::model::{Delta, Policy, Scope, Time};

/// `read` is None for the baseline.
pub async fn add(db: &mut Db, scope: &Scope, content: &str, at: Time, read: Option<&Read>) -> Result<()> {
    let sql = "INSERT INTO snapshot (scope, seq, content, at, after_at, delta)
               SELECT $1, COALESCE(MAX(seq), 0) + 1, $2, $3, $4, $5 FROM snapshot WHERE scope = $1";
    let query = query(sql).bind(scope).bind(content).bind(at);
    query.bind(read.map(|read| read.after)).bind(read.map(|read| Json(&read.delta))).execute(db).await.map(drop)
}

/// Keeps the last snapshot but one only as the difference from the last, if it has this content.
pub async fn compact(db: &mut Db, scope: &Scope, earlier: &str) -> Result<()> {
    let sql = "UPDATE snapshot SET content = '' WHERE scope = $1 AND content = $2
               AND seq = (SELECT MAX(seq) - 1 FROM snapshot WHERE scope = $1)";
    query(sql).bind(scope).bind(earlier).execute(&mut *db).await?;
    content::forget_if_unused(db, earlier).await
}

pub async fn reads_since(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<Read>> {
    let sql = "SELECT seq, after_at, at, delta FROM snapshot WHERE scope = $1 AND at >= $2 AND delta IS NOT NULL";
    let mut rows: Vec<(i64, _, _, Json<_>)> = query_as(sql).bind(scope).bind(start).fetch_all(db).await?;
    rows.sort_by_key(|row| row.0);
    Ok(rows.into_iter().map(|(_, after, at, delta)| Read { after, at, delta: delta.0 }).collect())
}

/// The grants that the last read up to that time showed, and when that read was.
pub async fn at(db: &mut Db, scope: &Scope, time: Time) -> Result<Option<(Time, Policy)>> {
    let sql = "SELECT seq, at FROM snapshot WHERE scope = $1 AND at <= $2 ORDER BY seq DESC LIMIT 1";
    let found: Option<(i64, Time)> = query_as(sql).bind(scope).bind(time).fetch_optional(&mut *db).await?;
    let Some((wanted, at)) = found else { return Ok(None) };
    let sql = "SELECT seq, body FROM snapshot JOIN content ON hash = content WHERE scope = $1 AND seq >= $2
               ORDER BY seq LIMIT 1";
    let (whole, Json::<Policy>(policy)): (i64, _) = query_as(sql).bind(scope).bind(wanted).fetch_one(&mut *db).await?;
    let mut grants = policy.grants;
    if whole > wanted {
        let sql = "SELECT delta FROM snapshot WHERE scope = $1 AND seq > $2 AND seq <= $3 ORDER BY seq DESC";
        let deltas: Vec<Json<Delta>> = query_scalar(sql).bind(scope).bind(wanted).bind(whole).fetch_all(db).await?;
        for Json(Delta { added, removed }) in deltas {
            for grant in &added {
                grants.remove(grant);
            }
            grants.extend(removed);
        }
    }
    Ok(Some((at, Policy { grants, ..Policy::default() })))
}

/// The scope's policy as it last stood, and when it was first read so.
pub async fn last(db: &mut Db, scope: &Scope) -> Result<Option<(Time, Policy)>> {
    let sql = "SELECT at, body FROM snapshot JOIN content ON hash = content WHERE scope = $1 ORDER BY seq DESC LIMIT 1";
    let row: Option<(Time, Json<Policy>)> = query_as(sql).bind(scope).fetch_optional(db).await?;
    Ok(row.map(|(at, policy)| (at, policy.0)))
}

/// When the oldest read that is kept was, and then each read that followed a time in which the scope was not watched.
pub async fn starts(db: &mut Db, scope: &Scope) -> Result<Vec<Time>> {
    let sql = "SELECT at FROM snapshot WHERE scope = $1
               AND (delta IS NULL OR seq = (SELECT MIN(seq) FROM snapshot WHERE scope = $1)) ORDER BY seq";
    query_scalar(sql).bind(scope).fetch_all(db).await
}
