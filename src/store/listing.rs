//! The last good listing of each pattern and each repository.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{query, query_as};

use super::setting::{self, Setting};
use super::{Db, Result};
use crate::backend::{Listings, Repository, StateEntry};
use crate::model::digest;

/// `origin` is the table's name, and `location` tells what was listed.
pub async fn set(db: &mut Db, origin: &str, location: &str, listed: &impl Serialize) -> Result<()> {
    let sql = "INSERT INTO listing (origin, location, body) VALUES ($1, $2, $3)
               ON CONFLICT (origin) DO UPDATE SET location = $2, body = $3 WHERE listing.location <> $2 OR listing.body <> $3";
    let body = serde_json::to_string(listed).map_err(|error| sqlx::Error::Encode(error.into()))?;
    if query(sql).bind(origin).bind(location).bind(&body).execute(&mut *db).await?.rows_affected() > 0 {
        let last = setting::get(db, Setting::Listings).await?;
        setting::set(db, Setting::Listings, &digest(&format!("{last:?} {origin} {body}"))).await?;
    }
    Ok(())
}

/// One that was made of another URL, or with other settings, does not count.
pub async fn of<'a>(db: &mut Db, entries: &'a [StateEntry], repositories: &'a [Repository]) -> Result<Listings<'a>> {
    let rows: Vec<(String, String, String)> =
        query_as("SELECT origin, location, body FROM listing").fetch_all(db).await?;
    let stored = rows.into_iter().map(|(origin, location, body)| ((origin, location), body)).collect();
    let patterns = entries.iter().filter(|entry| entry.location.pattern.is_some());
    Ok(Listings {
        patterns: patterns.filter_map(|own| find(&stored, own.name(), own.location.to_string())).collect(),
        repositories: repositories.iter().filter_map(|own| find(&stored, own.name(), own.digest())).collect(),
    })
}

fn find<'a, T: DeserializeOwned>(
    stored: &HashMap<(String, String), String>,
    origin: &'a str,
    location: String,
) -> Option<(&'a str, T)> {
    Some((origin, serde_json::from_str(stored.get(&(origin.to_owned(), location))?).ok()?))
}
