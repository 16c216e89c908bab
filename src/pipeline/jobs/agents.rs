//! Finds out whose service agents a policy has. Anyone can make a project, and so has agents with names like a cloud's own.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::cloud::{Reader, cloud_of};
use crate::model::{AgentHome, Policy, Scope};
use crate::pipeline::Pipeline;
use crate::store::{Db, Result, Store, alias, other_agent, scope};
use crate::sync::lock;

/// The policy is not stored before the answer has come.
const PATIENCE: Duration = Duration::from_secs(5);

/// Each scope with a home that this process has placed. It is placed again when its policy changes.
pub type Placed = Mutex<HashSet<(Scope, Scope)>>;

#[derive(Default)]
pub struct Learned {
    /// Each project's number, with its id.
    aliases: Vec<(String, String)>,
    /// None for the scope's own project, and for a watched one.
    homes: Vec<(Scope, Option<AgentHome>)>,
}

pub async fn place(pipeline: &Pipeline, scope: &Scope, policy: &Policy, has_changed: bool) -> Result<Learned> {
    let (cloud, mut learned) = (cloud_of(scope), Learned::default());
    let Some(Ok(api)) = pipeline.readers.as_ref().map(|readers| readers.of(scope)) else { return Ok(learned) };
    let mut homes: BTreeSet<_> = policy.grants.iter().filter_map(|grant| cloud.traits(grant).agent_home).collect();
    // Nearly every project has agents of its own, and to ask about each would double a scan's calls.
    let is_likely_its_own = homes.len() == 1 && cloud.is_project(scope) && !has_changed;
    homes.retain(|home| has_changed || !lock(&pipeline.memory.agents).contains(&(scope.clone(), home.clone())));
    if homes.is_empty() || (is_likely_its_own && stored_alias(&pipeline.store, scope).await?.is_none()) {
        return Ok(learned);
    }
    let deadline = Instant::now() + PATIENCE;
    for home in homes {
        let whose = timeout_at(deadline, learned.whose(&pipeline.store, api, scope, &home)).await;
        learned.homes.push((home, whose.unwrap_or(Ok(Some(AgentHome::Untold)))?));
    }
    Ok(learned)
}

impl Learned {
    async fn whose(
        &mut self,
        store: &Store,
        api: &dyn Reader,
        scope: &Scope,
        home: &Scope,
    ) -> Result<Option<AgentHome>> {
        let cloud = cloud_of(scope);
        let mut project = alias::canonical(&mut *store.read().await?, home).await?;
        if let Some(number) = cloud.alias_in(&project)
            && let Ok(name) = api.resolve_alias(number).await
        {
            self.aliases.push((number.to_owned(), name.clone()));
            project = cloud.without_alias(home, &name);
        }
        if cloud.contains(&project, scope) || scope::is_watched(&mut *store.read().await?, &project).await? {
            return Ok(None);
        } else if project != *home && !cloud.hides_project(scope) {
            return Ok(Some(AgentHome::Unwatched));
        }
        // A refusal shows that it is another's only if the scope's own number is known.
        let own = match stored_alias(store, scope).await? {
            Some(own) => Some(own),
            None => api.alias_of_project(scope).await,
        };
        Ok(match own {
            Some(own) if Some(own.as_str()) == cloud.alias_in(home) => None,
            Some(_) => Some(AgentHome::Unwatched),
            None => Some(AgentHome::Untold),
        })
    }

    pub async fn record(self, pipeline: &Pipeline, db: &mut Db, scope: &Scope) -> Result<()> {
        for (number, name) in &self.aliases {
            alias::add(db, number, name).await?;
        }
        for (home, whose) in self.homes {
            if let Some(whose) = whose {
                other_agent::set(db, scope, &home, whose).await?;
                scope::mark_dirty(db, scope).await?;
            }
            lock(&pipeline.memory.agents).insert((scope.clone(), home));
        }
        Ok(())
    }
}

async fn stored_alias(store: &Store, scope: &Scope) -> Result<Option<String>> {
    let Some(project) = cloud_of(scope).label(scope).project else { return Ok(None) };
    alias::of(&mut *store.read().await?, &project).await
}
