//! `POST /check` and `POST /check/plans`.

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;

use crate::http::Params;
use crate::http::{App, Problem};
use crate::model::{Plan, StateName, StatePlan};
use crate::pipeline::{Pipeline, UnknownState};
use crate::query::{Mask, Report};

pub const LARGEST_BODY: usize = 64 << 20;

/// Check a plan's claims, as `flapwatch check --server` sends them
#[utoipa::path(
    post,
    path = "/check",
    params(("as" = String, Query)),
    request_body = Object,
    responses((status = 200, description = "What would be open", body = Report))
)]
pub async fn check(
    State(app): App,
    mut params: Params,
    plan: Result<Json<Plan>, JsonRejection>,
) -> Result<Json<Report>, Problem> {
    let name: String =
        params.take("as")?.ok_or(Problem::bad_request("`as` must name the state that the plan is for"))?;
    params.none_left()?;
    judge(&app, vec![StatePlan { state: StateName::new(&name), plan: body(plan)? }]).await
}

/// Check the claims of several plans together: a list of objects with `state` and `plan`
#[utoipa::path(
    post,
    path = "/check/plans",
    request_body = Vec<Object>,
    responses((status = 200, description = "What would be open", body = Report))
)]
pub async fn check_plans(
    State(app): App,
    params: Params,
    plans: Result<Json<Vec<StatePlan>>, JsonRejection>,
) -> Result<Json<Report>, Problem> {
    params.none_left()?;
    let plans = body(plans)?;
    if plans.is_empty() || StatePlan::repeated(&plans).is_some() {
        return Err(Problem::bad_request("the body must list at least one state, and one plan for each"));
    }
    judge(&app, plans).await
}

/// serde's message would quote the body, and someone may have sent the plan itself.
fn body<T>(parsed: Result<Json<T>, JsonRejection>) -> Result<T, Problem> {
    parsed.map(|Json(body)| body).map_err(|why| {
        Problem::new(why.status(), "the body must be a plan's claims in JSON, as `flapwatch check --server` of the daemon's version sends them")
    })
}

async fn judge(app: &Pipeline, plans: Vec<StatePlan>) -> Result<Json<Report>, Problem> {
    let report = app.check(plans).await.map_err(|error| match error.downcast::<UnknownState>() {
        Ok(unknown) => Problem::new(StatusCode::NOT_FOUND, unknown),
        Err(error) => Problem::unavailable(&error),
    })?;
    Ok(Json(Mask::load(&mut *app.store.answer().await?).await?.hide(report)?))
}
