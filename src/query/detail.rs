//! One finding with its history.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::changes::ShownChange;
use super::marks::{TimelineMark, marks};
use crate::cloud::cloud_of;
use crate::history::with_admissions;
use crate::model::{Action, Author, Finding, FindingId, Grant, StateName, Time, Writer};
use crate::store::{Db, Result, change, finding, member_name};

/// A finding with its history.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Detail {
    #[serde(flatten)]
    pub finding: Finding,
    /// Oldest first.
    pub changes: Vec<ShownChange>,
    pub applies: Vec<ShownApply>,
    /// What else explains its history, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<TimelineMark>,
}

/// What one apply did to the finding's grants.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct ShownApply {
    pub state: StateName,
    pub serial: u64,
    /// Of its first change.
    pub at: Time,
    /// When it wrote the state, where the backend tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_at: Option<Time>,
    #[serde(flatten)]
    pub author: Author,
    pub added: Vec<Grant>,
    pub removed: Vec<Grant>,
}

/// With every change of its grants that is kept.
pub async fn detail(db: &mut Db, id: &FindingId) -> Result<Option<Detail>> {
    let Some(finding) = finding::get(db, id).await? else { return Ok(None) };
    let grants: BTreeSet<_> = finding.grants.iter().map(|shown| &shown.grant).collect();
    let mut changes = change::since(db, &finding.scope, Time::default()).await?;
    let documents = cloud_of(&finding.scope).documents();
    let slots: BTreeSet<_> = grants.iter().filter_map(|grant| grant.slot()).collect();
    changes.retain(|change| change.grant.slot().is_none_or(|slot| slots.contains(&slot)));
    let others =
        with_admissions(&changes, documents).into_iter().map(|(change, other)| ((change.at, change.grant), other));
    let others: HashMap<_, _> = others.collect();
    // What happened after a finding ended is no part of it. A log may date the change that ended it a little late.
    let end = if finding.status.has_ended() { finding.last_seen } else { Time::MAX };
    changes.retain(|change| grants.contains(&change.grant) && change.at.min(change.bounds().1) <= end);
    let mut applies: Vec<ShownApply> = Vec::new();
    for change in &changes {
        let Some(writer) = &change.writer else { continue };
        // An apply that only undoes drift may leave the serial as it was.
        let known = applies.iter().rposition(|apply| {
            (&apply.state, apply.serial, apply.written_at, &apply.author)
                == (&writer.state, writer.serial, writer.written_at, &writer.author)
        });
        let index = known.unwrap_or_else(|| {
            let Writer { state, serial, written_at, author } = writer.clone();
            applies.push(ShownApply {
                state,
                serial,
                at: change.at,
                written_at,
                author,
                added: Vec::new(),
                removed: Vec::new(),
            });
            applies.len() - 1
        });
        match change.action {
            Action::Added => applies[index].added.push(change.grant.clone()),
            Action::Removed => applies[index].removed.push(change.grant.clone()),
        }
    }
    let marks = marks(db, &finding, &changes).await?;
    let names = member_name::names(db).await?;
    let shown = changes.into_iter().map(|change| {
        let other = others.get(&(change.at, change.grant.clone())).and_then(Option::as_ref);
        let statements = documents.statements(&change.grant, other);
        ShownChange::new(finding.scope.clone(), change, &statements, &names)
    });
    let changes = shown.collect();
    Ok(Some(Detail { finding, changes, applies, marks }))
}
