//! Mutes, by finding.

use sqlx::{query, query_as};

use super::{Db, Result};
use crate::model::{FindingId, Mute, Time};

pub async fn get(db: &mut Db, id: &FindingId) -> Result<Option<Mute>> {
    let row: Option<(_, _, _)> =
        query_as("SELECT reason, until, muted_by FROM mute WHERE finding = $1").bind(id).fetch_optional(db).await?;
    Ok(row.map(|(reason, until, by)| Mute { reason, until, by }))
}

pub async fn set(db: &mut Db, id: &FindingId, mute: &Mute) -> Result<()> {
    let sql =
        "INSERT INTO mute (finding, reason, until, muted_by) VALUES ($1, $2, $3, $4) ON CONFLICT (finding) DO UPDATE
               SET reason = $2, until = $3, muted_by = $4";
    query(sql).bind(id).bind(&mute.reason).bind(mute.until).bind(&mute.by).execute(db).await.map(drop)
}

/// What was held back is told.
pub async fn lift(db: &mut Db, id: &FindingId) -> Result<()> {
    query("UPDATE finding SET untold = 1 WHERE id = $1").bind(id).execute(&mut *db).await?;
    forget(db, id).await
}

pub async fn forget(db: &mut Db, id: &FindingId) -> Result<()> {
    query("DELETE FROM mute WHERE finding = $1").bind(id).execute(db).await.map(drop)
}

pub async fn ended(db: &mut Db, now: Time) -> Result<Vec<FindingId>> {
    sqlx::query_scalar("SELECT finding FROM mute WHERE until <= $1").bind(now).fetch_all(db).await
}
