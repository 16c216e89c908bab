//! The routes under `/drift`.

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::ToSchema;

use super::openapi::DriftParams;
use crate::clock;
use crate::cloud::CLOUDS;
use crate::http::{App, CSV, Id, Params, Problem, User};
use crate::model::{Candidate, Finding, FindingId, Mute, Status, Time};
use crate::pipeline::{Pipeline, Refusal};
use crate::query::{self, Detail, Mask, Report, Selection, Shelf};
use crate::report::findings_csv;

const LONGEST_MUTE: std::time::Duration = std::time::Duration::from_hours(366 * 24);

/// Findings, worst first
#[utoipa::path(
    get,
    path = "/drift",
    params(DriftParams),
    responses((status = 200, description = "A page", body = Report))
)]
pub async fn list(State(app): App, mut params: Params) -> Result<Response, Problem> {
    let (status, is_csv) = (params.take("status")?.unwrap_or(Status::Open), params.wants_csv()?);
    let (after, limit) =
        (params.take("after")?, if is_csv && !params.has("limit") { usize::MAX } else { params.limit()? });
    let mut db = app.store.answer().await?;
    let filter = query::resolved(&mut db, params.filter()?, query::Period::at(crate::clock::now())).await?;
    let takes = &|finding: &Finding| filter.matches(&Candidate::of(finding, CLOUDS));
    let selection = Selection { shelf: Shelf::BySeverity(status), takes };
    let mut report = query::drift(&mut db, &selection, after, limit, clock::now()).await?;
    report.errors.extend(app.store.trouble());
    let report = Mask::load(&mut db).await?.hide(report)?;
    Ok(if is_csv { ([(CONTENT_TYPE, CSV)], findings_csv(&report)).into_response() } else { super::shown(&report) })
}

/// A finding, with its changes and applies
#[utoipa::path(
    get,
    path = "/drift/{id}",
    params(("id" = String, Path)),
    responses((status = 200, description = "The finding", body = Detail))
)]
pub async fn one(State(app): App, Id(id): Id) -> Result<Response, Problem> {
    Ok(super::shown(&detail(&app, id).await?))
}

pub async fn detail(app: &Pipeline, id: FindingId) -> Result<Detail, Problem> {
    let mut db = app.store.answer().await?;
    let detail = query::detail(&mut db, &id).await?.ok_or(Refusal::Unknown(id))?;
    Ok(Mask::load(&mut db).await?.hide(detail)?)
}

/// Give either `until` or `for`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MuteRequest {
    reason: String,
    until: Option<Time>,
    /// A duration, such as `7d`.
    r#for: Option<String>,
    /// Who mutes it, unless `user_header` tells.
    by: Option<String>,
}

impl MuteRequest {
    pub fn into_mute(self, user: User) -> Result<Mute, Problem> {
        let (now, reason) = (clock::now(), self.reason.trim().to_owned());
        let until = match (self.until, self.r#for) {
            (Some(until), None) => until,
            (None, Some(text)) => {
                now + humantime::parse_duration(&text)
                    .or(Err(Problem::bad_request("`for`: expected a duration such as 7d")))?
            }
            _ => return Err(Problem::bad_request("a mute needs an end: give either `until` or `for`")),
        };
        if reason.is_empty() || reason.len() > 1000 || reason.contains(char::is_control) {
            return Err(Problem::bad_request("`reason`: expected one line of up to 1,000 characters"));
        } else if until <= now || until > now + LONGEST_MUTE {
            return Err(Problem::bad_request("a mute's end (`until` or `for`) must be within the next year"));
        }
        Ok(Mute { reason, until, by: user.or(self.by.as_deref()) })
    }
}

/// Silence a finding's alerts
#[utoipa::path(
    put,
    path = "/drift/{id}/mute",
    params(("id" = String, Path)),
    request_body = MuteRequest,
    responses((status = 200, description = "Muted", body = Mute))
)]
pub async fn mute(
    State(app): App,
    Id(id): Id,
    user: User,
    request: Result<Json<MuteRequest>, JsonRejection>,
) -> Result<Json<Mute>, Problem> {
    let mute = request.map_err(|why| Problem::new(why.status(), why.body_text()))?.0.into_mute(user)?;
    app.mute(&id, Some(mute.clone())).await?;
    Ok(Json(mute))
}

/// Lift a mute
#[utoipa::path(
    delete,
    path = "/drift/{id}/mute",
    params(("id" = String, Path)),
    responses((status = 204, description = "Not muted"))
)]
pub async fn unmute(State(app): App, Id(id): Id) -> Result<StatusCode, Problem> {
    app.mute(&id, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Close a finding about the past; a new change reopens it
#[utoipa::path(
    post,
    path = "/drift/{id}/resolve",
    params(("id" = String, Path), ("by" = Option<String>, Query, description = "Who resolves it, unless `user_header` tells")),
    responses((status = 204, description = "Closed"))
)]
pub async fn resolve(State(app): App, Id(id): Id, user: User, mut params: Params) -> Result<StatusCode, Problem> {
    app.resolve(&id, user.or(params.take::<String>("by")?.as_deref()), None).await?;
    Ok(StatusCode::NO_CONTENT)
}
