//! What the daemon answers over HTTP: the REST API in `api`, and the web page in `ui`.
//!
//! Every request passes the check of its origin and then that of its token. Every error is a `Problem`.

mod api;
mod auth;
mod browser;
mod extract;
mod problem;
mod ui;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};

pub use auth::Tokens;
use extract::{Id, Params, User};
use problem::Problem;

use crate::pipeline::Pipeline;

const CSV: &str = "text/csv; charset=utf-8";

type App = axum::extract::State<Arc<Pipeline>>;

pub fn router(pipeline: Arc<Pipeline>, tokens: Tokens) -> Router {
    let guard = browser::Guard::new(&pipeline.config, &tokens);
    api::routes()
        .merge(ui::routes())
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see the Allow header"))
        .layer(from_fn_with_state(Arc::new(tokens), auth::check))
        .layer(from_fn_with_state(Arc::new(guard), browser::check))
        .layer(from_fn(ui::problems_as_pages))
        .with_state(pipeline)
}
