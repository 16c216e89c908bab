use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{Candidate, Finding, Matcher, NotChecked, SourceError, SourceType, Status};
use crate::store::{Db, Result, finding, scope, source, state};

const LIVE_POLICIES: &str = "live policies";

/// What `GET /drift`, `scan` and `check` print.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub errors: Vec<SourceError>,
    pub not_checked: Vec<NotChecked>,
    pub next: Option<String>,
}

/// A finding's rank and id.
#[derive(Default)]
pub struct DriftCursor(i64, String);

impl FromStr for DriftCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let cursor = text.split_once('-').filter(|(_, id)| id.len() == 12 && id.bytes().all(|b| b.is_ascii_hexdigit()));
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
) -> Result<Report> {
    let (mut findings, size) = (Vec::new(), limit.clamp(100, 1000) + 1);
    while findings.len() <= limit {
        let page = finding::page(db, status, (after.0, &after.1), size as i64).await?;
        let is_last = page.len() < size;
        after = page.last().map(DriftCursor::at).unwrap_or_default();
        findings.extend(page.into_iter().filter(|finding| filter.matches(&Candidate::from(finding))));
        if is_last {
            break;
        }
    }
    let more = findings.len() > limit;
    findings.truncate(limit);
    let next = findings.last().filter(|_| more).map(DriftCursor::at).map(|at| format!("{}-{}", at.0, at.1));
    Ok(Report { findings, errors: errors(db).await?, not_checked: not_checked(db).await?, next })
}

/// Every open finding, for a command to print.
pub async fn open_findings(db: &mut Db, offline: bool) -> Result<Report> {
    let mut report = drift(db, Status::Open, &Matcher::default(), DriftCursor::default(), usize::MAX).await?;
    if offline {
        report.errors.retain(|error| !error.source.starts_with("scope:"));
        report.not_checked.retain(|note| note.what != LIVE_POLICIES);
        let scopes = scope::count_readable(db).await? as usize;
        report.not_checked.extend(
            (scopes > 0)
                .then(|| NotChecked::new(LIVE_POLICIES, scopes, "--offline; only what the states show is found")),
        );
    }
    Ok(report)
}

async fn errors(db: &mut Db) -> Result<Vec<SourceError>> {
    let failing = source::failing(db).await?.into_iter().filter(|(id, _)| id.r#type != SourceType::Destination);
    let errors = failing.map(|(id, health)| SourceError {
        source: id.to_string(),
        message: health.last_error.unwrap_or_default(),
        last_success: health.last_success,
    });
    Ok(errors.collect())
}

async fn not_checked(db: &mut Db) -> Result<Vec<NotChecked>> {
    let mut notes = state::notes(db).await?;
    let why = "its project's id is not known, so it is not compared with resources that name the project by id";
    notes.extend(scope::numbered(db).await?.iter().map(|scope| NotChecked::new(scope.as_str(), 1, why)));
    let why = "an [[ignore]] matches; /drift?status=ignored lists them";
    notes.push(NotChecked::new("ignored findings", finding::count(db, Status::Ignored).await? as usize, why));
    for (first, last, count) in state::sharing_a_lineage(db).await? {
        let why = "these share a lineage; if one is an old copy, its claims are not real";
        notes.push(NotChecked::new(&format!("states {first} and {last}"), count as usize, why));
    }
    let unread = scope::count_unread(db).await?;
    notes.push(NotChecked::new(LIVE_POLICIES, unread as usize, "not read yet; only what the states show is found"));
    notes.retain(|note| note.count > 0);
    Ok(NotChecked::sum(notes))
}
