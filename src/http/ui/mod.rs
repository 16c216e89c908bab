//! The web page: rendered here, with nothing loaded from elsewhere. Templates escape every value.

mod finding;
mod history;
mod list;
mod sources;
mod timeline;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use super::Problem;
use crate::cloud::{short, short_member};
use crate::pipeline::Pipeline;

pub fn routes() -> Router<Arc<Pipeline>> {
    let file = |r#type: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, r#type)], text));
    Router::new()
        .route("/", get(async || Redirect::temporary("/ui/")))
        .route("/ui", get(async || Redirect::temporary("/ui/")))
        .route("/ui/", get(list::page))
        .route("/ui/findings/{id}", get(finding::page))
        .route("/ui/findings/{id}/mute", post(finding::mute))
        .route("/ui/findings/{id}/unmute", post(finding::unmute))
        .route("/ui/findings/{id}/resolve", post(finding::resolve))
        .route("/ui/history", get(history::page))
        .route("/ui/sources", get(sources::page))
        .route("/ui/style.css", file("text/css", include_str!("style.css")))
        .route("/ui/copy.js", file("text/javascript", include_str!("copy.js")))
}

/// A problem, for a person.
#[derive(Template)]
#[template(path = "trouble.html")]
pub struct Trouble(Problem);

type Page = Result<Html<String>, Trouble>;

fn render(page: &impl Template) -> Page {
    page.render().map(Html).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into())
}

impl<T: Into<Problem>> From<T> for Trouble {
    fn from(problem: T) -> Self {
        Self(problem.into())
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, Html(self.render().unwrap_or_default())).into_response()
    }
}

/// "2026-12-01 09:00:00"
fn when(time: &crate::model::Time) -> String {
    time.utc().format("%Y-%m-%d %H:%M:%S").to_string()
}
