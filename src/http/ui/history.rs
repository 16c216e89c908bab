//! The page of grants and changes.

use askama::Template;
use axum::extract::State;

use super::{Page, render};
use crate::clock;
use crate::http::{App, Params, Problem, ScopeName};
use crate::model::{Action, Matcher};
use crate::query::{self, Changes, GrantSearch, HeldGrant};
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
    let exact = params.clone().take("scope")?.map(|ScopeName(scope)| scope);
    let after = params.take("after")?.unwrap_or_default();
    let (filter, mut db) = (params.matcher(Matcher::CHANGE_KEYS)?, app.store.answer().await?);
    let (held, is_cut) = match (exact, member.as_deref()) {
        (None, None) => (None, false),
        (scope, member) => {
            let mut search = GrantSearch::new(&mut db, scope, member, clock::now()).await?;
            let page = search.next_page(&mut db, MOST).await?;
            (Some(by_holder(&page.grants)), page.next.is_some())
        }
    };
    let mut changes = query::changes(&mut db, &filter, after, 100).await?;
    changes.changes = by_holder(&changes.changes);
    render(&History { scope: scope.unwrap_or_default(), member: member.unwrap_or_default(), held, is_cut, changes })
}
