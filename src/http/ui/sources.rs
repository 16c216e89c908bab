//! The page of sources and destinations.

use askama::Template;
use axum::extract::State;

use super::{Page, render};
use crate::http::App;
use crate::model::SourceType;
use crate::query::{self, Sources};

/// Failing ones come first, so none of those is cut while healthy ones show.
const MOST: usize = 300;

#[derive(Template)]
#[template(path = "sources.html")]
struct SourcesPage {
    all: Sources,
    has_destination: bool,
}

pub async fn page(State(app): App) -> Page {
    let destinations = app.destination_names();
    let all = query::sources(&mut *app.store.answer().await?, &destinations).await?;
    render(&SourcesPage { all, has_destination: !destinations.is_empty() })
}
