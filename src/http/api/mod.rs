//! The REST API. Each route carries its own part of the OpenAPI document.

mod check;
pub mod drift;
mod history;
mod metrics;
mod openapi;
mod operations;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::pipeline::Pipeline;

pub fn routes() -> Router<Arc<Pipeline>> {
    let (routes, document) = OpenApiRouter::with_openapi(openapi::start())
        .routes(routes!(check::check))
        .routes(routes!(check::check_plans))
        .layer(DefaultBodyLimit::max(check::LARGEST_BODY))
        .routes(routes!(drift::list))
        .routes(routes!(drift::one))
        .routes(routes!(drift::mute, drift::unmute))
        .routes(routes!(drift::resolve))
        .routes(routes!(history::changes))
        .routes(routes!(history::grants))
        .routes(routes!(history::why))
        .routes(routes!(operations::sources))
        .routes(routes!(operations::scan))
        .routes(routes!(metrics::metrics))
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::readyz))
        .split_for_parts();
    let document = axum::Json(Arc::new(openapi::finish(document)));
    routes.route("/openapi.json", get(async move || document))
}

/// JSON in which the characters that hide or reorder text are escapes, as people read it in terminals too.
fn shown(answer: &impl serde::Serialize) -> axum::response::Response {
    let json = serde_json::to_string(answer).expect("an answer is plain data");
    axum::response::IntoResponse::into_response((
        [(axum::http::header::CONTENT_TYPE, "application/json")],
        crate::model::visible_json(&json),
    ))
}
