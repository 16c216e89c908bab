//! What has become of each version of a state, and how the last look at them ended.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};

use super::column::Json;
use super::rows::write_rows;
use super::{Db, Result};
use crate::backend::Lock;
use crate::model::{NotChecked, StateName, Time};

/// Each time is the `at` of an apply.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// A read of the state showed it. When it was written, and by whom, is still to be learned.
    Polled(Time),
    Placed(Time),
    /// It says what a newer one does.
    Repeat,
    /// It is empty or of another lineage, so the state's own past ends here.
    Foreign,
    /// With the reason, which another try would not change.
    Unreadable(String),
    Lock(Lock),
}

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    pub not_checked: Vec<NotChecked>,
    /// Its backend keeps old locks, which tell of the applies that write nothing.
    pub has_locks: bool,
}

pub async fn fates(db: &mut Db, state: &StateName) -> Result<HashMap<String, Fate>> {
    let sql = "SELECT id, fate FROM version WHERE state = $1";
    let rows: Vec<(String, Json<Fate>)> = query_as(sql).bind(state).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(id, fate)| (id, fate.0)).collect())
}

pub async fn set_fates(db: &mut Db, state: &StateName, fates: &HashMap<String, Fate>, now: Time) -> Result<()> {
    let sql = "INSERT INTO version (state, id, at, fate) VALUES {rows}
               ON CONFLICT (state, id) DO UPDATE SET fate = EXCLUDED.fate";
    write_rows(db, sql, 4, &Vec::from_iter(fates), |row, (id, fate)| {
        row.bind(state).bind(*id).bind(now).bind(Json(fate))
    })
    .await
}

/// None until its versions have been looked at.
pub async fn history(db: &mut Db, state: &StateName) -> Result<Option<History>> {
    let sql = "SELECT history FROM state WHERE name = $1 AND history IS NOT NULL";
    Ok(query_scalar::<_, Json<History>>(sql).bind(state).fetch_optional(db).await?.map(|history| history.0))
}

pub async fn set_history(db: &mut Db, state: &StateName, history: Option<&History>) -> Result<()> {
    let sql = "UPDATE state SET history = $2 WHERE name = $1 AND history IS DISTINCT FROM $2";
    query(sql).bind(state).bind(history.map(Json)).execute(db).await.map(drop)
}

pub async fn notes(db: &mut Db) -> Result<Vec<NotChecked>> {
    let sql = "SELECT history FROM state WHERE watched = 1 AND history IS NOT NULL";
    let each: Vec<Json<History>> = query_scalar(sql).fetch_all(db).await?;
    Ok(each.into_iter().flat_map(|history| history.0.not_checked).collect())
}

/// Unless it is known from earlier already.
pub async fn set_known_since(db: &mut Db, state: &StateName, since: Time) -> Result<()> {
    let sql = "UPDATE state SET known_since = $2 WHERE name = $1 AND $2 < COALESCE(known_since, first_read)";
    query(sql).bind(state).bind(since).execute(db).await.map(drop)
}
