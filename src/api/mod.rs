//! The REST API.

mod auth;
mod check;
mod drift;
mod history;
mod operations;
mod params;
mod problem;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

pub use auth::Tokens;

use crate::watch::Watcher;
use problem::Problem;

type App = axum::extract::State<Arc<Watcher>>;

pub fn router(watcher: Arc<Watcher>, tokens: Tokens) -> Router {
    Router::new()
        .route("/", get(async || axum::response::Redirect::temporary("/drift")))
        .route("/drift", get(drift::list))
        .route("/drift/{id}", get(drift::one))
        .route("/changes", get(history::changes))
        .route("/grants", get(history::grants))
        .route("/sources", get(operations::sources))
        .route("/check", post(check::check).layer(axum::extract::DefaultBodyLimit::max(check::LARGEST_BODY)))
        .route("/scan", post(operations::scan))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; try /drift"))
        .layer(from_fn_with_state(Arc::new(tokens), auth::check))
        .route("/healthz", get(operations::healthz))
        .route("/readyz", get(operations::readyz))
        .method_not_allowed_fallback(async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see the Allow header"))
        .with_state(watcher)
}
