//! The service agents on each scope that serve another project than the scope's own.

use std::collections::HashMap;

use sqlx::{query, query_as};

use super::column::Flag;
use super::{Db, Result, alias, scope};
use crate::model::{AgentHome, Scope};

/// `home` is the project that they serve, as their names give it.
pub async fn set(db: &mut Db, scope: &Scope, home: &Scope, whose: AgentHome) -> Result<()> {
    let sql = "INSERT INTO other_agent (scope, home, is_sure) VALUES ($1, $2, $3)
               ON CONFLICT (scope, home) DO UPDATE SET is_sure = $3";
    query(sql).bind(scope).bind(home).bind(Flag(whose == AgentHome::Unwatched)).execute(db).await.map(drop)
}

/// By scope and home. A project may have come to be watched since, and then its agents are left out.
pub async fn of_no_watched_project(db: &mut Db) -> Result<HashMap<(Scope, Scope), AgentHome>> {
    let rows: Vec<(Scope, Scope, Flag)> =
        query_as("SELECT scope, home, is_sure FROM other_agent").fetch_all(&mut *db).await?;
    let (mut agents, mut projects) = (HashMap::new(), HashMap::new());
    for (scope, home, Flag(is_sure)) in rows {
        if !projects.contains_key(&home) {
            let project = alias::canonical(db, &home).await?;
            let is_watched = scope::is_watched(db, &project).await?;
            projects.insert(home.clone(), (project, is_watched));
        }
        let (project, is_watched) = &projects[&home];
        if !is_watched && !crate::cloud::cloud_of(&scope).contains(project, &scope) {
            agents.insert((scope, home), if is_sure { AgentHome::Unwatched } else { AgentHome::Untold });
        }
    }
    Ok(agents)
}
