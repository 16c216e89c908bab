//! Storing what a read of a cloud showed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::history::Read;
use crate::model::{Policy, Role, Scope, SourceId, Time};
use crate::net::Failure;
use crate::store::content::Content;
use crate::store::scope::LastRead;
use crate::store::{Db, Result, content, role_name, scope, snapshot, source};

/// With its hash.
type Hashed = (Policy, Content);

static EMPTY: LazyLock<Hashed> = LazyLock::new(|| hashed(Policy::default()));

fn hashed(policy: Policy) -> Hashed {
    let content = Content::of(&policy);
    (policy, content)
}

pub enum PolicyRead {
    Read(BTreeMap<Scope, Hashed>, Vec<(Role, String)>),
    Gone,
    Failed(Failure),
}

impl PolicyRead {
    pub fn new(policies: Option<Vec<(Scope, Policy)>>, role_names: Vec<(Role, String)>) -> Self {
        let Some(policies) = policies else { return Self::Gone };
        Self::Read(policies.into_iter().map(|(scope, policy)| (scope, hashed(policy))).collect(), role_names)
    }

    /// A first read differs from nothing.
    pub fn differs_from(&self, last: &LastRead) -> bool {
        match (self, &last.content) {
            (Self::Read(policies, _), Some(hash)) => policies.get(&last.scope).unwrap_or(&EMPTY).1.hash != *hash,
            (Self::Gone, Some(_)) => !last.gone,
            _ => false,
        }
    }
}

pub async fn record_policy(db: &mut Db, reader: &Scope, read: PolicyRead, at: Time) -> Result<()> {
    let id = SourceId::scope(reader);
    let (health, covered) = (source::health(db, &id).await?, scope::covered_by(db, reader).await?);
    if !covered.iter().any(|last| last.watched) {
        return Ok(());
    }
    if health.last_error.is_some() != matches!(read, PolicyRead::Failed(_)) {
        scope::mark_dirty_by_reader(db, reader).await?;
    }
    match read {
        PolicyRead::Failed(failure) => {
            if health.last_error.as_ref() != Some(&failure.message) {
                tracing::warn!(source = %id, error = failure.message, "cannot read");
            }
            return source::failed(db, &id, &failure, at).await;
        }
        PolicyRead::Gone => scope::set_gone(db, reader).await?,
        PolicyRead::Read(mut policies, role_names) => {
            for (role, name) in &role_names {
                role_name::set(db, role, name).await?;
            }
            for last in covered {
                record_snapshot(
                    db,
                    &last,
                    policies.remove(&last.scope).as_ref().unwrap_or(&EMPTY),
                    health.read_before(at),
                    at,
                )
                .await?;
            }
            for (scope, policy) in policies {
                scope::watch(db, &scope, Some(reader)).await?;
                record_snapshot(
                    db,
                    &LastRead { scope, content: None, gone: false, watched: true },
                    &policy,
                    health.read_before(at),
                    at,
                )
                .await?;
            }
        }
    }
    source::succeeded(db, &id, at).await
}

/// `after` is the reader's last good read. With none, as after a time unwatched, this is a baseline.
async fn record_snapshot(
    db: &mut Db,
    last: &LastRead,
    (policy, content): &Hashed,
    after: Option<Time>,
    at: Time,
) -> Result<()> {
    let Some(after) = after else { return record_baseline(db, &last.scope, content, at).await };
    let hash = match &last.content {
        Some(hash) => hash,
        // That read covered this scope, and found nothing on it.
        None => {
            record_baseline(db, &last.scope, &EMPTY.1, after).await?;
            &EMPTY.1.hash
        }
    };
    if *hash != content.hash {
        let read = Read { after, at, delta: policy.since(&content::get(db, hash).await?) };
        content::put(db, content).await?;
        snapshot::add(db, &last.scope, &content.hash, at, Some(&read)).await?;
    } else if !last.gone {
        return Ok(());
    }
    scope::set_policy(db, &last.scope, &content.hash, None).await
}

async fn record_baseline(db: &mut Db, scope: &Scope, content: &Content, at: Time) -> Result<()> {
    content::put(db, content).await?;
    snapshot::add(db, scope, &content.hash, at, None).await?;
    scope::set_policy(db, scope, &content.hash, Some(at)).await
}
