//! Storing what a read of a cloud showed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::names::record_lookups;
use crate::cloud::{Reading, cloud_of};
use crate::history::Read;
use crate::model::{FailureKind, Lookup, Member, Mention, Policy, Role, Scope, SourceId, SourceType, Time};
use crate::net::Failure;
use crate::store::content::Content;
use crate::store::scope::LastRead;
use crate::store::{Db, Result, content, context, custom_role, outage, role_name, scope, snapshot, source};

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
        custom_roles: Vec<Role>,
        members: Option<std::result::Result<Vec<(Member, Lookup)>, Failure>>,
        just_in_time: Option<std::result::Result<(), Failure>>,
    },
    Gone,
    Failed(Failure),
}

impl PolicyRead {
    pub fn new(Reading { policies, role_names, custom_roles, members, just_in_time, .. }: Reading) -> Self {
        let Some(policies) = policies else { return Self::Gone };
        let policies = policies.into_iter().map(|(scope, policy)| (scope, hashed(policy))).collect();
        Self::Read { policies, role_names, custom_roles, members, just_in_time }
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
    let is_watched = covered.iter().any(|last| last.watched);
    if !is_watched && !covered.iter().any(|last| last.explains) {
        return Ok(());
    }
    let read = match read {
        PolicyRead::Failed(failure) if failure.kind == FailureKind::Gone && health.last_success.is_some() => {
            PolicyRead::Gone
        }
        read => read,
    };
    let read = match read {
        // Nobody is told that such a scope is gone. What matters is that its members have lost what it gave them.
        PolicyRead::Gone if !is_watched => PolicyRead::new(Reading::new(at, Some(Vec::new()))),
        read => read,
    };
    let has_turned = health.last_error.is_some() != matches!(read, PolicyRead::Failed(_));
    if has_turned {
        scope::mark_dirty_by_reader(db, reader).await?;
    }
    let is_news = |last: &LastRead| has_turned || health.last_success.is_none() || read.differs_from(last);
    if covered.iter().any(|last| (last.explains || covered.len() > 1) && is_news(last)) {
        context::note_other_hits(db).await?;
    }
    record_void_role(db, reader, &read).await?;
    match read {
        PolicyRead::Failed(failure) => {
            if is_watched && health.last_error.as_ref() != Some(&failure.message) {
                tracing::warn!(source = %id, error = failure.message, "cannot read");
            }
            return source::failed(db, &id, &failure, at).await;
        }
        PolicyRead::Gone => scope::set_gone(db, reader).await?,
        PolicyRead::Read { mut policies, role_names, custom_roles, members, just_in_time } => {
            record_role_names(db, &role_names).await?;
            for role in &custom_roles {
                if custom_role::add(db, role).await? {
                    scope::mark_dirty_by_reader(db, reader).await?;
                }
            }
            let directory = SourceId::new(SourceType::Directory, reader.as_str());
            match members {
                Some(Ok(lookups)) => {
                    record_lookups(db, &lookups, at).await?;
                    if source::health(db, &directory).await?.last_error.is_some() {
                        // Only now is it known which of its members are groups.
                        scope::mark_dirty_by_reader(db, reader).await?;
                        source::forget(db, &directory).await?;
                    }
                }
                Some(Err(failure)) => source::failed(db, &directory, &failure, at).await?,
                None => {}
            }
            let list = SourceId::new(SourceType::JustInTime, reader.as_str());
            match just_in_time {
                Some(Ok(())) => source::forget(db, &list).await?,
                Some(Err(failure)) if is_watched => source::failed(db, &list, &failure, at).await?,
                _ => {}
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
                    &LastRead { scope, content: None, gone: false, watched: true, explains: false },
                    &policy,
                    health.read_before(at),
                    at,
                )
                .await?;
            }
        }
    }
    if let Some(since) = health.last_success.filter(|_| is_watched && has_turned) {
        outage::add(db, Some(reader), since, at).await?;
    }
    source::succeeded(db, &id, at).await
}

/// A custom role that is deleted or disabled is news for every scope on which it is granted.
async fn record_void_role(db: &mut Db, reader: &Scope, read: &PolicyRead) -> Result<()> {
    let Some(role) = cloud_of(reader).role_that_is(reader).filter(|_| !matches!(read, PolicyRead::Failed(_))) else {
        return Ok(());
    };
    if custom_role::set_void(db, &role, read.policy_of(reader).is_none_or(|policy| policy.grants.is_empty())).await? {
        for scope in context::mentioning(db, reader, Mention::Role).await? {
            scope::mark_dirty_if_watched(db, &scope).await?;
        }
    }
    Ok(())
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
