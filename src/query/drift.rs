//! The findings, a page at a time.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::gaps::{LIVE_POLICIES, gaps};
use crate::model::{
    Access, DeclaredGrant, Finding, FindingId, NotChecked, Severity, SourceError, SourceId, SourceType, StateName,
    Status, Time,
};
use crate::store::{Db, Result, finding, scope, state};

/// What `GET /drift`, `scan` and `check` print.
#[derive(Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Only from `check`: the findings that the plan ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Vec<Finding>>,
    /// Only from `check`: the net change in access.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// Only from `lint`: the root modules and units that it judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roots: Option<Vec<StateName>>,
    /// Only from `lint --grants`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<DeclaredGrant>>,
    pub errors: Vec<SourceError>,
    pub not_checked: Vec<NotChecked>,
    /// The states whose verdict waits, as an apply holds their lock. While there are any, no findings is not a clean bill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<StateName>,
    pub next: Option<String>,
}

/// Where a page starts: after the finding with this place in the order, and this id.
#[derive(Clone)]
pub struct DriftCursor(i64, String);

impl DriftCursor {
    fn at((place, finding): &(i64, Finding)) -> Self {
        Self(*place, finding.id.to_string())
    }
}

impl FromStr for DriftCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let cursor = text.split_once('-').filter(|(_, id)| FindingId::is_well_formed(id));
        let cursor = cursor.and_then(|(place, id)| Some(Self(place.parse().ok()?, id.to_owned())));
        cursor.ok_or("expected the `next` of an earlier page")
    }
}

/// The findings of some status, in some order.
#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    BySeverity(Status),
    /// The open ones, with those that lock someone out before all others.
    Urgent,
    /// With no status, all that have ended.
    Ended(Option<Status>),
}

impl Shelf {
    pub fn has(self, status: Status) -> bool {
        match self {
            Self::BySeverity(own) | Self::Ended(Some(own)) => own == status,
            Self::Urgent => status == Status::Open,
            Self::Ended(None) => status.has_ended(),
        }
    }
}

/// Which findings are asked for.
pub struct Selection<'a> {
    pub shelf: Shelf,
    pub takes: &'a (dyn Fn(&Finding) -> bool + Sync),
}

impl Selection<'_> {
    /// The next findings of its shelf, whether or not it takes them, each with its place in the order.
    async fn fetch(&self, db: &mut Db, after: Option<&DriftCursor>, count: usize) -> Result<Vec<(i64, Finding)>> {
        let (after, count) = (after.map(|DriftCursor(place, id)| (*place, id.as_str())), count as i64);
        Ok(match self.shelf {
            Shelf::BySeverity(status) => {
                let page = finding::page(db, status, after.unwrap_or_default(), count).await?;
                page.into_iter().map(|finding| (finding.rank(), finding)).collect()
            }
            Shelf::Urgent => finding::page_by_urgency(db, after.unwrap_or_default(), count).await?,
            Shelf::Ended(status) => {
                let (end, id) = after.unwrap_or((i64::MAX, ""));
                let page = finding::page_by_end(db, status, (Time::from_micros(end), id), count).await?;
                page.into_iter().map(|finding| (finding.last_seen.micros(), finding)).collect()
            }
        })
    }

    /// How many it takes of each severity.
    pub async fn count(&self, db: &mut Db) -> Result<BTreeMap<Severity, usize>> {
        let (mut counts, mut after) = (BTreeMap::new(), None);
        loop {
            let page = self.fetch(db, after.as_ref(), 1000).await?;
            let Some(last) = page.last() else { return Ok(counts) };
            for (_, finding) in page.iter().filter(|(_, finding)| (self.takes)(finding)) {
                *counts.entry(finding.severity).or_default() += 1;
            }
            after = Some(DriftCursor::at(last));
        }
    }
}

pub async fn drift(
    db: &mut Db,
    selection: &Selection<'_>,
    mut after: Option<DriftCursor>,
    limit: usize,
    now: Time,
) -> Result<Report> {
    let (mut findings, size) = (Vec::new(), limit.clamp(100, 1000) + 1);
    while findings.len() <= limit {
        let page = selection.fetch(db, after.as_ref(), size).await?;
        let is_last = page.len() < size;
        after = page.last().map(DriftCursor::at);
        findings.extend(page.into_iter().filter(|(_, finding)| (selection.takes)(finding)));
        if is_last {
            break;
        }
    }
    let more = findings.len() > limit;
    findings.truncate(limit);
    let next = findings.last().filter(|_| more).map(|(place, last)| format!("{place}-{}", last.id));
    let findings = findings.into_iter().map(|(_, finding)| finding).collect();
    let (errors, not_checked) = gaps(db, now).await?;
    Ok(Report { findings, errors, not_checked, withheld: state::locked(db).await?, next, ..Report::default() })
}

/// Every open finding, for a command to print.
pub async fn open_findings(db: &mut Db, offline: bool, now: Time) -> Result<Report> {
    let mut report =
        drift(db, &Selection { shelf: Shelf::BySeverity(Status::Open), takes: &|_| true }, None, usize::MAX, now)
            .await?;
    if offline {
        report.errors.retain(|error| SourceId::parse(&error.source).is_none_or(|id| id.r#type != SourceType::Scope));
        report.not_checked.retain(|note| note.what != LIVE_POLICIES);
        let scopes = scope::count_readable(db).await? as usize;
        report.not_checked.extend(
            (scopes > 0)
                .then(|| NotChecked::new(LIVE_POLICIES, scopes, "--offline; only what the states show is found")),
        );
    }
    Ok(report)
}
