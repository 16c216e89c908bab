//! Storing what a read of a cloud showed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::names::record_lookups;
use crate::cloud::Reading;
use crate::history::Read;
use crate::model::{FailureKind, Lookup, Member, Policy, Role, Scope, SourceId, SourceType, Time};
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
    Read {
        policies: BTreeMap<Scope, Hashed>,
        role_names: Vec<(Role, String)>,
        members: Option<std::result::Result<Vec<(Member, Lookup)>, Failure>>,
        just_in_time: Option<std::result::Result<(), Failure>>,
    },
    Gone,
    Failed(Failure),
}

impl PolicyRead {
    pub fn new(Reading { policies, role_names, members, just_in_time, .. }: Reading) -> Self {
        let Some(policies) = policies else { return Self::Gone };
        let policies = policies.into_iter().map(|(scope, policy)| (scope, hashed(policy))).collect();
        Self::Read { policies, role_names, members, just_in_time }
    }

    /// None unless it was read.
    pub fn policy_of(&self, scope: &Scope) -> Option<&Policy> {
        let Self::Read { policies, .. } = self else { return None };
        Some(&policies.get(scope).unwrap_or(&EMPTY).0)
    }

    /// A first read differs from nothing.
    pub fn differs_from(&self, last: &LastRead) -> bool {
        match (self, &last.content) {
            (Self::Read { policies, .. }, Some(hash)) => policies.get(&last.scope).unwrap_or(&EMPTY).1.hash != *hash,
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
    let read = match read {
        PolicyRead::Failed(failure) if failure.kind == FailureKind::Gone && health.last_success.is_some() => {
            PolicyRead::Gone
        }
        read => read,
    };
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
        PolicyRead::Read { mut policies, role_names, members, just_in_time } => {
            record_role_names(db, &role_names).await?;
            let directory = SourceId::new(SourceType::Directory, reader.as_str());
            match members {
                Some(Ok(lookups)) => {
                    record_lookups(db, &lookups, at).await?;
                    source::forget(db, &directory).await?;
                }
                Some(Err(failure)) => source::failed(db, &directory, &failure, at).await?,
                None => {}
            }
            let list = SourceId::new(SourceType::JustInTime, reader.as_str());
            match just_in_time {
                Some(Ok(())) => source::forget(db, &list).await?,
                Some(Err(failure)) => source::failed(db, &list, &failure, at).await?,
                None => {}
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

pub async fn record_role_names(db: &mut Db, names: &[(Role, String)]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let known = role_name::all(db).await?;
    for (role, name) in names.iter().filter(|(role, name)| known.get(role) != Some(name)) {
        role_name::set(db, role, name).await?;
    }
    Ok(())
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
        let (earlier, mut policy) = (content::get(db, hash).await?, policy.clone());
        policy.keep_just_in_time_marks_of(&earlier);
        let content = Content::of(&policy);
        if *hash != content.hash {
            content::put(db, &content).await?;
            snapshot::add(db, &last.scope, &content.hash, at, Some(&Read { after, at, delta: policy.since(&earlier) }))
                .await?;
            snapshot::compact(db, &last.scope, hash).await?;
            return scope::set_policy(db, &last.scope, &content.hash, None).await;
        }
    }
    if last.gone { scope::set_policy(db, &last.scope, hash, None).await } else { Ok(()) }
}

async fn record_baseline(db: &mut Db, scope: &Scope, content: &Content, at: Time) -> Result<()> {
    content::put(db, content).await?;
    snapshot::add(db, scope, &content.hash, at, None).await?;
    scope::set_policy(db, scope, &content.hash, Some(at)).await
}
