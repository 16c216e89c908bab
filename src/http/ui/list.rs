//! The page that lists findings.

use askama::Template;
use axum::extract::State;
use strum::VariantNames;

use super::{Page, render};
use crate::clock;
use crate::cloud::DIALECTS;
use crate::http::{App, Params, Problem};
use crate::model::{Candidate, Finding, Kind, Severity, SourceId, SourceType, Status};
use crate::query::{self, Report, Selection};
use crate::report::lines;
use crate::store::{finding, source};

/// The filters that have a field in the form. Any other stays in the URL.
const FIELDS: [&str; 5] = ["kind", "min_severity", "status", "project", "member"];

#[derive(Template)]
#[template(path = "list.html")]
struct List {
    report: Report,
    filters: Vec<(String, String)>,
    /// Open findings of each severity, whatever the filters.
    totals: Vec<(&'static str, i64)>,
    dead_destinations: Vec<String>,
}

impl List {
    fn value(&self, key: &str) -> &str {
        self.filters.iter().find(|(given, _)| given == key).map_or("", |(_, value)| value)
    }

    fn is_chosen(&self, key: &str, word: &str) -> bool {
        self.value(key) == word
    }

    fn other_filters(&self) -> Vec<&(String, String)> {
        self.filters.iter().filter(|(key, _)| !FIELDS.contains(&key.as_str())).collect()
    }

    fn choices(&self) -> [(&'static str, &'static str, &'static str, &'static [&'static str]); 3] {
        [
            ("kind", "Kind", "any", Kind::VARIANTS),
            ("min_severity", "At least", "any", Severity::VARIANTS),
            ("status", "Status", "open", &Status::VARIANTS[1..]),
        ]
    }

    fn next_page(&self) -> Option<String> {
        let after = ("after".to_owned(), self.report.next.clone()?);
        serde_urlencoded::to_string(self.filters.iter().chain([&after]).collect::<Vec<_>>()).ok()
    }

    fn locked_out(finding: &Finding) -> usize {
        super::finding::locked_out(finding).len()
    }
}

pub async fn page(State(app): App, params: Result<Params, Problem>) -> Page {
    let mut params = params?.without_blanks();
    let filters = params.pairs().iter().filter(|(key, _)| key != "after").cloned().collect();
    let (status, after) = (params.take("status")?.unwrap_or(Status::Open), params.take("after")?);
    let (matcher, mut db) = (params.matcher()?, app.store.answer().await?);
    let takes = &|finding: &Finding| matcher.matches(&Candidate::of(finding, DIALECTS));
    let report =
        query::drift(&mut db, &Selection { status, is_by_end: false, takes }, after, 100, clock::now()).await?;
    let counts = finding::count_open(&mut db).await?;
    let total =
        |severity: &&'static str| (*severity, counts.iter().filter(|row| row.1 == *severity).map(|row| row.2).sum());
    let mut dead_destinations = Vec::new();
    for name in app.destination_names() {
        if source::health(&mut db, &SourceId::new(SourceType::Destination, &name)).await?.last_error.is_some() {
            dead_destinations.push(name);
        }
    }
    dead_destinations.sort();
    render(&List { report, filters, dead_destinations, totals: Severity::VARIANTS.iter().rev().map(total).collect() })
}
