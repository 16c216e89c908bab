//! What the clouds answered for the aliases in scopes' names, such as projects' numbers.

use std::collections::HashMap;

use sqlx::{query, query_as, query_scalar};

use super::{Db, Result};
use crate::cloud::cloud_of;
use crate::model::Scope;

/// The canonical names, by alias.
pub struct Aliases(HashMap<String, String>);

impl Aliases {
    pub fn learn(&mut self, alias: &str, name: String) {
        self.0.insert(alias.to_owned(), name);
    }

    pub fn canonical(&self, scope: &Scope) -> Scope {
        let cloud = cloud_of(scope);
        let name = cloud.alias_in(scope).and_then(|alias| self.0.get(alias));
        name.map_or_else(|| scope.clone(), |name| cloud.without_alias(scope, name))
    }
}

pub async fn all(db: &mut Db) -> Result<Aliases> {
    let rows: Vec<(String, String)> = query_as("SELECT number, project FROM scope_alias").fetch_all(db).await?;
    Ok(Aliases(rows.into_iter().collect()))
}

/// Most scopes have no alias in their names, and need none.
pub async fn for_scopes<'a>(db: &mut Db, scopes: impl IntoIterator<Item = &'a Scope>) -> Result<Aliases> {
    let needs_any = scopes.into_iter().any(|scope| cloud_of(scope).alias_in(scope).is_some());
    if needs_any { all(db).await } else { Ok(Aliases(HashMap::new())) }
}

pub async fn add(db: &mut Db, alias: &str, name: &str) -> Result<()> {
    let sql = "INSERT INTO scope_alias (number, project) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    query(sql).bind(alias).bind(name).execute(db).await.map(drop)
}

pub async fn get(db: &mut Db, alias: &str) -> Result<Option<String>> {
    query_scalar("SELECT project FROM scope_alias WHERE number = $1").bind(alias).fetch_optional(db).await
}

/// For one scope, without loading the rest.
pub async fn canonical(db: &mut Db, scope: &Scope) -> Result<Scope> {
    let Some(alias) = cloud_of(scope).alias_in(scope) else { return Ok(scope.clone()) };
    Ok(get(db, alias).await?.map_or_else(|| scope.clone(), |name| cloud_of(scope).without_alias(scope, &name)))
}

pub async fn of(db: &mut Db, name: &str) -> Result<Option<String>> {
    query_scalar("SELECT number FROM scope_alias WHERE project = $1").bind(name).fetch_optional(db).await
}
