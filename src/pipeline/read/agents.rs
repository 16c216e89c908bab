//! Finds out whose service agents a policy has. Anyone can make a project, and so has agents with names like a cloud's own.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::cloud::{Reader, dialect_of};
use crate::model::{AgentHome, Policy, Scope};
use crate::store::{Result, Store, alias, other_agent, scope};
use crate::sync::lock;

/// The policy is not stored before the answer has come.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct AgentFinder {
    store: Store,
    /// Each scope with a home that this process has placed. It is placed again when its policy changes.
    placed: Mutex<HashSet<(Scope, Scope)>>,
}

impl AgentFinder {
    pub fn new(store: Store) -> Self {
        Self { store, placed: Mutex::default() }
    }

    pub async fn place(&self, cloud: &dyn Reader, scope: &Scope, policy: &Policy, has_changed: bool) -> Result<()> {
        let dialect = dialect_of(scope);
        let mut homes: BTreeSet<_> =
            policy.grants.iter().filter_map(|grant| dialect.traits(grant).agent_home).collect();
        // Nearly every project has agents of its own, and to ask about each would double a scan's calls.
        let is_likely_its_own = homes.len() == 1 && dialect.is_project(scope) && !has_changed;
        homes.retain(|home| has_changed || !lock(&self.placed).contains(&(scope.clone(), home.clone())));
        let deadline = Instant::now() + PATIENCE;
        for home in homes {
            if is_likely_its_own && self.stored_alias(scope).await?.is_none() {
                continue;
            }
            let whose =
                timeout_at(deadline, self.whose(cloud, scope, &home)).await.unwrap_or(Ok(Some(AgentHome::Untold)))?;
            if let Some(whose) = whose {
                let mut db = self.store.write().await?;
                other_agent::set(&mut db, scope, &home, whose).await?;
                scope::mark_dirty(&mut db, scope).await?;
                db.commit().await?;
            }
            lock(&self.placed).insert((scope.clone(), home));
        }
        Ok(())
    }

    /// None for the scope's own project, and for a watched one.
    async fn whose(&self, cloud: &dyn Reader, scope: &Scope, home: &Scope) -> Result<Option<AgentHome>> {
        let dialect = dialect_of(scope);
        let mut project = alias::canonical(&mut *self.store.read().await?, home).await?;
        if let Some(number) = dialect.alias_in(&project)
            && let Ok(name) = cloud.resolve_alias(number).await
        {
            let mut db = self.store.write().await?;
            alias::add(&mut db, number, &name).await?;
            db.commit().await?;
            project = dialect.without_alias(home, &name);
        }
        if dialect.contains(&project, scope) || scope::is_watched(&mut *self.store.read().await?, &project).await? {
            return Ok(None);
        } else if project != *home && !dialect.hides_project(scope) {
            return Ok(Some(AgentHome::Unwatched));
        }
        // A refusal shows that it is another's only if the scope's own number is known.
        let own = match self.stored_alias(scope).await? {
            Some(own) => Some(own),
            None => cloud.alias_of_project(scope).await,
        };
        Ok(match own {
            Some(own) if Some(own.as_str()) == dialect.alias_in(home) => None,
            Some(_) => Some(AgentHome::Unwatched),
            None => Some(AgentHome::Untold),
        })
    }

    async fn stored_alias(&self, scope: &Scope) -> Result<Option<String>> {
        let Some(project) = dialect_of(scope).label(scope).project else { return Ok(None) };
        alias::of(&mut *self.store.read().await?, &project).await
    }
}
