//! The grants that one scope had at a time or over a period, and how sure that is.

use serde::{Deserialize, Serialize};

use super::Question;
use super::declarations::Declarations;
use super::past::Past;
use super::unknown::NEVER_READ;
use crate::cloud::cloud_of;
use crate::history::Span;
use crate::model::{Action, Grant, MemberName, NamedGrant, Names, Occasion, Resource, Scope, Statement, Time};
use crate::store::{Db, Result, scope};

/// One unbroken time in which a grant was held.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HeldGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// For a document or an admission: what it says, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// The resources that declared it then.
    pub resources: Vec<Resource>,
    /// For some of that time no resource declared it, and it is not the cloud's own.
    pub unmanaged: bool,
    /// Its add. If `added` is null, the earliest time that is known, and it may have been held long before.
    pub from: Time,
    /// Null while it is held.
    pub to: Option<Time>,
    pub added: Option<Occasion>,
    pub removed: Option<Occasion>,
    pub basis: Basis,
    /// It may have been held at the time that was asked about, and may not: that lies between two reads, or after the last.
    #[serde(default)]
    pub uncertain: bool,
    /// Only where the scope is not read any more, or was not read up to that time: the read that last showed the grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_read: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// All of the time that was asked about lies after the scope's first read.
    Read,
    /// Some of it lies before, and is worked out from the audit log.
    Log,
}

/// With the reasons why the answer may be wrong or not whole.
pub async fn held_on(
    db: &mut Db,
    scope: &Scope,
    question: &Question,
    names: &Names,
) -> Result<(Vec<HeldGrant>, Vec<String>)> {
    let Some(row) = scope::get(db, scope).await?.filter(|_| !scope.is_code()) else { return Ok(Default::default()) };
    // A read that covers other scopes too keeps nothing of one that has no grants.
    let is_unread = row.watched && !row.is_covered;
    let Some(past) = Past::of(db, scope, row).await? else {
        return Ok((Vec::new(), Vec::from_iter(is_unread.then(|| NEVER_READ.to_owned()))));
    };
    let (cloud, period) = (cloud_of(scope), question.period);
    let mut spans = past.spans();
    spans.retain(|span| {
        let profile = past.policy.profiles.get(&span.grant.member);
        question.filter.takes_grant(&NamedGrant { profile, ..names.of(scope, span.grant, cloud) }, crate::cloud::CLOUDS)
    });
    let doubts = past.doubts(period, !spans.is_empty() || question.filter.place().is_some());
    spans.retain(|span| span.may_touch(period.start(), period.until) && has_the_action(span, question));
    if spans.is_empty() {
        return Ok((Vec::new(), doubts));
    }
    let declarations =
        Declarations::since(db, scope, &past.policy, names, Some(past.first_read), period.start()).await?;
    let known_until = if past.is_stale() { past.last_read } else { past.last_read + question.trusts_a_read_for() };
    let rows = spans.iter().filter_map(|span| {
        let from = span.from.max(period.start());
        let to = span.to.map_or(period.until, |to| to.min(period.until)).max(from);
        let unmanaged = declarations.was_ever_unmanaged(span, from, to);
        if question.is_unmanaged && !unmanaged {
            return None;
        }
        let [added, removed] =
            [span.added, span.removed].map(|change| change.map(|change| change.occasion(names, cloud)));
        Some(HeldGrant {
            scope: scope.clone(),
            grant: span.grant.clone(),
            role_name: names.role(span.grant, cloud).map(str::to_owned),
            who: names.member(&span.grant.member, cloud).clone(),
            statements: Statement::texts(&cloud.documents().statements(span.grant, None)),
            resources: declarations.resources(span.grant, from, to),
            unmanaged,
            from: span.from,
            to: span.to,
            added,
            removed,
            basis: if from < past.first_read { Basis::Log } else { Basis::Read },
            uncertain: !span.surely_touches(period.start(), period.until, past.last_read, known_until),
            last_read: (span.to.is_none() && (past.is_stale() || known_until < period.until)).then_some(past.last_read),
        })
    });
    Ok((rows.filter(|row| fits(row, question)).collect(), doubts))
}

/// Over a period, the span must begin or end within it. At one time, it must have been seen to begin or to end at all.
fn has_the_action(span: &Span, question: &Question) -> bool {
    let change = question.action.map(|action| if action == Action::Added { span.added } else { span.removed });
    change.is_none_or(|change| {
        change.is_some_and(|change| {
            question.period.is_one_time
                || (change.earliest() <= question.period.until && question.period.start() <= change.at)
        })
    })
}

fn fits(row: &HeldGrant, question: &Question) -> bool {
    let ends = [(Action::Added, &row.added), (Action::Removed, &row.removed)];
    let asked = ends.into_iter().filter(|(action, _)| question.action.is_none_or(|asked| asked == *action));
    question.filter.takes_any_actor(asked.filter_map(|(_, occasion)| occasion.as_ref()?.actor.as_ref()))
        && question.filter.takes_any_state(row.resources.iter().map(|resource| &resource.state))
}
