//! From SQLite into an empty PostgreSQL database, whole or not at all.

use std::collections::BTreeMap;

use anyhow::ensure;
use futures_util::TryStreamExt;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Column, Connection, Row, query, query_scalar};

use super::{Db, Result, Store};

const ROWS_AT_ONCE: usize = 200;
/// These are about the processes that ran on the old database.
const TABLES: &str =
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'lease', 'quota')
                      AND name NOT LIKE 'sqlite%'";

/// The only types that columns have.
#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Number(Option<i64>),
    Text(String),
}

/// Gives the number of rows.
pub async fn copy(from: &Store, to: &Store) -> anyhow::Result<usize> {
    let (mut connection, mut target, mut count) = (from.read().await?, to.write().await?, 0);
    // One transaction sees one moment, even beside a daemon.
    let mut source = connection.begin().await?;
    let tables: Vec<String> = query_scalar(TABLES).fetch_all(&mut *source).await?;
    for table in tables.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))) {
        let is_used = query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")))
            .fetch_optional(&mut *target)
            .await?
            .is_some();
        ensure!(!is_used, "the target is not empty: its table {table} has rows");
        let mut chunks =
            query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *source).try_chunks(ROWS_AT_ONCE);
        while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
            count += rows.len();
            insert(&mut target, &table, &rows).await?;
        }
    }
    target.commit().await?;
    Ok(count)
}

async fn insert(db: &mut Db, table: &str, rows: &[AnyRow]) -> Result<()> {
    let cell = |row: &AnyRow, index: usize| {
        row.try_get(index).map(Cell::Number).or_else(|_| row.try_get(index).map(Cell::Text))
    };
    let cells = |row: &AnyRow| {
        row.columns().iter().map(|column| Ok((column.name().to_owned(), cell(row, column.ordinal())?))).collect()
    };
    let rows = rows.iter().map(cells).collect::<Result<Vec<BTreeMap<_, _>>>>()?;
    let sql = format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json)");
    query(AssertSqlSafe(sql)).bind(super::column::Json(rows)).execute(db).await.map(drop)
}
