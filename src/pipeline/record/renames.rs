//! When a state or a scope gets another name, its findings go with it, and so keep their ids, times and mutes.

use crate::cloud::reader_of;
use crate::model::{Scope, StateName, Time};
use crate::store::queue::{self, Freshness, Job, Priority};
use crate::store::{Db, Result, claim_span, finding, scope, state};

pub async fn rename_state(db: &mut Db, old: &StateName, new: &StateName) -> Result<()> {
    state::rename(db, old, new).await?;
    let (old_code, new_code) = (Scope::code_of(old), Scope::code_of(new));
    let spans = claim_span::current(db, new).await?;
    if spans.iter().any(|span| span.scope == old_code) {
        scope::rename(db, &old_code, &new_code).await?;
        finding::move_to(db, old_code.as_str(), new_code.as_str()).await?;
    }
    for scope in spans.iter().map(|span| if span.scope == old_code { &new_code } else { &span.scope }) {
        for mut record in finding::standing_about(db, scope.as_str()).await? {
            record.rename_state(old, new);
            finding::save(db, scope.as_str(), &record).await?;
        }
        if let Some(mut row) = scope::get(db, scope).await? {
            row.memory.rename_state(old, new);
            scope::set_memory(db, scope, &row.memory).await?;
        }
    }
    Ok(())
}

/// Until its alias is resolved, a scope is one of its own. Then its claims and findings join the canonical one's.
pub async fn resolve_alias(db: &mut Db, old: &Scope, new: &Scope, now: Time) -> Result<()> {
    if old == new {
        return Ok(());
    }
    scope::rename(db, old, new).await?;
    finding::move_to(db, old.as_str(), new.as_str()).await?;
    if let Some(reader) = reader_of(new) {
        queue::ask(db, &[Job::of_policy(&reader, Priority::Changed(now), now)], Freshness::FromNow).await?;
    }
    queue::cancel_policy(db, old).await
}
