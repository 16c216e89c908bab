//! What each state has claimed on each scope, and from when to when.

use std::future::ready;

use futures_util::TryStreamExt;
use sqlx::{FromRow, query, query_as, query_scalar};

use super::column::{Json, Serial};
use super::content::{self, Content};
use super::rows::write_rows;
use super::{Db, Result};
use crate::history::Undo;
use crate::model::{Apply, Claim, Grant, Scope, StateName, Time};

/// The span that now stands for one spelling of a scope.
#[derive(FromRow)]
pub struct Span {
    pub spelled: Scope,
    pub scope: Scope,
    pub seq: i64,
    pub content: Option<String>,
}

pub async fn current(db: &mut Db, state: &StateName) -> Result<Vec<Span>> {
    let sql = "SELECT spelled, scope, seq, content FROM claim_span WHERE state = $1 AND until IS NULL";
    query_as(sql).bind(state).fetch_all(db).await
}

/// Ends each span, and starts the next with these claims or with none. A span with `seq` 0 stands for no earlier one.
pub async fn follow(db: &mut Db, state: &StateName, spans: &[(Span, Option<Content>)], apply: Apply) -> Result<()> {
    content::put_all(db, &Vec::from_iter(spans.iter().flat_map(|(_, next)| next))).await?;
    for (span, next) in spans.iter().filter(|(span, _)| span.seq > 0) {
        end(db, state, span, next.as_ref(), apply.at).await?;
    }
    let sql = "INSERT INTO claim_span (state, spelled, seq, scope, content, serial, after_at, since) VALUES {rows}";
    write_rows(db, sql, 8, spans, |row, (span, next)| {
        let row = row.bind(state).bind(&span.spelled).bind(span.seq + 1).bind(&span.scope);
        row.bind(next.as_ref().map(|next| &next.hash)).bind(Serial(apply.serial)).bind(apply.after).bind(apply.at)
    })
    .await?;
    for hash in spans.iter().flat_map(|(span, _)| &span.content) {
        content::forget_if_unused(db, hash).await?;
    }
    Ok(())
}

async fn end(db: &mut Db, state: &StateName, span: &Span, next: Option<&Content>, at: Time) -> Result<()> {
    let undo = match span.content.as_ref().filter(|_| !span.scope.is_code()) {
        Some(hash) => {
            let later: Vec<Claim> = next.map(Content::value).transpose()?.unwrap_or_default();
            Some(Json(Undo::between(content::get(db, hash).await?, later)))
        }
        None => None,
    };
    let sql =
        "UPDATE claim_span SET until = $4, undo = $5, content = NULL WHERE state = $1 AND spelled = $2 AND seq = $3";
    query(sql).bind(state).bind(&span.spelled).bind(span.seq).bind(at).bind(undo).execute(db).await.map(drop)
}

/// For the spans that began at that time.
pub async fn set_after(db: &mut Db, state: &StateName, since: Time, after: Option<Time>) -> Result<()> {
    let sql = "UPDATE claim_span SET after_at = $3 WHERE state = $1 AND since = $2";
    query(sql).bind(state).bind(since).bind(after).execute(db).await.map(drop)
}

pub async fn move_to(db: &mut Db, old: &Scope, new: &Scope) -> Result<()> {
    query("UPDATE claim_span SET scope = $2 WHERE scope = $1").bind(old).bind(new).execute(db).await.map(drop)
}

/// Moves only what one state has claimed under one spelling.
pub async fn move_spelling_to(db: &mut Db, state: &StateName, spelled: &Scope, new: &Scope) -> Result<()> {
    let sql = "UPDATE claim_span SET scope = $3 WHERE state = $1 AND spelled = $2";
    query(sql).bind(state).bind(spelled).bind(new).execute(db).await.map(drop)
}

/// Every scope on which some state claims something now.
pub async fn claimed_scopes(db: &mut Db) -> Result<Vec<Scope>> {
    query_scalar("SELECT DISTINCT scope FROM claim_span WHERE until IS NULL AND content IS NOT NULL")
        .fetch_all(db)
        .await
}

/// Every scope on which a claim declares such a grant now.
pub async fn scopes_declaring(db: &mut Db, is_it: impl Fn(&Grant) -> bool) -> Result<Vec<Scope>> {
    let sql =
        "SELECT scope, body FROM claim_span JOIN content ON hash = content WHERE until IS NULL AND scope NOT LIKE $1";
    let rows = query_as::<_, (Scope, Json<Vec<Claim>>)>(sql).bind(Scope::code_of(&StateName::new("%"))).fetch(db);
    let names_one = |claim: &Claim| claim.declares.iter().any(&is_it);
    rows.try_filter_map(|(scope, claims)| ready(Ok(claims.0.iter().any(names_one).then_some(scope))))
        .try_collect()
        .await
}

/// What all the states claim on a scope now.
pub async fn claims_on(db: &mut Db, scope: &Scope) -> Result<Vec<Claim>> {
    let sql =
        "SELECT body FROM claim_span JOIN content ON hash = content WHERE scope = $1 AND until IS NULL ORDER BY state";
    let each: Vec<Json<Vec<Claim>>> = query_scalar(sql).bind(scope).fetch_all(db).await?;
    Ok(each.into_iter().flat_map(|claims| claims.0).collect())
}

pub async fn states_on(db: &mut Db, scope: &Scope) -> Result<Vec<StateName>> {
    let sql = "SELECT DISTINCT state FROM claim_span WHERE scope = $1 AND until IS NULL AND content IS NOT NULL";
    query_scalar(sql).bind(scope).fetch_all(db).await
}
