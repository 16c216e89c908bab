//! The last good listing of each pattern.

use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::Json;
use super::setting::{self, Setting};
use super::{Db, Result};
use crate::backend::{Listed, StateEntry};
use crate::model::digest;

pub async fn set(db: &mut Db, entry: &StateEntry, listed: &[Listed]) -> Result<()> {
    let sql = "INSERT INTO listing (origin, location, body) VALUES ($1, $2, $3)
               ON CONFLICT (origin) DO UPDATE SET location = $2, body = $3 WHERE listing.location <> $2 OR listing.body <> $3";
    let query = query(sql).bind(entry.name()).bind(entry.location.to_string()).bind(Json(listed));
    if query.execute(&mut *db).await?.rows_affected() > 0 {
        let last = setting::get(db, Setting::Listings).await?;
        setting::set(db, Setting::Listings, &digest(&format!("{last:?} {} {listed:?}", entry.name()))).await?;
    }
    Ok(())
}

/// By the entry's name. One that was made of another URL does not count.
pub async fn of<'a>(db: &mut Db, entries: &'a [StateEntry]) -> Result<HashMap<&'a str, Vec<Listed>>> {
    let rows: Vec<(String, String, Json<_>)> =
        query_as("SELECT origin, location, body FROM listing").fetch_all(db).await?;
    let mut stored: HashMap<_, _> =
        rows.into_iter().map(|(origin, location, body)| ((origin, location), body.0)).collect();
    let patterns = entries.iter().filter(|entry| entry.location.pattern.is_some());
    let own = |entry: &'a StateEntry| {
        Some((entry.name(), stored.remove(&(entry.name().to_owned(), entry.location.to_string()))?))
    };
    Ok(patterns.filter_map(own).collect())
}
