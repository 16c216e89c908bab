//! What explains a finding's history and is no change: a refresh that took one in, and a time in which nothing was read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::cloud::reader_of;
use crate::history::{Edition, StateHistory};
use crate::model::{Action, Change, Finding, Grant, SourceId, StateName, Time};
use crate::store::{Db, Result, outage, source, state_history};

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct TimelineMark {
    /// When the state's write was seen, or the last read before the gap.
    pub at: Time,
    #[serde(flatten)]
    pub kind: MarkKind,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MarkKind {
    /// A state followed a change that its apply did not make.
    Refresh { state: StateName, serial: u64 },
    /// `until` is null while it lasts.
    Unread { until: Option<Time> },
}

/// `changes` are those of the finding's grants, oldest first.
pub async fn marks(db: &mut Db, finding: &Finding, changes: &[Change]) -> Result<Vec<TimelineMark>> {
    let Some(reader) = reader_of(&finding.scope) else { return Ok(Vec::new()) };
    let start = changes.first().map_or(finding.first_seen, |first| first.at.min(finding.first_seen));
    let unread = |(at, until)| TimelineMark { at, kind: MarkKind::Unread { until } };
    let outages = outage::of(db, &reader, start).await?.into_iter().map(|(since, until)| (since, Some(until)));
    let health = source::health(db, &SourceId::scope(&reader)).await?;
    let lasting = health.last_error.and(health.last_success).map(|since| (since, None));
    let mut marks = Vec::from_iter(outages.chain(lasting).map(unread));
    let mut by_grant = HashMap::<_, Vec<_>>::new();
    changes.iter().for_each(|change| by_grant.entry(&change.grant).or_default().push(change));
    if let Some(first) = changes.first() {
        for (state, _) in state_history::on_scope(db, &finding.scope, first.earliest()).await? {
            marks.extend(refreshes(&state, &by_grant));
        }
    }
    marks.retain(|mark| !finding.status.has_ended() || mark.at <= finding.last_seen);
    marks.sort_by_key(|mark| mark.at);
    Ok(marks)
}

fn refreshes(state: &StateHistory, changes: &HashMap<&Grant, Vec<&Change>>) -> Vec<TimelineMark> {
    let absorbs = |pair: &&[Edition]| {
        changes.iter().any(|(grant, changes)| {
            let last = changes.iter().rfind(|change| change.earliest() < pair[1].apply.at);
            last.is_some_and(|change| {
                has_followed(&pair[0], &pair[1], grant, change.action) && is_by_another(change, state, &pair[1])
            })
        })
    };
    let mark = |pair: &[Edition]| TimelineMark {
        at: pair[1].apply.at,
        kind: MarkKind::Refresh { state: state.name.clone(), serial: pair[1].apply.serial },
    };
    state.editions.windows(2).filter(absorbs).map(mark).collect()
}

/// Whether a resource that was in the state before has gained or lost the grant, whatever its code wants.
fn has_followed(before: &Edition, after: &Edition, grant: &Grant, action: Action) -> bool {
    let is_added = action == Action::Added;
    before.about(grant).filter_map(|claim| claim.as_in_state()).any(|old| {
        let mut new = after.claims_of(&old.address).filter_map(|claim| claim.as_in_state());
        old.declares(grant) != is_added && new.any(|new| new.declares(grant)) == is_added
    })
}

fn is_by_another(change: &Change, state: &StateHistory, edition: &Edition) -> bool {
    let has_strayed = || {
        let differences = edition.about(&change.grant).flat_map(|claim| &claim.unapplied);
        differences.flat_map(|own| &own.strayed).any(|(grant, _)| *grant == change.grant)
    };
    match &change.writer {
        Some(writer) => writer.state != state.name,
        None => !edition.apply.overlaps(change) || change.by_terraform() == Some(false) || has_strayed(),
    }
}
