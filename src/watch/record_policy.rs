//! Storing what a read of a cloud showed.

use std::collections::BTreeMap;

use crate::history::Read;
use crate::model::{Policy, Scope, SourceId, Time};
use crate::store::content::Content;
use crate::store::scope::LastRead;
use crate::store::{Db, Result, content, scope, snapshot, source};

pub enum PolicyRead {
    Read(BTreeMap<Scope, (Policy, Content)>),
    Gone,
    Failed(String),
}

impl PolicyRead {
    pub fn new(policies: Option<Vec<(Scope, Policy)>>) -> Self {
        let hashed = |(scope, policy)| {
            let content = Content::of(&policy);
            (scope, (policy, content))
        };
        policies.map_or(Self::Gone, |policies| Self::Read(policies.into_iter().map(hashed).collect()))
    }

    /// A first read differs from nothing.
    pub fn differs_from(&self, last: &LastRead) -> bool {
        match (self, &last.content) {
            (Self::Read(policies), Some(hash)) => policies.get(&last.scope).is_none_or(|(_, new)| new.hash != *hash),
            (Self::Gone, Some(_)) => !last.gone,
            _ => false,
        }
    }
}

pub async fn record_policy(db: &mut Db, reader: &Scope, read: PolicyRead, at: Time) -> Result<()> {
    let id = SourceId::scope(reader);
    let (health, covered) = (source::health(db, &id).await?, scope::covered_by(db, reader).await?);
    if health.has_newer_than(at) || !covered.iter().any(|last| last.watched) {
        return Ok(());
    }
    if health.last_error.is_some() != matches!(read, PolicyRead::Failed(_)) {
        scope::soil_read_through(db, reader).await?;
    }
    match read {
        PolicyRead::Failed(why) => {
            if health.last_error.as_ref() != Some(&why) {
                tracing::warn!(source = %id, error = why, "cannot read");
            }
            return source::failed(db, &id, &why, at).await;
        }
        PolicyRead::Gone => scope::set_gone(db, reader).await?,
        PolicyRead::Read(policies) => {
            for last in covered {
                if let Some((policy, content)) = policies.get(&last.scope) {
                    record_snapshot(db, &last, policy, content, health.last_success, at).await?;
                }
            }
        }
    }
    source::succeeded(db, &id, at).await
}

async fn record_snapshot(
    db: &mut Db,
    last: &LastRead,
    policy: &Policy,
    content: &Content,
    after: Option<Time>,
    at: Time,
) -> Result<()> {
    // A scope that was unwatched for a time starts from a new baseline.
    let earlier = last.content.as_ref().zip(after);
    if earlier.is_some_and(|(hash, _)| *hash == content.hash) {
        return if last.gone { scope::set_policy(db, &last.scope, &content.hash, None).await } else { Ok(()) };
    }
    let read = match earlier {
        Some((hash, after)) => Some(Read { after, at, delta: policy.since(&content::get(db, hash).await?) }),
        None => None,
    };
    content::put(db, content).await?;
    snapshot::add(db, &last.scope, &content.hash, at, read.as_ref()).await?;
    scope::set_policy(db, &last.scope, &content.hash, read.is_none().then_some(at)).await
}
