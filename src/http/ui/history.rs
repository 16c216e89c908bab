//! The page of grants and changes.

use askama::Template;
use axum::extract::State;

use super::{Page, render};
use crate::clock;
use crate::http::{App, Params, Problem};
use crate::model::Action;
use crate::query::{ChangeSearch, Changes, Filter, GrantSearch, HeldGrant, Search};
use crate::report::{by_holder, lines};

const MOST: usize = 200;

#[derive(Template)]
#[template(path = "history.html")]
struct History {
    scope: String,
    member: String,
    held: Option<Vec<HeldGrant>>,
    /// More are held than are shown.
    is_cut: bool,
    changes: Changes,
}

pub async fn page(State(app): App, params: Result<Params, Problem>) -> Page {
    let mut params = params?.without_blanks();
    let value = |key: &str| params.pairs().iter().find(|(given, _)| given == key).map(|(_, value)| value.clone());
    let (scope, member) = (value("scope"), value("member"));
    let after: Option<String> = params.take("after")?;
    let filter = Filter::parse(params.pairs(), clock::now()).map_err(Problem::bad_request)?;
    let mut db = app.store.answer().await?;
    let (mut held, mut is_cut) = (None, false);
    if scope.is_some() || member.is_some() {
        let page = GrantSearch::start(&mut db, filter.clone(), None).await?.next_page(&mut db, MOST).await?;
        (held, is_cut) = (Some(by_holder(&page.grants)), page.next.is_some());
    }
    let mut changes = ChangeSearch::start(&mut db, filter, after.as_deref()).await?.next_page(&mut db, 100).await?;
    changes.changes = by_holder(&changes.changes);
    render(&History { scope: scope.unwrap_or_default(), member: member.unwrap_or_default(), held, is_cut, changes })
}
