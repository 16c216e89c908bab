//! The grants that one scope had at a time or over a period, and how sure that is.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Filter;
use super::declarations::Declarations;
use super::narrow::NEVER_READ;
use crate::cloud::dialect_of;
use crate::history::{Span, spans};
use crate::model::{Action, Change, Grant, MemberName, Names, Occasion, Policy, Resource, Scope, Time};
use crate::store::scope::{self, ScopeRow};
use crate::store::{Db, Result, change, log_entry, snapshot};

/// One unbroken time in which a grant was held.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HeldGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// The resources that declared it then.
    pub resources: Vec<Resource>,
    /// No resource declared it then, and it is not the cloud's own.
    pub unmanaged: bool,
    /// Its add. If `added` is null, the earliest time that is known, and it may have been held long before.
    pub from: Time,
    /// Null while it is held.
    pub to: Option<Time>,
    pub added: Option<Occasion>,
    pub removed: Option<Occasion>,
    pub basis: Basis,
    /// Only where the scope is not read any more: the read that last showed the grant.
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

/// All that is kept of a scope that has been read.
struct Past {
    row: ScopeRow,
    policy: Policy,
    changes: Vec<Change>,
    first_read: Time,
    last_read: Time,
    known_from: Time,
    /// The reads before and after each time in which it was not watched.
    pauses: Vec<(Time, Time)>,
}

/// With the reasons why the answer may be wrong or not whole.
pub async fn held_on(
    db: &mut Db,
    scope: &Scope,
    filter: &Filter,
    names: &Names,
) -> Result<(Vec<HeldGrant>, Vec<String>)> {
    let Some(row) = scope::get(db, scope).await?.filter(|_| !scope.is_code()) else { return Ok(Default::default()) };
    // A read that covers other scopes too keeps nothing of one that has no grants.
    let is_unread = row.watched && !row.is_covered;
    let Some(past) = Past::of(db, scope, row).await? else {
        return Ok((Vec::new(), Vec::from_iter(is_unread.then(|| NEVER_READ.to_owned()))));
    };
    let (dialect, period) = (dialect_of(scope), filter.period);
    let mut spans = past.spans();
    spans.retain(|span| filter.takes_grant(span.grant, names, dialect));
    let doubts = past.doubts(filter, !spans.is_empty());
    spans.retain(|span| {
        span.from <= period.until && span.to.is_none_or(|to| to > period.start()) && has_the_action(span, filter)
    });
    if spans.is_empty() {
        return Ok((Vec::new(), doubts));
    }
    let declarations = Declarations::since(db, scope, &past.policy, period.start()).await?;
    let rows = spans.iter().map(|span| {
        let (from, to) = (span.from.max(period.start()), span.to.map_or(period.until, |to| to.min(period.until)));
        let [added, removed] =
            [span.added, span.removed].map(|change| change.map(|change| change.occasion(names, dialect)));
        HeldGrant {
            scope: scope.clone(),
            grant: span.grant.clone(),
            role_name: names.role(span.grant, dialect).map(str::to_owned),
            who: names.member(&span.grant.member, dialect).clone(),
            resources: declarations.resources(span.grant, from, to),
            unmanaged: declarations.is_unmanaged(span.grant, from, to),
            from: span.from,
            to: span.to,
            added,
            removed,
            basis: if from < past.first_read { Basis::Log } else { Basis::Read },
            last_read: (span.to.is_none() && past.is_stale_at(period.until)).then_some(past.last_read),
        }
    });
    Ok((rows.filter(|row| fits(row, filter)).collect(), doubts))
}

/// Over a period, the span must begin or end within it. At one time, it must have been seen to begin or to end at all.
fn has_the_action(span: &Span, filter: &Filter) -> bool {
    let change = filter.action.map(|action| if action == Action::Added { span.added } else { span.removed });
    change.is_none_or(|change| {
        change.is_some_and(|change| filter.period.is_one_time() || filter.period.contains(change.at))
    })
}

fn fits(row: &HeldGrant, filter: &Filter) -> bool {
    let ends = [(Action::Added, &row.added), (Action::Removed, &row.removed)];
    let asked = ends.into_iter().filter(|(action, _)| filter.action.is_none_or(|asked| asked == *action));
    (row.unmanaged || !filter.is_unmanaged)
        && filter.takes_any_actor(asked.filter_map(|(_, occasion)| occasion.as_ref()?.actor.as_ref()))
        && filter.takes_any_state(row.resources.iter().map(|resource| &resource.state))
}

impl Past {
    async fn of(db: &mut Db, scope: &Scope, mut row: ScopeRow) -> Result<Option<Self>> {
        let starts = snapshot::starts(db, scope).await?;
        let last = match &mut row.live {
            Some(live) => Some((live.read_at, std::mem::take(&mut live.policy))),
            None => snapshot::last(db, scope).await?,
        };
        let Some((&first_read, (last_read, policy))) = starts.first().zip(last) else { return Ok(None) };
        let changes = change::since(db, scope, Time::default()).await?;
        let mut known_from = first_read;
        if let Some(logged) =
            row.log_since.into_iter().chain(changes.first().map(|first| first.at)).min().filter(|at| *at < first_read)
        {
            known_from = log_entry::vague_until(db, scope, first_read).await?.map_or(logged, |vague| vague.max(logged));
        }
        let mut past = Self { row, policy, changes, first_read, last_read, known_from, pauses: Vec::new() };
        for start in &starts[1..] {
            past.add_pause(db, scope, *start).await?;
        }
        Ok(Some(past))
    }

    /// A read after a time unwatched is a new baseline. What differs from the read before it changed in between.
    async fn add_pause(&mut self, db: &mut Db, scope: &Scope, end: Time) -> Result<()> {
        let before = snapshot::at(db, scope, Time::from_micros(end.micros() - 1)).await?;
        let Some(((start, before), (_, after))) = before.zip(snapshot::at(db, scope, end).await?) else {
            return Ok(());
        };
        let within = self.changes.iter().filter(|change| start < change.at && change.at <= end);
        let logged: BTreeSet<_> = within.map(|change| change.grant.clone()).collect();
        for (action, grant) in after.since(&before).each().filter(|(_, grant)| !logged.contains(grant)) {
            let between = Some((start, end));
            self.changes.push(Change { grant: grant.clone(), action, at: end, between, actor: None, writer: None });
        }
        self.changes.sort_by_key(|change| change.at);
        self.pauses.push((start, end));
        Ok(())
    }

    fn is_gone(&self) -> bool {
        self.row.live.as_ref().is_some_and(|live| live.gone)
    }

    fn is_stale_at(&self, time: Time) -> bool {
        (self.row.failing || !self.row.watched) && self.last_read < time
    }

    fn spans(&self) -> Vec<Span<'_>> {
        let mut spans = spans(&self.policy.grants, self.last_read, &self.changes, self.known_from);
        for span in spans.iter_mut().filter(|_| self.is_gone()) {
            span.to.get_or_insert(self.last_read);
        }
        spans
    }

    /// That a scope is not read any more matters only if it was asked for, or has ever had such a grant.
    fn doubts(&self, filter: &Filter, has_had_any: bool) -> Vec<String> {
        let (Self { first_read, last_read, known_from, .. }, period) = (self, filter.period);
        let (asked, mut doubts) = (period.earliest_asked(), Vec::new());
        if asked < *known_from {
            doubts.push(format!("nothing is known of it before {known_from}"));
        }
        if asked < *first_read && known_from < first_read && *known_from <= period.until {
            doubts.push(format!("it was first read at {first_read}; the time before is worked out from the audit log"));
        }
        if !has_had_any && filter.place.is_everywhere() {
            return doubts;
        }
        let pauses = self.pauses.iter().filter(|(start, end)| *start < period.until && period.start() < *end);
        doubts.extend(
            pauses.map(|(start, end)| format!("it was not watched for some of the time between {start} and {end}")),
        );
        if self.is_gone() {
            doubts.push(format!("it was deleted some time before {last_read}, and its grants with it"));
        } else if self.is_stale_at(period.until) {
            let why = if self.row.watched { "it cannot be read" } else { "it is no longer watched" };
            doubts.push(format!("{why}; its grants are those read at {last_read}"));
        }
        doubts
    }
}
