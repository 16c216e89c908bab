//! When each state was written.

use sqlx::{query, query_as};

use super::{Db, Result};
use crate::model::{Apply, StateName, Time};

pub async fn add(db: &mut Db, state: &StateName, apply: Apply) -> Result<()> {
    let sql = "INSERT INTO apply (state, at, after_at, serial) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    query(sql).bind(state).bind(apply.at).bind(apply.after).bind(apply.serial.cast_signed()).execute(db).await.map(drop)
}

pub async fn since(db: &mut Db, state: &StateName, start: Time) -> Result<Vec<Apply>> {
    let sql = "SELECT serial, after_at, at FROM apply WHERE state = $1 AND at >= $2 ORDER BY at";
    let rows: Vec<(i64, _, _)> = query_as(sql).bind(state).bind(start).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(serial, after, at)| Apply { serial: serial.cast_unsigned(), after, at }).collect())
}
