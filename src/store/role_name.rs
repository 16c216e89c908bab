//! What people call the roles that are ids.

use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::without_nul;
use super::{Db, Result};
use crate::model::Role;

pub async fn all(db: &mut Db) -> Result<HashMap<Role, String>> {
    let rows: Vec<(String, String)> = query_as("SELECT role, name FROM role_name").fetch_all(db).await?;
    Ok(rows.into_iter().map(|(role, name)| (Role::new(&role), name)).collect())
}

pub async fn set(db: &mut Db, role: &Role, name: &str) -> Result<()> {
    let sql = "INSERT INTO role_name (role, name) VALUES ($1, $2) ON CONFLICT (role) DO UPDATE SET name = $2";
    query(sql).bind(without_nul(role.as_str())).bind(without_nul(name)).execute(db).await.map(drop)
}
