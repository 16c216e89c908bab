//! The findings, a page at a time.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::gaps::{LIVE_POLICIES, gaps};
use crate::cloud::DIALECTS;
use crate::model::{
    Access, Candidate, Finding, FindingId, Matcher, NotChecked, SourceError, SourceId, SourceType, StateName, Status,
    Time,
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
    pub errors: Vec<SourceError>,
    pub not_checked: Vec<NotChecked>,
    /// The states whose verdict waits, as an apply holds their lock. While there are any, no findings is not a clean bill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<StateName>,
    pub next: Option<String>,
}

/// A finding's rank and id.
#[derive(Default)]
pub struct DriftCursor(i64, String);

impl FromStr for DriftCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let cursor = text.split_once('-').filter(|(_, id)| FindingId::is_well_formed(id));
        let cursor = cursor.and_then(|(rank, id)| Some(Self(rank.parse().ok()?, id.to_owned())));
        cursor.ok_or("expected the `next` of an earlier page")
    }
}

impl DriftCursor {
    fn at(finding: &Finding) -> Self {
        Self(finding.rank(), finding.id.to_string())
    }
}

pub async fn drift(
    db: &mut Db,
    status: Status,
    filter: &Matcher,
    mut after: DriftCursor,
    limit: usize,
    now: Time,
) -> Result<Report> {
    let (mut findings, size) = (Vec::new(), limit.clamp(100, 1000) + 1);
    while findings.len() <= limit {
        let page = finding::page(db, status, (after.0, &after.1), size as i64).await?;
        let is_last = page.len() < size;
        after = page.last().map(DriftCursor::at).unwrap_or_default();
        findings.extend(page.into_iter().filter(|finding| filter.matches(&Candidate::of(finding, DIALECTS))));
        if is_last {
            break;
        }
    }
    let more = findings.len() > limit;
    findings.truncate(limit);
    let next = findings.last().filter(|_| more).map(DriftCursor::at).map(|at| format!("{}-{}", at.0, at.1));
    let (errors, not_checked) = gaps(db, now).await?;
    Ok(Report { findings, fixed: None, access: None, errors, not_checked, withheld: state::locked(db).await?, next })
}

/// Every open finding, for a command to print.
pub async fn open_findings(db: &mut Db, offline: bool, now: Time) -> Result<Report> {
    let mut report = drift(db, Status::Open, &Matcher::default(), DriftCursor::default(), usize::MAX, now).await?;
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
