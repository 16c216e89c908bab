//! Single values that all replicas share.

use sqlx::{query, query_scalar};

use super::{Db, Result};
use crate::model::Time;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    /// A digest of everything outside the database that a verdict depends on.
    Fingerprint,
    Judged,
    Pruned,
    /// The history before this time has been pruned.
    KeptSince,
    /// Set while the states of a new `[[state]]` are read for the first time.
    FirstPass,
    /// When every state of the first config had been tried once.
    FirstPassEnded,
    /// The account that stands in for a home that nothing tells.
    OwnHome,
    LastScan,
    LastSweep,
    /// When the scopes that only explain access were last asked for.
    LastContextSweep,
    /// Set when those may be other scopes than they were.
    ContextChanged,
    /// Set when one of them has changed, and with that perhaps whom a loss hits.
    HitsChanged,
    /// Someone has asked for everything to be read, and the sweep for that has not been queued yet.
    ScanAsked,
    /// Differs whenever a stored listing does.
    Listings,
    /// What the repositories have that is not watched, as the JSON of its notes.
    Unwatched,
}

pub async fn get(db: &mut Db, setting: Setting) -> Result<Option<String>> {
    query_scalar("SELECT value FROM setting WHERE name = $1").bind(<&str>::from(setting)).fetch_optional(db).await
}

pub async fn time(db: &mut Db, setting: Setting) -> Result<Option<Time>> {
    Ok(get(db, setting).await?.and_then(|text| text.parse().ok()))
}

pub async fn set(db: &mut Db, setting: Setting, value: &str) -> Result<()> {
    let sql = "INSERT INTO setting (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
    query(sql).bind(<&str>::from(setting)).bind(value).execute(db).await.map(drop)
}

pub async fn set_time(db: &mut Db, setting: Setting, time: Time) -> Result<()> {
    set(db, setting, &String::from(time)).await
}

pub async fn clear(db: &mut Db, setting: Setting) -> Result<()> {
    query("DELETE FROM setting WHERE name = $1").bind(<&str>::from(setting)).execute(db).await.map(drop)
}
