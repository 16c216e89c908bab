//! The web page: rendered here, with nothing loaded from elsewhere. Templates escape every value.

mod access;
mod axis;
mod comparison;
mod finding;
mod form;
mod list;
mod list_search;
mod moments;
mod sources;
mod timeline;
mod trouble;
mod widen;

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, Redirect};
use axum::routing::{any, get, post};
pub use trouble::problems_as_pages;

use super::Problem;
use crate::cloud::{short, short_member};
use crate::detect::phrase;
use crate::model::{Finding, Grant, Status, Time, visible};
use crate::pipeline::Pipeline;

pub fn routes() -> Router<Arc<Pipeline>> {
    let file = |r#type: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, r#type)], text));
    Router::new()
        .route("/", get(to_the_list))
        .route("/ui", get(to_the_list))
        .route("/ui/", get(list::page))
        .route("/ui/findings/{id}", get(finding::page))
        .route("/ui/findings/{id}/mute", post(finding::mute))
        .route("/ui/findings/{id}/unmute", post(finding::unmute))
        .route("/ui/findings/{id}/resolve", post(finding::resolve))
        .route("/ui/history", get(access::page))
        .route("/ui/sources", get(sources::page))
        .route("/ui/sources/scan", post(sources::scan))
        .route("/ui/style.css", file("text/css", include_str!("style.css")))
        .route("/ui/page.js", file("text/javascript", include_str!("page.js")))
        .route("/ui/{*other}", any(async || Problem::new(StatusCode::NOT_FOUND, "there is no page at this address")))
}

async fn to_the_list(RawQuery(query): RawQuery) -> Redirect {
    Redirect::temporary(&query.map_or("/ui/".to_owned(), |query| format!("/ui/?{query}")))
}

type Page = Result<Html<String>, Problem>;

fn render(page: &impl Template) -> Page {
    page.render()
        .map(|html| Html(visible(&html)))
        .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

/// "2026-12-01 09:00:00"
fn when(time: &Time) -> String {
    time.utc().format("%Y-%m-%d %H:%M:%S").to_string()
}

/// The class of its tag. Only an open finding has the colour of its severity.
fn colour(finding: &Finding) -> String {
    if finding.status == Status::Open { finding.severity.to_string() } else { "ended".into() }
}

/// A summary speaks of the present, which no longer holds for a finding that has ended.
fn title(finding: &Finding) -> String {
    if !finding.status.has_ended() {
        return finding.headline().to_owned();
    } else if !finding.fight {
        return format!("It was: {}", finding.summary);
    }
    let members = finding.grants.iter().map(|shown| short_member(&shown.scope, &shown.grant.member, &shown.who));
    let roles = phrase::list(finding.grants.iter().map(|shown| role(&shown.grant, &shown.role_name)), "roles");
    format!("There was a fight over {roles} for {} on {}", phrase::list(members, "members"), short(&finding.scope))
}

/// A document goes by its role alone, as the page shows what it says.
fn role(grant: &Grant, name: &Option<String>) -> String {
    match grant.document() {
        Some(_) => name.clone().unwrap_or_else(|| grant.role.to_string()),
        None => grant.role_label(name.as_deref()),
    }
}

/// "now", or "when last read, at…" while its scope cannot be read.
fn as_of(finding: &Finding) -> String {
    let last_read = finding.grants.iter().find_map(|shown| shown.last_read);
    last_read.map_or("now".into(), |at| format!("when last read, at {} UTC", when(&at)))
}

/// Each once, however many grants it lacks.
fn locked_out(finding: &Finding) -> Vec<String> {
    let each = finding.locked_out().flat_map(|shown| {
        // It is not a role that its own trust policy locks out.
        let members = if shown.lets_in.is_empty() { std::slice::from_ref(&shown.grant.member) } else { &shown.lets_in };
        members.iter().map(move |member| (member, shown))
    });
    let members = each.collect::<BTreeMap<_, _>>();
    members.into_iter().map(|(member, shown)| short_member(&shown.scope, member, &shown.who)).collect()
}
