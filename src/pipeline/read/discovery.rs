//! The scopes that no state need name: those that the config lists, and those found under its roots of discovery.
//! The aliases in scopes' names are resolved here too, as discovery learns most of them on its way.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::clock;
use crate::cloud::{Reader, Readers, dialect_of, reader_of};
use crate::config::Config;
use crate::model::{Scope, SourceId, SourceType};
use crate::pipeline::record::renames::resolve_alias;
use crate::pipeline::{Mode, Parts, Progress};
use crate::store::{Store, alias, discovered, read_queue, scope, source};
use crate::sync::{WakeUp, lock};

const ASK_AGAIN: Duration = Duration::from_mins(10);

pub struct Discovery {
    config: Arc<Config>,
    store: Store,
    /// None when offline.
    readers: Option<Arc<Readers>>,
    mode: Mode,
    progress: Progress,
    /// When each root or alias was last asked about in vain.
    failed_at: Mutex<HashMap<String, Instant>>,
    work: WakeUp,
}

impl Discovery {
    pub(in crate::pipeline) fn new(parts: &Parts) -> Self {
        Self {
            config: parts.config.clone(),
            store: parts.store.clone(),
            readers: parts.readers.clone(),
            mode: parts.mode,
            progress: parts.progress.clone(),
            failed_at: Mutex::default(),
            work: parts.wake_ups.work.clone(),
        }
    }

    /// Lists each root whose time has come, or whose last listing failed. Says whether it listed any.
    pub async fn discover(&self) -> anyhow::Result<bool> {
        let mut has_listed = false;
        for reader in self.readers.iter().flat_map(|readers| readers.all()) {
            let roots = reader.table().discovery_roots();
            for root in roots {
                has_listed |= self.is_due(&root).await? && self.list(reader, &root).await?;
            }
        }
        Ok(has_listed)
    }

    async fn is_due(&self, root: &str) -> anyhow::Result<bool> {
        let (id, now) = (SourceId::new(SourceType::Discovery, root), clock::now());
        let health = source::health(&mut *self.store.read().await?, &id).await?;
        let next = health.last_success.and_then(|last| self.config.schedule.discovery.after(last.min(now)));
        let is_fresh = health.last_error.is_none() && next.is_some_and(|next| next > now);
        Ok(!(is_fresh || (self.mode == Mode::Daemon && self.has_just_failed(root))))
    }

    fn has_just_failed(&self, name: &str) -> bool {
        lock(&self.failed_at).get(name).is_some_and(|at| at.elapsed() < ASK_AGAIN)
    }

    /// Says whether it succeeded.
    async fn list(&self, reader: &dyn Reader, root: &str) -> anyhow::Result<bool> {
        let (id, at) = (SourceId::new(SourceType::Discovery, root), clock::now());
        self.progress.begin("folders", 1);
        let found = reader.discover(root).await;
        let mut db = self.store.write().await?;
        match &found {
            Err(failure) => {
                lock(&self.failed_at).insert(root.to_owned(), Instant::now());
                source::failed(&mut db, &id, failure, at).await?;
            }
            Ok(found) => {
                discovered::replace(&mut db, root, &found.iter().map(|scope| scope.name.as_str()).collect::<Vec<_>>())
                    .await?;
                for scope in found {
                    if let Some(other_name) = &scope.alias {
                        alias::add(&mut db, other_name, &scope.name).await?;
                    }
                }
                source::succeeded(&mut db, &id, at).await?;
            }
        }
        db.commit().await?;
        Ok(found.is_ok())
    }

    pub async fn update_listed_scopes(&self) -> anyhow::Result<()> {
        let mut wanted = self.config.listed_scopes();
        self.learn_aliases(&wanted).await?;
        let mut db = self.store.write().await?;
        let (found, mut roots) = (discovered::all(&mut db).await?, Vec::new());
        for table in self.config.clouds.all() {
            for root in table.discovery_roots() {
                let under_it = found.iter().filter(|(parent, _)| *parent == root);
                wanted.extend(under_it.filter_map(|(_, name)| table.discovered_scope(name)));
                roots.push(root);
            }
        }
        source::retain(&mut db, SourceType::Discovery, |name| roots.iter().any(|root| root == name)).await?;
        let aliases = alias::all(&mut db).await?;
        for old in scope::with_alias(&mut db).await? {
            resolve_alias(&mut db, &old, &aliases.canonical(&old), clock::now()).await?;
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
        read_queue::sweep_unread(&mut db, clock::now()).await?;
        db.commit().await?;
        self.work.wake();
        Ok(())
    }

    async fn learn_aliases(&self, listed: &[Scope]) -> anyhow::Result<()> {
        let Some(readers) = &self.readers else { return Ok(()) };
        let watched = scope::with_alias(&mut *self.store.read().await?).await?;
        let aliases = alias::all(&mut *self.store.read().await?).await?;
        let scopes: Vec<_> = watched.iter().chain(listed).map(|scope| aliases.canonical(scope)).collect();
        let unknown: BTreeMap<_, _> =
            scopes.iter().filter_map(|scope| Some((dialect_of(scope).alias_in(scope)?, scope))).collect();
        // The pass over the states waits for this, so a daemon leaves a service that hangs alone for a while.
        let patience = self.mode.patience(Duration::from_secs(5));
        for (&other_name, scope) in &unknown {
            if self.has_just_failed(other_name) {
                continue;
            }
            let Ok(answer) = tokio::time::timeout(patience, readers.of(scope)?.resolve_alias(other_name)).await else {
                lock(&self.failed_at).extend(unknown.keys().map(|name| ((*name).to_owned(), Instant::now())));
                break;
            };
            match answer {
                Ok(name) => {
                    let mut db = self.store.write().await?;
                    alias::add(&mut db, other_name, &name).await?;
                    db.commit().await?;
                }
                Err(error) => {
                    tracing::warn!(number = other_name, %error, "cannot learn a project's id");
                    lock(&self.failed_at).insert(other_name.to_owned(), Instant::now());
                }
            }
        }
        Ok(())
    }
}
