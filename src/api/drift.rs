use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;

use super::params::Params;
use super::{App, Problem};
use crate::clock;
use crate::model::{FindingId, Matcher, Status};
use crate::query::{self, Detail, Report};

pub async fn list(State(app): App, mut params: Params) -> Result<Json<Report>, Problem> {
    let status = params.take("status")?.unwrap_or(Status::Open);
    let (after, limit) = (params.take("after")?.unwrap_or_default(), params.limit()?);
    let filter = params.matcher(Matcher::KEYS)?;
    Ok(Json(query::drift(&mut *app.store.read().await?, status, &filter, after, limit, clock::now()).await?))
}

pub async fn one(State(app): App, id: Result<Path<FindingId>, PathRejection>) -> Result<Json<Detail>, Problem> {
    let Path(id) = id.map_err(Problem::bad_request)?;
    let detail = query::detail(&mut *app.store.read().await?, &id, app.config.detect.window).await?;
    detail.map(Json).ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("no finding has the id `{id}`")))
}
