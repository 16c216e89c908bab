//! A database of format 1 has made-up names for most Google scopes. Only a state tells the real ones, so this part of the
//! upgrade runs at each such state's first read.

use std::collections::HashSet;

use crate::cloud::{cloud_of, reader_of};
use crate::lifecycle::Tracked;
use crate::model::{Address, Claim, Resource, Scope, StateName};
use crate::store::claim_span::Span;
use crate::store::{Db, Result, claim_span, content, finding, scope};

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
    let is_here = |resource: &Resource| resource.state == *new.state && new.addresses.contains(&resource.address);
    let is_elsewhere = |resource: &Resource| {
        resource.state == *new.state && !is_here(resource) && new.all_addresses.contains(&resource.address)
    };
    for span in former_spans(db, &new, spans).await?.into_iter().filter(|span| span.scope != *new.scope) {
        let mut memory = scope::get(db, &span.scope).await?.map(|row| row.memory).unwrap_or_default();
        let is_first = former_names(new.scope).contains(&span.scope) || span.scope == span.spelled;
        // Unless it is the first, this state came along with another, whose object is not its own.
        let at_home = if is_first { HashSet::new() } else { states_read_anew(db, &span.scope).await? };
        let is_strangers = |resource: &Resource| is_elsewhere(resource) || at_home.contains(&resource.state);
        let belongs = |record: &Tracked| {
            let resources = || record.finding.resources.iter().map(|involved| &involved.resource);
            if is_first {
                !resources().all(is_elsewhere)
            } else {
                resources().any(is_here) && !resources().any(is_strangers)
            }
        };
        // The other sides' claims come along, so that no fight ends while their states are still to be read.
        if is_first {
            scope::rename(db, &span.scope, new.scope).await?;
        } else {
            claim_span::move_spelling_to(db, new.state, &span.spelled, new.scope).await?;
            scope::watch(db, new.scope, reader_of(new.scope).as_ref()).await?;
        }
        for record in finding::standing_about(db, span.scope.as_str()).await?.into_iter().filter(belongs) {
            for side in &record.finding.resources {
                claim_span::move_spelling_to(db, &side.resource.state, &span.spelled, new.scope).await?;
            }
            finding::save(db, new.scope.as_str(), &record).await?;
        }
        let mut taken = memory.take_fights_of(|resource| is_first || is_here(resource));
        taken.take_fights_of(is_strangers);
        scope::set_memory(db, &span.scope, &memory).await?;
        let mut kept = scope::get(db, new.scope).await?.map(|row| row.memory).unwrap_or_default();
        kept.add_fights_of(taken);
        scope::set_memory(db, new.scope, &kept).await?;
    }
    Ok(())
}

/// The state's spans under a former name of the scope.
async fn former_spans<'a>(db: &mut Db, new: &NewScope<'_>, spans: &'a [Span]) -> Result<Vec<&'a Span>> {
    let former = former_names(new.spelled);
    let mut found: Vec<_> = spans.iter().filter(|span| former.contains(&span.spelled)).collect();
    if found.is_empty() {
        // An older provider had other arguments, and so gave another name. Its resources tell.
        let host = |scope: &Scope| scope.host_and_path().map(|(host, _)| host.to_owned());
        for span in spans.iter().filter(|span| former.iter().any(|name| host(name) == host(&span.spelled))) {
            let Some(hash) = &span.content else { continue };
            let claims: Vec<Claim> = content::get(db, hash).await?;
            found.extend(claims.iter().any(|claim| new.addresses.contains(&claim.address)).then_some(span));
        }
    }
    Ok(found)
}

/// The states that claim something on the scope under its real name.
async fn states_read_anew(db: &mut Db, scope: &Scope) -> Result<HashSet<StateName>> {
    let mut states = HashSet::new();
    for state in claim_span::states_on(db, scope).await? {
        if claim_span::current(db, &state).await?.iter().any(|span| span.spelled == *scope) {
            states.insert(state);
        }
    }
    Ok(states)
}

fn former_names(scope: &Scope) -> Vec<Scope> {
    cloud_of(scope).former_names(scope)
}
