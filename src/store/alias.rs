use std::collections::HashMap;

use sqlx::{query, query_as};

use super::{Db, Result};
use crate::model::Scope;

/// Project ids by number.
pub struct Aliases(HashMap<String, String>);

impl Aliases {
    pub fn learn(&mut self, number: &str, project: String) {
        self.0.insert(number.to_owned(), project);
    }

    pub fn canonical(&self, scope: &Scope) -> Scope {
        let id = scope.project_number().and_then(|number| self.0.get(number));
        id.map_or_else(|| scope.clone(), |id| scope.with_project(id))
    }
}

pub async fn all(db: &mut Db) -> Result<Aliases> {
    let rows: Vec<(String, String)> = query_as("SELECT number, project FROM scope_alias").fetch_all(db).await?;
    Ok(Aliases(rows.into_iter().collect()))
}

/// Most scopes name their project by id, and need none.
pub async fn for_scopes<'a>(db: &mut Db, scopes: impl IntoIterator<Item = &'a Scope>) -> Result<Aliases> {
    let needs_any = scopes.into_iter().any(|scope| scope.project_number().is_some());
    if needs_any { all(db).await } else { Ok(Aliases(HashMap::new())) }
}

pub async fn add(db: &mut Db, number: &str, project: &str) -> Result<()> {
    let sql = "INSERT INTO scope_alias (number, project) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    query(sql).bind(number).bind(project).execute(db).await.map(drop)
}
