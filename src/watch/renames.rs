//! When a state or a scope gets another name, its findings go with it, and so keep their ids, times and mutes.

use std::collections::HashSet;

use crate::cloud::gcp::former_names;
use crate::cloud::reader_of;
use crate::lifecycle::Record;
use crate::model::{Address, Resource, Scope, StateName};
use crate::store::claim_span::Span;
use crate::store::{Db, Result, claim_span, finding, scope, state};

pub async fn rename_state(db: &mut Db, old: &StateName, new: &StateName) -> Result<()> {
    state::rename(db, old, new).await?;
    let (old_code, new_code) = (Scope::code_of(old), Scope::code_of(new));
    let spans = claim_span::current(db, new).await?;
    if spans.iter().any(|span| span.scope == old_code) {
        move_scope(db, &old_code, &new_code).await?;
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

/// A scope on which a state is seen to claim something for the first time.
pub struct NewScope<'a> {
    pub state: &'a StateName,
    pub spelled: &'a Scope,
    pub scope: &'a Scope,
    /// The state's resources on it.
    pub addresses: &'a [Address],
    /// Its resources on every scope.
    pub all_addresses: &'a HashSet<&'a Address>,
}

/// Carries over what is known under a name that an earlier release made up for the scope.
///
/// One such name could stand for objects in several projects. Their resources seemed to fight, and now part.
pub async fn take_over_former_names(db: &mut Db, new: NewScope<'_>, spans: &[Span]) -> Result<()> {
    let former = former_names(new.spelled);
    let is_here = |resource: &Resource| resource.state == *new.state && new.addresses.contains(&resource.address);
    let is_elsewhere = |resource: &Resource| {
        resource.state == *new.state && !is_here(resource) && new.all_addresses.contains(&resource.address)
    };
    for span in spans.iter().filter(|span| former.contains(&span.spelled) && span.scope != *new.scope) {
        let mut memory = scope::get(db, &span.scope).await?.map(|row| row.memory).unwrap_or_default();
        let is_first = former_names(new.scope).contains(&span.scope) || span.scope == span.spelled;
        if is_first {
            // The other states' claims come along, so that no fight ends while those are still to be read.
            move_scope(db, &span.scope, new.scope).await?;
            let mut own = scope::get(db, new.scope).await?.map(|row| row.memory).unwrap_or_default();
            memory.forget_fights_of(is_elsewhere);
            own.take_fights_of(memory);
            scope::set_memory(db, new.scope, &own).await?;
        } else {
            // They came along with another state's, and belong to another object.
            claim_span::move_spelling_to(db, new.state, &span.spelled, new.scope).await?;
            memory.forget_fights_of(is_here);
            scope::set_memory(db, &span.scope, &memory).await?;
        }
        let belongs = |record: &Record| {
            let mut resources = record.finding.resources.iter().map(|own| &own.resource);
            if is_first { !resources.all(is_elsewhere) } else { resources.all(is_here) }
        };
        for record in finding::standing_about(db, span.scope.as_str()).await?.into_iter().filter(belongs) {
            finding::save(db, new.scope.as_str(), &record).await?;
        }
    }
    Ok(())
}

async fn move_scope(db: &mut Db, old: &Scope, new: &Scope) -> Result<()> {
    claim_span::move_to(db, old, new).await?;
    scope::watch(db, new, reader_of(new).as_ref()).await?;
    scope::unwatch(db, old).await?;
    scope::soil(db, old).await
}
