//! The scopes that the config names, and the ids of projects that are named by number.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::record_state::read_at_once;
use super::{Watcher, lock};
use crate::clock;
use crate::cloud::reader_of;
use crate::model::Scope;
use crate::store::{alias, claim_span, finding, scope, turn};

const ASK_AGAIN: Duration = Duration::from_mins(10);

impl Watcher {
    pub(super) async fn update_listed_scopes(&self) -> anyhow::Result<()> {
        let projects = self.config.gcp.projects.iter().map(|project| project.trim_start_matches("projects/"));
        let wanted: Vec<_> = projects.map(Scope::google_project).collect();
        self.learn_project_ids(&wanted).await?;
        let mut db = self.store.write().await?;
        let aliases = alias::all(&mut db).await?;
        let wanted: HashSet<_> = wanted.iter().map(|scope| aliases.canonical(scope)).collect();
        let listed = HashSet::from_iter(scope::listed(&mut db).await?);
        for scope in wanted.difference(&listed) {
            let reader = reader_of(scope);
            scope::watch(&mut db, scope, reader.as_ref()).await?;
            scope::set_listed(&mut db, scope, true).await?;
            if let Some(reader) = reader {
                turn::due(&mut db, &reader).await?;
            }
        }
        for scope in listed.difference(&wanted) {
            scope::set_listed(&mut db, scope, false).await?;
        }
        Ok(db.commit().await?)
    }

    /// Until its id is known, a project number is a scope of its own. Then its claims join the other's.
    async fn learn_project_ids(&self, listed: &[Scope]) -> anyhow::Result<()> {
        let Some(clouds) = &self.clouds else { return Ok(()) };
        let numbered = scope::numbered(&mut *self.store.read().await?).await?;
        let aliases = alias::all(&mut *self.store.read().await?).await?;
        let unknown: Vec<_> = numbered.iter().chain(listed).map(|scope| aliases.canonical(scope)).collect();
        for number in unknown.iter().filter_map(Scope::project_number).collect::<BTreeSet<_>>() {
            if lock(&self.asked).get(number).is_some_and(|at| at.elapsed() < ASK_AGAIN) {
                continue;
            }
            let id = match clouds.gcp.project_id(number).await {
                Ok(id) => id,
                Err(error) => {
                    tracing::warn!(number, %error, "cannot learn a project's id");
                    lock(&self.asked).insert(number.to_owned(), Instant::now());
                    continue;
                }
            };
            let mut db = self.store.write().await?;
            alias::add(&mut db, number, &id).await?;
            for old in scope::numbered(&mut db).await?.iter().filter(|scope| scope.project_number() == Some(number)) {
                let new = old.with_project(&id);
                claim_span::move_to(&mut db, old, &new).await?;
                finding::move_to(&mut db, old.as_str(), new.as_str()).await?;
                read_at_once(&mut db, &new, clock::now()).await?;
                scope::soil(&mut db, old).await?;
                turn::cancel(&mut db, old).await?;
                scope::unwatch(&mut db, old).await?;
            }
            db.commit().await?;
        }
        Ok(())
    }
}
