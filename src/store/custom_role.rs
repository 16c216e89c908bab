//! The roles that are known to be the customer's own, and which of them give nothing.

use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::{Flag, without_nul};
use super::{Db, Result};
use crate::model::Role;

/// Each with whether it is deleted or disabled.
pub async fn all(db: &mut Db) -> Result<HashMap<Role, bool>> {
    let rows: Vec<(String, Flag)> = query_as("SELECT role, is_void FROM custom_role").fetch_all(db).await?;
    Ok(rows.into_iter().map(|(role, Flag(is_void))| (Role::new(&role), is_void)).collect())
}

/// Says whether it is new.
pub async fn add(db: &mut Db, role: &Role) -> Result<bool> {
    let sql = "INSERT INTO custom_role (role, is_void) VALUES ($1, 0) ON CONFLICT DO NOTHING";
    Ok(query(sql).bind(without_nul(role.as_str())).execute(db).await?.rows_affected() > 0)
}

/// Says whether that is news.
pub async fn set_void(db: &mut Db, role: &Role, is_void: bool) -> Result<bool> {
    add(db, role).await?;
    let sql = "UPDATE custom_role SET is_void = $2 WHERE role = $1 AND is_void <> $2";
    Ok(query(sql).bind(without_nul(role.as_str())).bind(Flag(is_void)).execute(db).await?.rows_affected() > 0)
}
