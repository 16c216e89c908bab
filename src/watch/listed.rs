//! The scopes that the config names or discovery found, and the ids of projects that are named by number.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::Watcher;
use super::record_state::read_at_once;
use crate::clock;
use crate::cloud::reader_of;
use crate::model::{Scope, SourceType};
use crate::store::{Db, Result, alias, claim_span, discovered, finding, scope, source, turn};
use crate::sync::lock;

pub const ASK_AGAIN: Duration = Duration::from_mins(10);

impl Watcher {
    pub(super) async fn update_listed_scopes(&self) -> anyhow::Result<()> {
        let (mut wanted, roots) = (self.config.listed_scopes(), self.config.gcp.roots());
        self.learn_project_ids(&wanted).await?;
        let mut db = self.store.write().await?;
        source::retain(&mut db, SourceType::Discovery, |name| roots.iter().any(|root| root == name)).await?;
        let found = discovered::all(&mut db).await?;
        let found = found.iter().filter(|(root, project)| roots.contains(root) && !self.config.gcp.excludes(project));
        wanted.extend(found.map(|(_, project)| Scope::google_project(project)));
        let aliases = alias::all(&mut db).await?;
        for old in scope::numbered(&mut db).await? {
            join(&mut db, &old, &aliases.canonical(&old)).await?;
        }
        let wanted: HashSet<_> = wanted.iter().map(|scope| aliases.canonical(scope)).collect();
        let listed = HashSet::from_iter(scope::listed(&mut db).await?);
        for scope in wanted.difference(&listed) {
            scope::watch(&mut db, scope, reader_of(scope).as_ref()).await?;
            scope::set_listed(&mut db, scope, true).await?;
        }
        for scope in listed.difference(&wanted) {
            scope::set_listed(&mut db, scope, false).await?;
        }
        turn::sweep_unread(&mut db, clock::now()).await?;
        db.commit().await?;
        self.work.ring();
        Ok(())
    }

    async fn learn_project_ids(&self, listed: &[Scope]) -> anyhow::Result<()> {
        let Some(clouds) = &self.clouds else { return Ok(()) };
        let numbered = scope::numbered(&mut *self.store.read().await?).await?;
        let aliases = alias::all(&mut *self.store.read().await?).await?;
        let unknown: Vec<_> = numbered.iter().chain(listed).map(|scope| aliases.canonical(scope)).collect();
        for number in unknown.iter().filter_map(Scope::project_number).collect::<BTreeSet<_>>() {
            if lock(&self.asked).get(number).is_some_and(|at| at.elapsed() < ASK_AGAIN) {
                continue;
            }
            match clouds.gcp.project_id(number).await {
                Ok(id) => {
                    let mut db = self.store.write().await?;
                    alias::add(&mut db, number, &id).await?;
                    db.commit().await?;
                }
                Err(error) => {
                    tracing::warn!(number, %error, "cannot learn a project's id");
                    lock(&self.asked).insert(number.to_owned(), Instant::now());
                }
            }
        }
        Ok(())
    }
}

/// Until its id is known, a project number is a scope of its own. Then its claims and findings join the other's.
async fn join(db: &mut Db, old: &Scope, new: &Scope) -> Result<()> {
    if old == new {
        return Ok(());
    }
    claim_span::move_to(db, old, new).await?;
    finding::move_to(db, old.as_str(), new.as_str()).await?;
    read_at_once(db, new, clock::now()).await?;
    scope::unwatch(db, old).await?;
    scope::soil(db, old).await?;
    turn::cancel(db, old).await
}
