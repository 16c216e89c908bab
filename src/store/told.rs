use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::Json;
use super::{Db, Result};
use crate::lifecycle::Gist;

/// What each destination last heard about a finding.
pub async fn about(db: &mut Db, subject: &str) -> Result<HashMap<String, Gist>> {
    let sql = "SELECT destination, gist FROM told WHERE subject = $1";
    let rows: Vec<(String, Json<Gist>)> = query_as(sql).bind(subject).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(destination, gist)| (destination, gist.0)).collect())
}

pub async fn set(db: &mut Db, subject: &str, destination: &str, gist: &Gist) -> Result<()> {
    let sql = "INSERT INTO told (subject, destination, gist) VALUES ($1, $2, $3)
               ON CONFLICT (subject, destination) DO UPDATE SET gist = $3";
    query(sql).bind(subject).bind(destination).bind(Json(gist)).execute(db).await.map(drop)
}

pub async fn forget(db: &mut Db, subject: &str, destination: &str) -> Result<()> {
    let sql = "DELETE FROM told WHERE subject = $1 AND destination = $2";
    query(sql).bind(subject).bind(destination).execute(db).await.map(drop)
}
