//! The routes for whoever runs the daemon.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::http::{App, Problem};
use crate::model::{Author, StateName};
use crate::query::{self, Sources};
use crate::store::setting::{self, Setting};

/// The health of each source and destination
#[utoipa::path(get, path = "/sources", responses((status = 200, description = "All of them", body = Sources)))]
pub async fn sources(State(app): App) -> Result<Json<Sources>, Problem> {
    Ok(Json(query::sources(&mut *app.store.answer().await?, &app.destination_names()).await?))
}

/// What a pipeline says of its apply, in the query, as JSON or as a form.
#[derive(Default, Deserialize, utoipa::IntoParams, utoipa::ToSchema)]
#[into_params(parameter_in = Query)]
pub struct ScanRequest {
    /// Only this state is read.
    state: Option<String>,
    by: Option<String>,
    commit: Option<String>,
    url: Option<String>,
    /// Of the write that is meant. Left out, it is the newest.
    serial: Option<u64>,
}

impl ScanRequest {
    /// A body that has none of these is some webhook's own, and is no fault.
    fn of(query: Option<&str>, body: &[u8]) -> Result<Self, Problem> {
        match (query.filter(|query| !query.is_empty()), serde_json::from_slice::<Value>(body)) {
            (Some(query), _) if body.is_empty() || query.contains("state=") => {
                serde_urlencoded::from_str(query).map_err(Problem::bad_request)
            }
            (_, Ok(json)) if json.get("state").is_none() && json.get("by").is_none() => Ok(Self::default()),
            (_, Ok(json)) => Self::deserialize(json).map_err(Problem::bad_request),
            (_, Err(why)) if body.starts_with(b"{") => {
                Err(Problem::bad_request(format!("the body is not JSON: {why}")))
            }
            (_, Err(_)) => serde_urlencoded::from_bytes(body).map_err(Problem::bad_request),
        }
    }
}

/// Read everything now, or one state
#[utoipa::path(post, path = "/scan", params(ScanRequest), request_body = Option<ScanRequest>,
    responses((status = 202, description = "The workers are awake")))]
pub async fn scan(State(app): App, RawQuery(query): RawQuery, body: Bytes) -> Result<StatusCode, Problem> {
    let ScanRequest { state, by, commit, url, serial } = ScanRequest::of(query.as_deref(), &body)?;
    let author = Author::new(by.as_deref(), commit.as_deref(), url.as_deref());
    match state {
        Some(state) => app.scan_state(&StateName::new(&state), author, serial).await?,
        None if author.is_unknown() => app.scan_soon().await?,
        None => return Err(Problem::bad_request("`by`, `commit` and `url` need the `state` that was applied")),
    }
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
