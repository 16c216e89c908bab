//! The page of sources and destinations.

use std::time::Duration;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;

use super::{Page, render};
use crate::clock;
use crate::cloud::short;
use crate::http::{App, Params, Problem};
use crate::model::{Scope, SourceType, roughly};
use crate::query::{self, Mask, Sources};
use crate::store::queue::{self, JobKind};

/// Failing ones come first, so none of those is cut while healthy ones show.
const MOST: usize = 300;
const MOST_WAITING: usize = 10;
/// A state is read every minute, and only a read that takes long is worth showing.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "sources.html")]
struct SourcesPage {
    all: Sources,
    has_destination: bool,
    /// "Read now" has just been pressed.
    was_asked: bool,
    /// The reads that have not ended, a sentence each.
    waiting: Vec<String>,
    more_waiting: usize,
}

pub async fn page(State(app): App, params: Params) -> Page {
    let (destinations, mut db) = (app.destination_names(), app.store.answer().await?);
    let all = query::sources(&mut db, &destinations).await?;
    let (now, mut states) = (clock::now(), queue::first(&mut db, JobKind::State, MOST_WAITING as i64).await?);
    states.retain(|(_, asked_at, has_begun)| *has_begun && now.since(*asked_at) >= SLOW);
    let count = states.len() + all.freshness.reads_queued as usize;
    let states = states.iter().map(|(state, asked_at, _)| {
        format!("state {state} has been waiting for an answer for {}", roughly(now.since(*asked_at)))
    });
    let scopes =
        queue::first(&mut db, JobKind::Policy, MOST_WAITING as i64).await?.into_iter().map(|(name, _, has_begun)| {
            format!(
                "{} is waiting for {}",
                short(&Scope::from_canonical(&name)),
                if has_begun { "an answer" } else { "its turn" }
            )
        });
    let mask = Mask::load(&mut db).await?;
    let waiting: Vec<_> = states.chain(scopes).take(MOST_WAITING).map(|sentence| mask.text(&sentence)).collect();
    let more_waiting = count.saturating_sub(waiting.len());
    render(&SourcesPage {
        all,
        has_destination: !destinations.is_empty(),
        was_asked: params.has("asked"),
        waiting,
        more_waiting,
    })
}

pub async fn scan(State(app): App) -> Result<Redirect, Problem> {
    app.scan_soon().await?;
    Ok(Redirect::to("/ui/sources?asked"))
}
