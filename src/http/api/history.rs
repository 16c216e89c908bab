//! `/changes` and `/grants`.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use crate::clock;
use crate::http::{App, Problem};
use crate::http::{Params, ScopeName};
use crate::model::{Matcher, NotChecked, Time};
use crate::query::{self, Changes, GrantCursor, GrantSearch, Grants, HeldGrant};
use crate::store::{Store, scope};

const STREAMED_AT_ONCE: usize = 1000;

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
    params(("scope" = Option<String>, Query), ("member" = Option<String>, Query), ("at" = Option<Time>, Query),
        ("limit" = Option<usize>, Query, description = "Left out, every grant comes in one answer"),
        ("after" = Option<String>, Query, description = "The last page's `next`")),
    responses((status = 200, description = "The grants", body = Grants))
)]
pub async fn grants(State(app): App, mut params: Params) -> Result<Response, Problem> {
    let (scope, member) = (params.take("scope")?.map(|ScopeName(scope)| scope), params.take::<String>("member")?);
    let at = params.take::<Time>("at")?.map_or(clock::now(), |at| at.min(clock::now()));
    let is_paged = params.pairs().iter().any(|(key, _)| key == "limit" || key == "after");
    let (after, limit) = (params.take::<GrantCursor>("after")?, params.limit()?);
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
    let mut search = GrantSearch::new(&mut db, scope, member.as_deref(), at).await?;
    after.inspect(|cursor| search.resume_at(cursor));
    let first = search.next_page(&mut db, if is_paged { limit } else { STREAMED_AT_ONCE }).await?;
    if is_paged || search.is_done() {
        return Ok(Json(first).into_response());
    }
    Ok(([(CONTENT_TYPE, "application/json")], streamed(first, search, app.store.clone())).into_response())
}

/// Every page as one `Grants`. No connection is held while the caller reads, and a failure cuts the JSON short.
fn streamed(first: Grants, search: GrantSearch, store: Store) -> Body {
    let start = format!(r#"{{"at":{},"grants":[{}"#, json(&first.at), items(&first.grants));
    let rest = stream::try_unfold(
        Some((search, store, first.not_checked)),
        |left: Option<(GrantSearch, Store, Vec<NotChecked>)>| async move {
            let Some((mut search, store, mut not_checked)) = left else { return Ok(None) };
            if search.is_done() {
                return Ok(Some((format!(r#"],"not_checked":{},"next":null}}"#, json(&not_checked)), None)));
            }
            let page = search.next_page(&mut *store.answer().await?, STREAMED_AT_ONCE).await?;
            not_checked.extend(page.not_checked);
            let comma = if page.grants.is_empty() { "" } else { "," };
            Ok(Some((format!("{comma}{}", items(&page.grants)), Some((search, store, not_checked)))))
        },
    );
    Body::from_stream(stream::iter([Ok::<_, sqlx::Error>(start)]).chain(rest))
}

fn items(grants: &[HeldGrant]) -> String {
    grants.iter().map(json).collect::<Vec<_>>().join(",")
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an answer is plain data")
}
