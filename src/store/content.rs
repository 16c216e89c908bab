//! Policies, claims and code, each stored once under its hash.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{query, query_scalar};

use super::column::Json;
use super::rows::write_rows;
use super::{Db, Result};
use crate::model::digest;

/// A policy or a list of claims, ready to be compared and stored.
#[derive(Clone, Debug)]
pub struct Content {
    pub hash: String,
    body: String,
}

impl Content {
    pub fn of(value: &impl Serialize) -> Self {
        let body = serde_json::to_string(value).expect("content is plain data");
        Self { hash: digest(&body), body }
    }

    pub(super) fn value<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| sqlx::Error::Decode(error.into()))
    }
}

pub async fn put(db: &mut Db, content: &Content) -> Result<()> {
    put_all(db, &[content]).await
}

pub async fn put_all(db: &mut Db, contents: &[&Content]) -> Result<()> {
    let sql = "INSERT INTO content (hash, body) VALUES {rows} ON CONFLICT DO NOTHING";
    write_rows(db, sql, 2, contents, |row, content| row.bind(&content.hash).bind(&content.body)).await
}

pub async fn get<T: DeserializeOwned + Send + Unpin>(db: &mut Db, hash: &str) -> Result<T> {
    let Json(value) = query_scalar("SELECT body FROM content WHERE hash = $1").bind(hash).fetch_one(db).await?;
    Ok(value)
}

/// For claims or a policy that history has just stopped pointing to. Another scope may have the same.
pub async fn forget_if_unused(db: &mut Db, hash: &str) -> Result<()> {
    let sql = "DELETE FROM content WHERE hash = $1 AND NOT EXISTS (SELECT 1 FROM claim_span WHERE content = $1)
               AND NOT EXISTS (SELECT 1 FROM snapshot WHERE content = $1)";
    query(sql).bind(hash).execute(db).await.map(drop)
}
