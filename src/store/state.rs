//! The watched states.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Row, query, query_as, query_scalar};

use super::column::{Flag, Json, Serial};
use super::{Db, Result};
use crate::code::Seen;
use crate::model::{Author, Home, NotChecked, StateName, Time};

#[derive(Clone, Debug, FromRow)]
pub struct StateRow {
    pub name: StateName,
    pub origin: String,
    pub lineage: String,
    #[sqlx(try_from = "Serial")]
    pub serial: u64,
    pub stamp: Option<String>,
    #[sqlx(try_from = "Flag")]
    pub watched: bool,
    pub absences: i64,
    /// Since when an apply has held its lock.
    pub locked: Option<Time>,
    /// The hash of what its source shows.
    pub code: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct StateHomes {
    pub shown: BTreeSet<Home>,
    /// Some of its resources would take the account of flapwatch's own credentials.
    pub wants_own: bool,
}

pub async fn set_homes(db: &mut Db, name: &StateName, homes: &StateHomes) -> Result<()> {
    let homes = (*homes != StateHomes::default()).then_some(Json(homes));
    query("UPDATE state SET homes = $2 WHERE name = $1").bind(name).bind(homes).execute(db).await.map(drop)
}

/// Of all the watched states together.
pub async fn homes(db: &mut Db) -> Result<StateHomes> {
    let sql = "SELECT DISTINCT homes FROM state WHERE watched = 1 AND homes IS NOT NULL";
    let each: Vec<Json<StateHomes>> = query_scalar(sql).fetch_all(db).await?;
    let wants_own = each.iter().any(|homes| homes.0.wants_own);
    Ok(StateHomes { shown: each.into_iter().flat_map(|homes| homes.0.shown).collect(), wants_own })
}

pub async fn watched(db: &mut Db) -> Result<Vec<StateRow>> {
    let sql =
        "SELECT name, origin, lineage, serial, stamp, watched, absences, locked, code FROM state WHERE watched = 1";
    query_as(sql).fetch_all(db).await
}

pub async fn get(db: &mut Db, name: &StateName) -> Result<Option<StateRow>> {
    let sql = "SELECT name, origin, lineage, serial, stamp, watched, absences, locked, code FROM state WHERE name = $1";
    query_as(sql).bind(name).fetch_optional(db).await
}

/// A state of this lineage that is no longer where it was.
pub async fn moved(db: &mut Db, lineage: &str) -> Result<Option<StateName>> {
    let sql = "SELECT name FROM state WHERE lineage = $1 AND lineage <> '' AND (absences > 0 OR watched = 0)
               ORDER BY watched DESC, name LIMIT 1";
    query_scalar(sql).bind(lineage).fetch_optional(db).await
}

pub async fn rename(db: &mut Db, old: &StateName, new: &StateName) -> Result<()> {
    for sql in [
        "UPDATE state SET name = $2 WHERE name = $1",
        "UPDATE account SET state = $2 WHERE state = $1",
        "UPDATE apply SET state = $2 WHERE state = $1",
        "UPDATE version SET state = $2 WHERE state = $1",
        "UPDATE claim_span SET state = $2 WHERE state = $1",
        "DELETE FROM source WHERE type = 'state' AND name = $2 AND name <> $1",
        "UPDATE source SET name = $2 WHERE type = 'state' AND name = $1",
    ] {
        query(sql).bind(old).bind(new).execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn save(db: &mut Db, state: &StateRow, notes: &[NotChecked], at: Time) -> Result<()> {
    let sql = "INSERT INTO state (name, origin, lineage, serial, stamp, watched, absences, notes, first_read, code)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
               ON CONFLICT (name) DO UPDATE
               SET origin = $2, lineage = $3, serial = $4, stamp = $5, watched = $6, absences = $7, notes = $8,
                   code = $10";
    let query = query(sql).bind(&state.name).bind(&state.origin).bind(&state.lineage).bind(Serial(state.serial));
    let query = query.bind(&state.stamp).bind(Flag(state.watched)).bind(state.absences).bind(Json(notes)).bind(at);
    query.bind(&state.code).execute(db).await.map(drop)
}

pub async fn set_absences(db: &mut Db, name: &StateName, absences: i64) -> Result<()> {
    query("UPDATE state SET absences = $2 WHERE name = $1").bind(name).bind(absences).execute(db).await.map(drop)
}

pub async fn notes(db: &mut Db) -> Result<Vec<NotChecked>> {
    let sql = "SELECT notes FROM state WHERE watched = 1 AND notes <> '[]'";
    let notes: Vec<Json<Vec<NotChecked>>> = query_scalar(sql).fetch_all(db).await?;
    Ok(notes.into_iter().flat_map(|notes| notes.0).collect())
}

/// For each lineage that several states have: the first and last of their names, and how many there are.
pub async fn sharing_a_lineage(db: &mut Db) -> Result<Vec<(StateName, StateName, i64)>> {
    let sql = "SELECT MIN(name), MAX(name), COUNT(*) FROM state WHERE watched = 1 AND lineage <> ''
               GROUP BY lineage HAVING COUNT(*) > 1";
    query_as(sql).fetch_all(db).await
}

/// Says whether that is news.
pub async fn set_locked(db: &mut Db, name: &StateName, since: Option<Time>) -> Result<bool> {
    let sql = "UPDATE state SET locked = $2 WHERE name = $1 AND locked IS DISTINCT FROM $2";
    Ok(query(sql).bind(name).bind(since).execute(db).await?.rows_affected() > 0)
}

pub async fn locked(db: &mut Db) -> Result<Vec<StateName>> {
    query_scalar("SELECT name FROM state WHERE locked > 0 AND watched = 1").fetch_all(db).await
}

/// Whether another watched state has the same source.
pub async fn shares_source(db: &mut Db, name: &StateName) -> Result<bool> {
    let sql = "SELECT COUNT(*) FROM state own JOIN state other ON other.watched = 1 AND other.name <> own.name
                      AND (other.source_folder = own.source_folder OR other.code = own.code) WHERE own.name = $1";
    Ok(query_scalar::<_, i64>(sql).bind(name).fetch_one(db).await? > 0)
}

/// What the next read of a watched state needs, in one query, as most such reads find nothing new.
pub struct LastRead {
    pub row: StateRow,
    pub is_failing: bool,
    /// The files that its source was last read from.
    pub source_files: Option<Seen>,
}

pub async fn last_read(db: &mut Db, name: &StateName) -> Result<Option<LastRead>> {
    let sql = "SELECT name, origin, lineage, serial, stamp, watched, absences, locked, code, source_files,
                      (SELECT last_error FROM source WHERE type = 'state' AND name = $1) AS last_error
               FROM state WHERE name = $1 AND watched = 1";
    let Some(row) = query(sql).bind(name).fetch_optional(db).await? else { return Ok(None) };
    Ok(Some(LastRead {
        is_failing: row.try_get::<Option<String>, _>("last_error")?.is_some(),
        source_files: row.try_get::<Option<Json<Seen>>, _>("source_files")?.map(|seen| seen.0),
        row: StateRow::from_row(&row)?,
    }))
}

/// None while some pattern has never been listed, as they may have moved there.
pub async fn absent(db: &mut Db, absences: i64) -> Result<Vec<StateName>> {
    let sql = "SELECT name FROM state WHERE watched = 1 AND absences >= $1
               AND NOT EXISTS (SELECT 1 FROM source WHERE type = 'listing' AND last_success IS NULL)";
    query_scalar(sql).bind(absences).fetch_all(db).await
}

pub async fn set_source(db: &mut Db, name: &StateName, folder: Option<&str>, files: Option<&Seen>) -> Result<()> {
    let sql = "UPDATE state SET source_folder = $2, source_files = $3 WHERE name = $1";
    query(sql).bind(name).bind(folder).bind(files.map(Json)).execute(db).await.map(drop)
}

/// What a pipeline has said of its apply.
#[derive(Serialize, Deserialize)]
pub struct Said {
    pub author: Author,
    /// Of the write that it means, if it told.
    pub serial: Option<u64>,
    pub at: Time,
}

/// What is known of a write that no read has shown yet.
#[derive(Default)]
pub struct Awaited {
    /// Who held the lock at the last read.
    pub holder: Option<String>,
    /// Oldest first.
    pub said: Vec<Said>,
    /// Of the last write that one did show.
    pub serial: u64,
}

pub async fn awaited(db: &mut Db, name: &StateName) -> Result<Awaited> {
    let sql = "SELECT holder, said, serial FROM state WHERE name = $1";
    let row: Option<(_, Option<Json<Vec<Said>>>, Serial)> = query_as(sql).bind(name).fetch_optional(db).await?;
    let awaited = row.map(|(holder, said, serial)| Awaited {
        holder,
        said: said.map(|said| said.0).unwrap_or_default(),
        serial: serial.0,
    });
    Ok(awaited.unwrap_or_default())
}

pub async fn set_holder(db: &mut Db, name: &StateName, holder: Option<&str>) -> Result<()> {
    query("UPDATE state SET holder = $2 WHERE name = $1").bind(name).bind(holder).execute(db).await.map(drop)
}

pub async fn set_said(db: &mut Db, name: &StateName, said: &[Said]) -> Result<()> {
    query("UPDATE state SET said = $2 WHERE name = $1").bind(name).bind(Json(said)).execute(db).await.map(drop)
}
