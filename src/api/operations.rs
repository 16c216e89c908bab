use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::{App, Problem};
use crate::query::{self, Sources};
use crate::store::setting::{self, Setting};

pub async fn sources(State(app): App) -> Result<Json<Sources>, Problem> {
    Ok(Json(query::sources(&mut *app.store.read().await?, &app.destination_names()).await?))
}

pub async fn scan(State(app): App) -> StatusCode {
    app.scan_soon();
    StatusCode::ACCEPTED
}

pub async fn healthz() -> &'static str {
    "ok\n"
}

/// A failing cloud does not make the daemon unready: that is when its answers are wanted.
pub async fn readyz(State(app): App) -> Result<&'static str, Problem> {
    setting::get(&mut *app.store.read().await?, Setting::Fingerprint).await?;
    Ok("ok\n")
}
