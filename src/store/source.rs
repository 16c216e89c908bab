//! The health of every source and destination.

use std::collections::BTreeSet;

use sqlx::{FromRow, query, query_as, query_scalar};

use super::column::Flag;
use super::rows::write_rows;
use super::{Db, Result};
use crate::model::{FailureKind, Health, SourceId, SourceType, Time};
use crate::net::Failure;

#[derive(FromRow)]
struct Row {
    r#type: SourceType,
    name: String,
    last_success: Option<Time>,
    last_error: Option<String>,
    failing_since: Option<Time>,
    failure_kind: Option<FailureKind>,
    listed: Option<Flag>,
    is_only_held: Option<Flag>,
}

/// The columns that `source` takes.
macro_rules! select {
    ($($rest:expr),*) => {
        concat!(
            "SELECT source.*,
                    (SELECT listed FROM scope WHERE scope.name = source.name AND last_error IS NOT NULL) AS listed,
                    (SELECT is_only_held FROM scope WHERE scope.name = source.name AND last_error IS NOT NULL)
                        AS is_only_held
             FROM source ",
            $($rest),*
        )
    };
}

/// True of every source but those that only explain access. Their failures are no errors, and the answers tell of them.
macro_rules! is_watched {
    () => {
        "type <> 'ancestry' AND NOT (type = 'scope' AND name IN (SELECT name FROM scope WHERE explains = 1 AND watched = 0))"
    };
}

fn source(row: Row) -> (SourceId, Health) {
    let Row { r#type, name, last_success, last_error, failing_since, failure_kind, listed, is_only_held } = row;
    let [is_listed, is_only_held] = [listed, is_only_held].map(|flag| flag.is_some_and(bool::from));
    (
        SourceId { r#type, name },
        Health { last_success, last_error, failing_since, failure_kind, is_listed, is_only_held },
    )
}

pub async fn health(db: &mut Db, id: &SourceId) -> Result<Health> {
    let sql = select!("WHERE type = $1 AND name = $2");
    let row = query_as(sql).bind(id.r#type).bind(&id.name).fetch_optional(db).await?;
    Ok(row.map(|row| source(row).1).unwrap_or_default())
}

pub async fn all(db: &mut Db) -> Result<Vec<(SourceId, Health)>> {
    let sql = select!("WHERE ", is_watched!(), " ORDER BY type, name");
    Ok(query_as(sql).fetch_all(db).await?.into_iter().map(source).collect())
}

pub async fn failing(db: &mut Db) -> Result<Vec<(SourceId, Health)>> {
    let sql = select!("WHERE last_error IS NOT NULL AND ", is_watched!(), " ORDER BY type, name");
    Ok(query_as(sql).fetch_all(db).await?.into_iter().map(source).collect())
}

pub async fn of_type(db: &mut Db, r#type: SourceType) -> Result<Vec<(String, Health)>> {
    let sql = select!("WHERE type = $1");
    Ok(query_as(sql)
        .bind(r#type)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(source)
        .map(|(id, health)| (id.name, health))
        .collect())
}

pub async fn names(db: &mut Db, r#type: SourceType) -> Result<Vec<String>> {
    query_scalar("SELECT name FROM source WHERE type = $1").bind(r#type).fetch_all(db).await
}

/// Whether some state, or some list of states, has never been read.
pub async fn is_blind(db: &mut Db) -> Result<bool> {
    let sql = "SELECT name FROM source
               WHERE last_error IS NOT NULL AND last_success IS NULL AND type IN ('state', 'listing') LIMIT 1";
    Ok(query(sql).fetch_optional(db).await?.is_some())
}

pub async fn succeeded(db: &mut Db, id: &SourceId, at: Time) -> Result<()> {
    all_succeeded(db, id.r#type, [id.name.as_str()].into(), at).await
}

pub async fn all_succeeded(db: &mut Db, r#type: SourceType, names: BTreeSet<&str>, at: Time) -> Result<()> {
    let sql = "INSERT INTO source (type, name, last_success) VALUES {rows}
               ON CONFLICT (type, name) DO UPDATE SET last_success = EXCLUDED.last_success, last_error = NULL,
               failing_since = NULL, failure_kind = NULL";
    write_rows(db, sql, 3, &Vec::from_iter(names), |row, name| row.bind(r#type).bind(*name).bind(at)).await
}

pub async fn failed(db: &mut Db, id: &SourceId, failure: &Failure, at: Time) -> Result<()> {
    let sql = "INSERT INTO source (type, name, last_error, failing_since, failure_kind) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (type, name) DO UPDATE
               SET last_error = $3, failing_since = COALESCE(source.failing_since, $4), failure_kind = $5";
    let query = query(sql).bind(id.r#type).bind(&id.name).bind(super::column::without_nul(&failure.message));
    query.bind(at).bind(failure.kind).execute(db).await.map(drop)
}

pub async fn forget(db: &mut Db, id: &SourceId) -> Result<()> {
    query("DELETE FROM source WHERE type = $1 AND name = $2").bind(id.r#type).bind(&id.name).execute(db).await.map(drop)
}

/// Forgets every source of a type but those that `keep` takes.
pub async fn retain(db: &mut Db, r#type: SourceType, keep: impl Fn(&str) -> bool) -> Result<()> {
    for name in names(db, r#type).await? {
        if !keep(&name) {
            forget(db, &SourceId { r#type, name }).await?;
        }
    }
    Ok(())
}

pub async fn oldest_read(db: &mut Db) -> Result<Option<Time>> {
    let sql =
        concat!("SELECT MIN(last_success) FROM source WHERE type = 'scope' AND last_error IS NULL AND ", is_watched!());
    query_scalar(sql).fetch_one(db).await
}

pub async fn is_any_scope_read(db: &mut Db) -> Result<bool> {
    let sql = concat!(
        "SELECT name FROM source WHERE type = 'scope' AND last_success IS NOT NULL AND ",
        is_watched!(),
        " LIMIT 1"
    );
    Ok(query(sql).fetch_optional(db).await?.is_some())
}
