//! What each destination was last told.

use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::Json;
use super::{Db, Result};
use crate::lifecycle::Harm;
use crate::model::Severity;

/// What each destination last heard about a finding, and the severity with which it first did.
pub async fn about(db: &mut Db, subject: &str) -> Result<HashMap<String, (Harm, Option<Severity>)>> {
    let sql = "SELECT destination, gist, first_severity FROM told WHERE subject = $1";
    let rows: Vec<(String, Json<Harm>, _)> = query_as(sql).bind(subject).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(destination, harm, first)| (destination, (harm.0, severity(first)))).collect())
}

fn severity(stored: Option<String>) -> Option<Severity> {
    stored?.parse().ok()
}

/// `heard` is None for a failing source. The severity of the first call stays.
pub async fn set(db: &mut Db, subject: &str, destination: &str, heard: Option<(&Harm, Severity)>) -> Result<()> {
    let sql = "INSERT INTO told (subject, destination, gist, first_severity) VALUES ($1, $2, $3, $4)
               ON CONFLICT (subject, destination) DO UPDATE SET gist = $3";
    let (harm, severity) = heard.map(|(harm, severity)| (Json(harm), severity.to_string())).unzip();
    query(sql).bind(subject).bind(destination).bind(harm).bind(severity).execute(db).await.map(drop)
}

pub async fn forget(db: &mut Db, subject: &str, destination: &str) -> Result<()> {
    let sql = "DELETE FROM told WHERE subject = $1 AND destination = $2";
    query(sql).bind(subject).bind(destination).execute(db).await.map(drop)
}

/// Each source and destination where the one was last said to the other to be failing.
pub async fn of_sources(db: &mut Db) -> Result<Vec<(String, String)>> {
    query_as("SELECT subject, destination FROM told WHERE gist IS NULL").fetch_all(db).await
}

/// Each subject, and for a finding its first severity.
pub async fn to(db: &mut Db, destination: &str) -> Result<Vec<(String, Option<Severity>)>> {
    let sql = "SELECT subject, first_severity FROM told WHERE destination = $1";
    let rows: Vec<(String, _)> = query_as(sql).bind(destination).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(subject, first)| (subject, severity(first))).collect())
}
