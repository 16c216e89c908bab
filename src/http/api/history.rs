//! `/grants`, `/changes` and `/why`.

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::openapi::SearchParams;
use crate::clock;
use crate::http::{App, CSV, Params, Problem};
use crate::query::{self, ChangeSearch, Changes, GrantSearch, Grants, Mask, Page, Question, Search, Why};
use crate::report::{ListFormat, Listing, Row};
use crate::store::Store;

const STREAMED_AT_ONCE: usize = 1000;

/// Grants added and removed, newest first
#[utoipa::path(get, path = "/changes", params(SearchParams), responses((status = 200, description = "A page", body = Changes)))]
pub async fn changes(State(app): App, params: Params) -> Result<Response, Problem> {
    answer::<ChangeSearch>(&app.store, params, true).await
}

/// Who held what, now, at a time or over a period; with no `limit`, all of it in one answer
#[utoipa::path(get, path = "/grants", params(SearchParams), responses((status = 200, description = "The grants", body = Grants)))]
pub async fn grants(State(app): App, params: Params) -> Result<Response, Problem> {
    answer::<GrantSearch>(&app.store, params, false).await
}

/// What a member holds, what it lost, and which resources fight over it
#[utoipa::path(
    get,
    path = "/why",
    params(("member" = String, Query, description = "A whole address or name, or a part of one"), ("scope" = Option<String>, Query, description = "A scope or a project; all that lies below it counts too")),
    responses((status = 200, description = "All that is known", body = Why))
)]
pub async fn why(State(app): App, mut params: Params) -> Result<Response, Problem> {
    let member = params.take("member")?.ok_or(Problem::bad_request("give a `member`"))?;
    let place = params.take::<String>("scope")?.map(|scope| ("under".to_owned(), scope));
    params.none_left()?;
    let pairs = Vec::from_iter([("member".to_owned(), member)].into_iter().chain(place));
    let question = Question::parse(&pairs, clock::now()).map_err(Problem::bad_request)?;
    let mut db = app.store.answer().await?;
    Ok(super::shown(&Mask::load(&mut db).await?.hide(query::why(&mut db, question).await?)?))
}

/// CSV has no place for a `next`, so it is all of the rows unless a `limit` cuts it short.
async fn answer<S>(store: &Store, mut params: Params, is_json_paged: bool) -> Result<Response, Problem>
where
    S: Search<Page: Page<Row: Row>>,
{
    let is_csv = params.wants_csv()?;
    let is_paged = params.has("limit") || (!is_csv && (is_json_paged || params.has("after")));
    let (after, limit) = (params.take::<String>("after")?, params.limit()?);
    let pairs =
        Vec::from_iter(params.pairs().iter().filter(|(key, value)| key != "member" || !value.is_empty()).cloned());
    let question = Question::parse(&pairs, clock::now()).map_err(Problem::bad_request)?;
    let mut db = store.answer().await?;
    let mut search = S::start(&mut db, question, after.as_deref()).await?;
    let mask = Mask::load(&mut db).await?;
    let first = mask.hide(search.next_page(&mut db, if is_paged { limit } else { STREAMED_AT_ONCE }).await?)?;
    if is_paged && !is_csv {
        return Ok(super::shown(&first));
    }
    let (format, r#type) = if is_csv { (ListFormat::Csv, CSV) } else { (ListFormat::Json, "application/json") };
    let rest = (!is_paged && first.next().is_some()).then_some((search, mask));
    Ok(([(CONTENT_TYPE, r#type)], streamed(first, rest, format, store.clone())).into_response())
}

/// The search, if it has more pages.
type Rest<S> = Option<(S, Mask)>;

/// No connection is held while the caller reads. A failure breaks the answer off, so that it cannot pass for whole.
fn streamed<S>(first: S::Page, rest: Rest<S>, format: ListFormat, store: Store) -> Body
where
    S: Search<Page: Page<Row: Row>>,
{
    let mut listing = Listing::new(format).standing_alone();
    let start = listing.add(&first);
    let rest = stream::try_unfold(Some((rest, listing, store)), |left| async move {
        let Some((search, mut listing, store)): Option<(Rest<S>, Listing<S::Page>, Store)> = left else {
            return Ok(None);
        };
        let Some((mut search, mask)) = search else { return Ok(Some((listing.end(), None))) };
        let page = mask.hide(search.next_page(&mut *store.answer().await?, STREAMED_AT_ONCE).await?)?;
        Ok(Some((listing.add(&page), Some((page.next().map(|_| (search, mask)), listing, store)))))
    });
    Body::from_stream(stream::iter([Ok::<_, sqlx::Error>(start)]).chain(rest))
}
