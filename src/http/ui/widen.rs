//! A search that finds nothing is tried again with each name as a part of a name.

use super::form::Fields;
use crate::clock;
use crate::http::Problem;
use crate::query::{self, GrantSearch, Question, Search};
use crate::store::{Db, scope};

/// A whole name that is known stays as it is: to ask about `kim@` must not bring `joakim@`. None if all of them are.
pub async fn widened(db: &mut Db, fields: &Fields) -> Result<Option<Fields>, Problem> {
    let mut wide = None;
    for (key, name) in fields.pairs() {
        let pattern = format!("*{}*", name.trim_matches('*'));
        if pattern != *name && !is_known(db, key, name).await? {
            wide = Some(wide.as_ref().unwrap_or(fields).with(key, &pattern));
        }
    }
    Ok(wide)
}

/// At any time, and whatever else was asked. A key that holds no name counts as known.
async fn is_known(db: &mut Db, key: &str, name: &str) -> Result<bool, Problem> {
    let alone = |key: &str| {
        let pairs = [(key, name), ("until", "0s")].map(|(key, value)| (key.to_owned(), value.to_owned()));
        Question::parse(&pairs, clock::now()).map_err(Problem::bad_request)
    };
    match key {
        "project" | "under" => {
            let question = alone("under")?;
            let filter = query::resolved(db, question.filter, question.period).await?;
            Ok(scope::all(db).await?.iter().any(|scope| filter.takes_scope(scope, crate::cloud::CLOUDS)))
        }
        "member" | "role" => {
            let question = alone(key)?.following_all();
            let is_in_a_finding = !query::findings_of(db, &question, &[]).await?.0.is_empty();
            Ok(is_in_a_finding
                || !GrantSearch::start(db, question, None).await?.next_page(db, 1).await?.grants.is_empty())
        }
        _ => Ok(true),
    }
}
