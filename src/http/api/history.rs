//! `/changes` and `/grants`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::clock;
use crate::http::{App, Problem};
use crate::http::{Params, ScopeName};
use crate::model::{Matcher, Time};
use crate::query::{self, Changes, Grants};
use crate::store::scope;

/// Grants added and removed, newest first
#[utoipa::path(
    get,
    path = "/changes",
    params(super::openapi::ChangeParams),
    responses((status = 200, description = "A page", body = Changes))
)]
pub async fn changes(State(app): App, mut params: Params) -> Result<Json<Changes>, Problem> {
    let (after, limit) = (params.take("after")?.unwrap_or_default(), params.limit()?);
    let filter = params.matcher(Matcher::CHANGE_KEYS)?;
    Ok(Json(query::changes(&mut *app.store.answer().await?, &filter, after, limit).await?))
}

/// Who held what at a time; takes `scope`, `member` or both
#[utoipa::path(
    get,
    path = "/grants",
    params(("scope" = Option<String>, Query), ("member" = Option<String>, Query), ("at" = Option<Time>, Query)),
    responses((status = 200, description = "The grants", body = Grants))
)]
pub async fn grants(State(app): App, mut params: Params) -> Result<Json<Grants>, Problem> {
    let (scope, member) = (params.take("scope")?.map(|ScopeName(scope)| scope), params.take::<String>("member")?);
    let at = params.take::<Time>("at")?.map_or(clock::now(), |at| at.min(clock::now()));
    params.none_left()?;
    let mut db = app.store.answer().await?;
    match &scope {
        None if member.as_ref().is_none_or(String::is_empty) => {
            return Err(Problem::bad_request("give a `scope`, a `member`, or both"));
        }
        Some(scope) if scope::get(&mut db, scope).await?.is_none() => {
            return Err(Problem::new(
                StatusCode::NOT_FOUND,
                format!("the `scope` {scope} is not known; /sources lists them"),
            ));
        }
        _ => {}
    }
    Ok(Json(query::grants(&mut db, scope, member.as_deref(), at).await?))
}
