//! The routes for whoever runs the daemon.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::http::{App, Problem};
use crate::query::{self, Sources};
use crate::store::setting::{self, Setting};

/// The health of each source and destination
#[utoipa::path(get, path = "/sources", responses((status = 200, description = "All of them", body = Sources)))]
pub async fn sources(State(app): App) -> Result<Json<Sources>, Problem> {
    Ok(Json(query::sources(&mut *app.store.answer().await?, &app.destination_names()).await?))
}

/// Read everything now
#[utoipa::path(post, path = "/scan", responses((status = 202, description = "The workers are awake")))]
pub async fn scan(State(app): App) -> Result<StatusCode, Problem> {
    app.scan_soon().await?;
    Ok(StatusCode::ACCEPTED)
}

/// Whether the process works; if not, restart it
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does", body = String)))]
pub async fn healthz(State(app): App) -> Result<&'static str, Problem> {
    if app.store.is_stuck() { Err(Problem::unavailable(&"a write has hung")) } else { Ok("ok\n") }
}

/// A failing cloud does not make the daemon unready: that is when its answers are wanted.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "The database answers, and takes writes", body = String)))]
pub async fn readyz(State(app): App) -> Result<&'static str, Problem> {
    setting::get(&mut *app.store.probe().await?, Setting::Fingerprint).await?;
    app.store.trouble().map_or(Ok("ok\n"), |trouble| Err(Problem::unavailable(&trouble.message)))
}
