//! The REST API.

mod auth;
mod browser;
mod check;
pub mod drift;
mod history;
mod metrics;
mod openapi;
mod operations;
mod params;
mod problem;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use auth::Tokens;
pub use params::{Id, Params};
pub use problem::Problem;

use crate::watch::Watcher;

pub type App = axum::extract::State<Arc<Watcher>>;

pub fn router(watcher: Arc<Watcher>, tokens: Tokens) -> Router {
    let guard = browser::Guard::new(&watcher.config, &tokens);
    let (routes, document) = OpenApiRouter::with_openapi(openapi::start())
        .routes(routes!(check::check))
        .layer(DefaultBodyLimit::max(check::LARGEST_BODY))
        .routes(routes!(drift::list))
        .routes(routes!(drift::one))
        .routes(routes!(drift::mute, drift::unmute))
        .routes(routes!(drift::resolve))
        .routes(routes!(history::changes))
        .routes(routes!(history::grants))
        .routes(routes!(operations::sources))
        .routes(routes!(operations::scan))
        .routes(routes!(metrics::metrics))
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::readyz))
        .split_for_parts();
    let document = axum::Json(Arc::new(openapi::finish(document)));
    routes
        .route("/openapi.json", get(async move || document))
        .merge(crate::web::routes())
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see the Allow header"))
        .layer(from_fn_with_state(Arc::new(tokens), auth::check))
        .layer(from_fn_with_state(Arc::new(guard), browser::check))
        .with_state(watcher)
}
