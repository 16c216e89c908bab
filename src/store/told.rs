//! What each destination was last told.

use std::collections::HashMap;

use sqlx::{query, query_as, query_scalar};

use super::column::Json;
use super::{Db, Result};
use crate::lifecycle::Harm;

/// What each destination last heard about a finding.
pub async fn about(db: &mut Db, subject: &str) -> Result<HashMap<String, Harm>> {
    let sql = "SELECT destination, gist FROM told WHERE subject = $1";
    let rows: Vec<(String, Json<Harm>)> = query_as(sql).bind(subject).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(destination, harm)| (destination, harm.0)).collect())
}

pub async fn set(db: &mut Db, subject: &str, destination: &str, harm: Option<&Harm>) -> Result<()> {
    let sql = "INSERT INTO told (subject, destination, gist) VALUES ($1, $2, $3)
               ON CONFLICT (subject, destination) DO UPDATE SET gist = $3";
    query(sql).bind(subject).bind(destination).bind(harm.map(Json)).execute(db).await.map(drop)
}

pub async fn forget(db: &mut Db, subject: &str, destination: &str) -> Result<()> {
    let sql = "DELETE FROM told WHERE subject = $1 AND destination = $2";
    query(sql).bind(subject).bind(destination).execute(db).await.map(drop)
}

/// Each source and destination where the one was last said to the other to be failing.
pub async fn of_sources(db: &mut Db) -> Result<Vec<(String, String)>> {
    query_as("SELECT subject, destination FROM told WHERE gist IS NULL").fetch_all(db).await
}

pub async fn to(db: &mut Db, destination: &str) -> Result<Vec<String>> {
    query_scalar("SELECT subject FROM told WHERE destination = $1").bind(destination).fetch_all(db).await
}
