//! The parts of grants that a state has ever marked sensitive. They stay, as the history keeps those grants too.

use sqlx::{query, query_scalar};

use super::column::without_nul;
use super::{Db, Result};
use crate::model::digest;

pub async fn add(db: &mut Db, values: &[String]) -> Result<()> {
    for value in values {
        let sql = "INSERT INTO sensitive (digest, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        query(sql).bind(digest(value)).bind(without_nul(value)).execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn all(db: &mut Db) -> Result<Vec<String>> {
    query_scalar("SELECT value FROM sensitive").fetch_all(db).await
}
