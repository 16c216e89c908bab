//! The page of sources and destinations.

use std::collections::BTreeSet;
use std::time::Duration;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;

use super::form::Fields;
use super::{Page, render};
use crate::clock;
use crate::cloud::short;
use crate::http::{App, Params, Problem};
use crate::model::{Scope, SourceType, roughly};
use crate::query::{self, Mask, Sources};
use crate::store::Db;
use crate::store::queue::{self, JobKind};

const ON_A_PAGE: usize = 100;
const MOST_WAITING: usize = 10;
/// A state is read every minute, and only a read that takes long is worth showing.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "sources.html")]
struct SourcesPage {
    fields: Fields,
    /// Its `sources` are those of this page.
    all: Sources,
    matches: usize,
    /// How many of those are on earlier pages.
    skipped: usize,
    has_destination: bool,
    /// "Read now" has just been pressed.
    was_asked: bool,
    /// The reads that have not ended, a sentence each.
    waiting: Vec<String>,
    more_waiting: usize,
}

pub async fn page(State(app): App, params: Params) -> Page {
    let (destinations, mut db) = (app.destination_names(), app.store.answer().await?);
    let (mask, mut fields) = (Mask::load(&mut db).await?, Fields::of(&params, &["search", "skip"]));
    let skipped = fields
        .take("skip")
        .map_or(Ok(0), |skip| skip.parse())
        .or(Err(Problem::bad_request("`skip`: expected a number")))?;
    // In this order, a state that answers in between is in both lists. In the other, it would be in neither.
    let mut unanswered = mask.hide(query::unanswered(&mut db).await?)?;
    let mut all = query::sources(&mut db, &destinations).await?;
    let answered = BTreeSet::from_iter(all.sources.iter().map(|shown| &shown.source));
    unanswered.retain(|shown| !answered.contains(&shown.source));
    let failing = all.sources.partition_point(|shown| shown.health.last_error.is_some());
    all.sources.splice(failing..failing, unanswered);
    let words = fields.value("search").to_lowercase();
    all.sources.retain(|shown| {
        let text =
            format!("{} {}", shown.source, shown.health.last_error.as_deref().unwrap_or_default()).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    });
    let matches = all.sources.len();
    all.sources = all.sources.into_iter().skip(skipped).take(ON_A_PAGE).collect();
    let (waiting, more_waiting) = waiting(&mut db, all.freshness.reads_queued as usize).await?;
    render(&SourcesPage {
        fields,
        all,
        matches,
        skipped,
        has_destination: !destinations.is_empty(),
        was_asked: params.has("asked"),
        waiting: waiting.iter().map(|sentence| mask.text(sentence)).collect(),
        more_waiting,
    })
}

impl SourcesPage {
    fn previous(&self) -> usize {
        self.skipped.saturating_sub(ON_A_PAGE)
    }

    fn next(&self) -> usize {
        self.skipped.saturating_add(ON_A_PAGE)
    }

    fn link(&self, skipped: usize) -> String {
        self.fields.with("skip", &skipped.to_string()).query()
    }
}

/// The first reads that have not ended, a sentence each, and how many more there are.
async fn waiting(db: &mut Db, policies_queued: usize) -> Result<(Vec<String>, usize), Problem> {
    let (now, mut states) = (clock::now(), queue::first(db, JobKind::State, MOST_WAITING as i64).await?);
    states.retain(|(_, asked_at, has_begun)| *has_begun && now.since(*asked_at) >= SLOW);
    let count = states.len() + policies_queued;
    let states = states.iter().map(|(state, asked_at, _)| {
        format!("state {state} has been waiting for an answer for {}", roughly(now.since(*asked_at)))
    });
    let scopes =
        queue::first(db, JobKind::Policy, MOST_WAITING as i64).await?.into_iter().map(|(name, _, has_begun)| {
            format!(
                "{} is waiting for {}",
                short(&Scope::from_canonical(&name)),
                if has_begun { "an answer" } else { "its turn" }
            )
        });
    let waiting: Vec<_> = states.chain(scopes).take(MOST_WAITING).collect();
    let more = count.saturating_sub(waiting.len());
    Ok((waiting, more))
}

pub async fn scan(State(app): App) -> Result<Redirect, Problem> {
    app.scan_soon().await?;
    Ok(Redirect::to("/ui/sources?asked"))
}
