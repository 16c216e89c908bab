//! The page that lists findings.

use askama::Template;
use axum::extract::State;
use strum::VariantNames;

use super::form::Fields;
use super::list_search::{ENDED, Search};
use super::widen::widened;
use super::{Page, render};
use crate::cloud::untried_read;
use crate::http::{App, Params};
use crate::model::{Filter, Kind, Scope, Severity, SourceId, SourceType, Status, at_most};
use crate::query::{Mask, Report};
use crate::report::lines;
use crate::store::source;

/// The filters that have a field in the form. Any other gets one while it is in the address.
const FIELDS: [&str; 6] = ["kind", "min_severity", "status", "muted", "project", "member"];
const MOST_NOTES: usize = 50;
const MOST_NAMED: usize = 4;

#[derive(Template)]
#[template(path = "list.html")]
struct List {
    fields: Fields,
    report: Report,
    matches: usize,
    is_widened: bool,
    is_later_page: bool,
    /// Worst first: how many each severity's link leads to.
    totals: Vec<(Severity, usize)>,
    /// Only where no open finding matches.
    ended_matches: usize,
    unreadable: Vec<String>,
    dead_destinations: Vec<String>,
}

impl List {
    fn is_chosen(&self, key: &str, word: &str) -> bool {
        self.fields.value(key) == word
    }

    /// Each with its key, its label, what it means when left out, and its words.
    fn choices(&self) -> [(&'static str, &'static str, &'static str, Vec<&'static str>); 4] {
        [
            ("kind", "Kind", "any", Kind::VARIANTS.into()),
            ("min_severity", "At least", "any", Severity::VARIANTS.into()),
            ("status", "Status", "open", [&[ENDED], &Status::VARIANTS[1..]].concat()),
            ("muted", "Is muted", "either", vec!["true", "false"]),
        ]
    }

    fn with_severity(&self, severity: &Severity) -> String {
        self.fields.without("min_severity").with("severity", &severity.to_string()).query()
    }
}

pub async fn page(State(app): App, params: Params) -> Page {
    let mut fields = Fields::of(&params, &[&Filter::keys()[..], &["status", "muted", "after", "limit"]].concat());
    let after = fields.take("after");
    let asked = match fields.get("project") {
        Some(project) => fields.with("project", &app.without_alias(project).await?),
        None => fields.clone(),
    };
    let mut db = app.store.answer().await?;
    let (mut search, mut is_widened) = (Search::of(&mut db, asked.clone()).await?, false);
    let mut counts = search.count(&mut db).await?;
    let mut ended_matches = if counts.is_empty() { search.count_ended(&mut db).await? } else { 0 };
    if counts.is_empty()
        && ended_matches == 0
        && let Some(wide) = widened(&mut db, &asked).await?
    {
        search = Search::of(&mut db, wide).await?;
        counts = search.count(&mut db).await?;
        ended_matches = if counts.is_empty() { search.count_ended(&mut db).await? } else { 0 };
        is_widened = !counts.is_empty();
    }
    let (report, matches) = (search.page(&mut db, after.as_deref()).await?, counts.values().sum());
    let of_any_severity = search.fields.without("severity").without("min_severity");
    let totals = match of_any_severity.pairs() == search.fields.pairs() {
        true => counts,
        false => Search::of(&mut db, of_any_severity).await?.count(&mut db).await?,
    };
    let mask = Mask::load(&mut db).await?;
    let (mut unreadable, mut dead_destinations, destinations) = (Vec::new(), Vec::new(), app.destination_names());
    // One that has been refused for long no longer fails a scan, and hides drift all the same.
    for (id, health) in source::failing(&mut db).await? {
        if id.r#type.is_needed() && untried_read(&id, &health).is_none() {
            unreadable.push(mask.text(&source_name(&id)));
        } else if id.r#type == SourceType::Destination && destinations.contains(&id.name) {
            dead_destinations.push(id.name);
        }
    }
    unreadable.extend(app.store.trouble().map(|trouble| format!("the database: {}", trouble.message)));
    let totals =
        [Severity::High, Severity::Medium, Severity::Low].map(|own| (own, totals.get(&own).copied().unwrap_or(0)));
    render(&List {
        fields,
        report: mask.hide(report)?,
        matches,
        is_widened,
        is_later_page: after.is_some(),
        totals: totals.into(),
        ended_matches,
        unreadable,
        dead_destinations,
    })
}

fn source_name(id: &SourceId) -> String {
    match id.r#type {
        SourceType::Scope => super::short(&Scope::from_canonical(&id.name)),
        other => format!("{other} {}", id.name),
    }
}
