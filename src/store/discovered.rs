//! What discovery last found under each root.

use sqlx::{query, query_as};

use super::{Db, Result};

/// Each folder or organization, with a project that was last found under it.
pub async fn all(db: &mut Db) -> Result<Vec<(String, String)>> {
    query_as("SELECT root, project FROM discovered").fetch_all(db).await
}

pub async fn replace(db: &mut Db, root: &str, projects: &[&str]) -> Result<()> {
    query("DELETE FROM discovered WHERE root = $1").bind(root).execute(&mut *db).await?;
    for project in projects {
        let sql = "INSERT INTO discovered (root, project) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        query(sql).bind(root).bind(*project).execute(&mut *db).await?;
    }
    Ok(())
}
