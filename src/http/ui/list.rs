//! The page that lists findings.

use askama::Template;
use axum::extract::State;
use strum::VariantNames;

use super::form::Fields;
use super::widen::widened;
use super::{Page, render};
use crate::clock;
use crate::cloud::{CLOUDS, untried_read};
use crate::http::{App, Params, Problem};
use crate::model::{Candidate, Filter, Finding, Kind, Scope, Severity, SourceId, SourceType, Status, at_most};
use crate::query::{self, Mask, Report, Selection};
use crate::report::lines;
use crate::store::{Db, finding, source};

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
    /// Open findings of each severity, whatever the filters.
    totals: Vec<(&'static str, i64)>,
    unreadable: Vec<String>,
    dead_destinations: Vec<String>,
}

impl List {
    fn is_chosen(&self, key: &str, word: &str) -> bool {
        self.fields.value(key) == word
    }

    /// Each with its key, its label, what it means when left out, and its words.
    fn choices(&self) -> [(&'static str, &'static str, &'static str, &'static [&'static str]); 4] {
        [
            ("kind", "Kind", "any", Kind::VARIANTS),
            ("min_severity", "At least", "any", Severity::VARIANTS),
            ("status", "Status", "open", &Status::VARIANTS[1..]),
            ("muted", "Is muted", "either", &["true", "false"]),
        ]
    }

    fn with_severity(&self, severity: &str) -> String {
        self.fields.without("min_severity").with("severity", severity).query()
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
    let (mut report, mut matches) = find(&mut db, asked.clone(), after.as_deref()).await?;
    let mut is_widened = false;
    if matches == 0
        && let Some(wide) = widened(&mut db, &asked).await?
    {
        (report, matches) = find(&mut db, wide, after.as_deref()).await?;
        is_widened = matches > 0;
    }
    let mask = Mask::load(&mut db).await?;
    let counts = finding::count_open(&mut db).await?;
    let total =
        |severity: &&'static str| (*severity, counts.iter().filter(|row| row.1 == *severity).map(|row| row.2).sum());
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
    let totals = Severity::VARIANTS.iter().rev().map(total).collect();
    render(&List {
        fields,
        report: mask.hide(report)?,
        matches,
        is_widened,
        is_later_page: after.is_some(),
        totals,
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

/// A page, and how many match in all. `project` takes any name that the site prints for a scope.
async fn find(db: &mut Db, mut fields: Fields, after: Option<&str>) -> Result<(Report, usize), Problem> {
    let mut own = Params::of(
        ["status", "muted", "limit"].into_iter().filter_map(|key| Some((key.to_owned(), fields.take(key)?))),
    );
    let (status, muted) = (own.take("status")?.unwrap_or(Status::Open), own.take::<bool>("muted")?);
    let limit = own.limit()?;
    let is_all = fields.pairs().is_empty() && muted.is_none();
    fields.take("project").into_iter().for_each(|name| fields = fields.with("under", &name));
    let filter = query::resolved(
        db,
        Filter::parse(fields.pairs(), CLOUDS).map_err(Problem::bad_request)?,
        query::Period::at(crate::clock::now()),
    )
    .await?;
    let takes = &|finding: &Finding| {
        muted.is_none_or(|muted| muted == finding.mute.is_some()) && filter.matches(&Candidate::of(finding, CLOUDS))
    };
    let selection = Selection { status, is_by_end: status.has_ended(), takes };
    let cursor = after.map(str::parse).transpose().map_err(|why| Problem::bad_request(format!("`after`: {why}")))?;
    let report = query::drift(db, &selection, cursor, limit, clock::now()).await?;
    let matches = match report.next.as_deref().or(after) {
        None => report.findings.len(),
        Some(_) if is_all => finding::count(db, status).await? as usize,
        Some(_) => selection.count(db).await?,
    };
    Ok((report, matches))
}
