//! `POST /check`.

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;

use crate::http::Params;
use crate::http::{App, Problem};
use crate::model::{Plan, StateName};
use crate::pipeline::UnknownState;
use crate::query::Report;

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
    // serde's message would quote the body, and someone may have sent the plan itself.
    let Json(plan) = plan.map_err(|why| {
        Problem::new(why.status(), "the body must be a plan's claims in JSON, as `flapwatch check --server` sends them")
    })?;
    app.plans.check(plan, &StateName::new(&name)).await.map(Json).map_err(|error| {
        match error.downcast::<UnknownState>() {
            Ok(unknown) => Problem::new(StatusCode::NOT_FOUND, unknown),
            Err(error) => Problem::unavailable(&error),
        }
    })
}
