//! Changes as people read them. They are derived from snapshots and log entries, and can be made again.

use std::collections::{BTreeSet, HashSet};

use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::column::Json;
use super::{Db, Result};
use crate::model::{Change, Scope, Time, digest};

#[derive(Clone)]
pub struct ChangeRow {
    pub id: String,
    pub scope: Scope,
    pub change: Change,
}

impl ChangeRow {
    /// For a change that is not stored.
    pub fn new(scope: Scope, change: Change) -> Self {
        Self { id: id_and_body(&scope, &change).0, scope, change }
    }
}

fn id_and_body(scope: &Scope, change: &Change) -> (String, String) {
    let body = serde_json::to_string(change).expect("a change is plain data");
    (format!("{}{}", change.action.order_within_an_instant(), digest(&format!("{scope}{body}"))), body)
}

/// Makes the scope's changes from `start` on equal to these, touching only the rows that differ.
pub async fn replace(db: &mut Db, scope: &Scope, start: Time, changes: &[Change]) -> Result<()> {
    // A busy scope has many ids, and a row for each costs more to fetch than all the rest of this.
    let sql = "SELECT COALESCE(string_agg(id, ' '), '') FROM change WHERE scope = $1 AND at >= $2";
    let stored: String = query_scalar(sql).bind(scope).bind(start).fetch_one(&mut *db).await?;
    let mut stale: HashSet<_> = stored.split_whitespace().collect();
    for change in changes.iter().filter(|change| change.at >= start) {
        let (id, body) = id_and_body(scope, change);
        if !stale.remove(id.as_str()) {
            let sql = "INSERT INTO change (id, scope, at, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
            query(sql).bind(id).bind(scope).bind(change.at).bind(body).execute(&mut *db).await?;
        }
    }
    for id in stale {
        query("DELETE FROM change WHERE id = $1").bind(id).execute(&mut *db).await?;
    }
    Ok(())
}

/// Newest first, from just before the change at `before` back to `start`. With no `scopes`, on any scope.
pub async fn page(
    db: &mut Db,
    scopes: &[&Scope],
    before: (Time, &str),
    start: Time,
    limit: i64,
) -> Result<Vec<ChangeRow>> {
    let places = Vec::from_iter((0..scopes.len()).map(|index| format!("${}", index + 5))).join(", ");
    let on_scopes = if scopes.is_empty() { String::new() } else { format!(" AND scope IN ({places})") };
    let sql = format!(
        "SELECT id, scope, body FROM change WHERE (at, id) < ($1, $2) AND at >= $3{on_scopes}
         ORDER BY at DESC, id DESC LIMIT $4"
    );
    let query = query_as(AssertSqlSafe(sql)).bind(before.0).bind(before.1).bind(start).bind(limit);
    let query = scopes.iter().fold(query, |query, scope| query.bind(*scope));
    let rows: Vec<(_, _, Json<_>)> = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|(id, scope, body)| ChangeRow { id, scope, change: body.0 }).collect())
}

/// On any scope, from `start` to just before `end`.
pub async fn of_documents(db: &mut Db, start: Time, end: Time) -> Result<Vec<ChangeRow>> {
    let sql = r#"SELECT id, scope, body FROM change WHERE at >= $1 AND at < $2 AND body LIKE '%"is_document":true%'"#;
    let rows: Vec<(_, _, Json<_>)> = query_as(sql).bind(start).bind(end).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(id, scope, body)| ChangeRow { id, scope, change: body.0 }).collect())
}

/// Oldest first.
pub async fn since(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<Change>> {
    let sql = "SELECT body FROM change WHERE scope = $1 AND at >= $2 ORDER BY at, id";
    let rows: Vec<Json<_>> = query_scalar(sql).bind(scope).bind(start).fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| row.0).collect())
}

pub async fn scopes_changed_since(db: &mut Db, start: Time) -> Result<BTreeSet<Scope>> {
    let scopes = query_scalar("SELECT DISTINCT scope FROM change WHERE at >= $1").bind(start).fetch_all(db).await?;
    Ok(BTreeSet::from_iter(scopes))
}
