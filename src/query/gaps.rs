//! What could not be read, and what could not be judged.

use std::collections::BTreeMap;
use std::time::Duration;

use super::unknown::why_unread;
use crate::cloud::{cloud_of, untried_read};
use crate::model::{FailureKind, Health, NotChecked, OptionalRead, SourceError, SourceType, Status, Time};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, context, finding, scope, source, state, version};

pub const LIVE_POLICIES: &str = "live policies";
/// A scope refused for this long is a standing warning, so that it does not fail every scan.
const REFUSED_FOR: Duration = Duration::from_hours(24);

/// The root modules whose states are not watched.
pub async fn unwatched(db: &mut Db) -> Result<Vec<NotChecked>> {
    Ok(setting::get(db, Setting::Unwatched)
        .await?
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_default())
}

pub async fn gaps(db: &mut Db, now: Time) -> Result<(Vec<SourceError>, Vec<NotChecked>)> {
    let (mut errors, mut notes) = (Vec::new(), state::notes(db).await?);
    notes.extend(scope::notes(db).await?);
    notes.extend(version::notes(db).await?);
    notes.extend(unwatched(db).await?);
    let is_standing = |health: &Health| {
        health.failure_kind == Some(FailureKind::Refused)
            && health.failing_since.is_some_and(|since| since + REFUSED_FOR <= now)
    };
    let mut optional: BTreeMap<OptionalRead, Vec<String>> = BTreeMap::new();
    // With no policy read at all, there is nothing that a gap could be a gap in.
    let is_any_read = source::is_any_scope_read(db).await?;
    for (id, health) in source::failing(db).await? {
        let message = health.last_error.clone().unwrap_or_default();
        match id.r#type {
            SourceType::Destination | SourceType::Ancestry => {}
            SourceType::Log => {
                let why = format!("actors, and changes between reads, are not seen: {message}");
                notes.push(NotChecked::new("audit logs", 1, &why));
            }
            SourceType::JustInTime => {
                let why = format!("a new one is taken for drift: {message}");
                notes.push(NotChecked::new("just-in-time grants", 1, &why));
            }
            SourceType::Directory => {
                let why = format!(
                    "a member that no state names is shown by its id, and a deleted one is not told: {message}"
                );
                notes.push(NotChecked::new("members' names", 1, &why));
            }
            _ if let Some(read) = untried_read(&id, &health).filter(|_| is_any_read) => {
                optional.entry(read).or_default().push(message)
            }
            SourceType::Scope if is_any_read && is_standing(&health) => {
                notes.push(NotChecked::new(&id.name, 1, &format!("refused for over a day: {message}")));
            }
            _ => {
                let needs = untried_read(&id, &health).map(|read| format!("; a live read needs {}", read.needs));
                errors.push(SourceError {
                    message: message + &needs.unwrap_or_default(),
                    ..SourceError::of(&id, health)
                });
            }
        }
    }
    notes.extend(optional.iter().map(|(read, failures)| read.gap(failures.len(), &failures[0])));
    let roles =
        context::unknown(db).await?.into_iter().filter(|(scope, _)| cloud_of(scope).role_that_is(scope).is_some());
    let roles = Vec::from_iter(roles.filter_map(|(scope, failure)| Some(why_unread(&scope, Some(failure?)))));
    let why = roles.first().map(|why| format!("one that is deleted while it is still granted is not seen: {why}"));
    notes.extend(why.map(|why| NotChecked::new("custom roles that are granted", roles.len(), &why)));
    let why = "its project's id is not known, so it is not compared with resources that name the project by id";
    notes.extend(scope::with_alias(db).await?.iter().map(|scope| NotChecked::new(scope.as_str(), 1, why)));
    let why = "an apply holds its lock, so the verdict on it waits";
    notes.extend(state::locked(db).await?.iter().map(|name| NotChecked::new(&format!("state {name}"), 1, why)));
    for (first, last, count) in state::sharing_a_lineage(db).await? {
        let why = "these share a lineage; if one is an old copy, its claims are not real";
        notes.push(NotChecked::new(&format!("states {first} and {last}"), count as usize, why));
    }
    let why = "an [[ignore]] matches; /drift?status=ignored lists them";
    notes.push(NotChecked::new("ignored findings", finding::count(db, Status::Ignored).await?.values().sum(), why));
    let why = "not read yet; only what the states show is found";
    notes.push(NotChecked::new(LIVE_POLICIES, scope::unread_readers(db).await?.len(), why));
    notes.retain(|note| note.count > 0);
    Ok((errors, NotChecked::sum(notes)))
}
