//! What each state has claimed on each scope, and from when to when.

use std::collections::{BTreeMap, HashSet};
use std::future::ready;

use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use sqlx::{FromRow, query, query_as, query_scalar};

use super::column::{Flag, Json};
use super::{Db, Result};
use crate::history::{Edition, StateHistory};
use crate::model::{Apply, Claim, Member, Scope, StateName, Time};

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

/// Starts a span, and ends the one before it.
pub async fn start(db: &mut Db, state: &StateName, span: &Span, apply: Apply) -> Result<()> {
    if span.seq > 1 {
        let sql = "UPDATE claim_span SET until = $4 WHERE state = $1 AND spelled = $2 AND seq = $3";
        query(sql).bind(state).bind(&span.spelled).bind(span.seq - 1).bind(apply.at).execute(&mut *db).await?;
    }
    let sql = "INSERT INTO claim_span (state, spelled, seq, scope, content, serial, after_at, since)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let query = query(sql).bind(state).bind(&span.spelled).bind(span.seq).bind(&span.scope).bind(&span.content);
    query.bind(apply.serial.cast_signed()).bind(apply.after).bind(apply.at).execute(db).await.map(drop)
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

/// Every scope on which a claim declares a grant to one of these members now.
pub async fn scopes_naming(db: &mut Db, members: &HashSet<&Member>) -> Result<Vec<Scope>> {
    let sql =
        "SELECT scope, body FROM claim_span JOIN content ON hash = content WHERE until IS NULL AND scope NOT LIKE $1";
    let rows = query_as::<_, (Scope, Json<Vec<Claim>>)>(sql).bind(Scope::code_of(&StateName::new("%"))).fetch(db);
    let names_one = |claim: &Claim| claim.declares.iter().any(|grant| members.contains(&grant.member));
    rows.try_filter_map(|(scope, claims)| ready(Ok(claims.0.iter().any(names_one).then_some(scope))))
        .try_collect()
        .await
}

pub async fn states_on(db: &mut Db, scope: &Scope) -> Result<Vec<StateName>> {
    let sql = "SELECT DISTINCT state FROM claim_span WHERE scope = $1 AND until IS NULL AND content IS NOT NULL";
    query_scalar(sql).bind(scope).fetch_all(db).await
}

#[derive(FromRow)]
struct Row {
    state: StateName,
    spelled: Scope,
    serial: i64,
    after_at: Option<Time>,
    since: Time,
    until: Option<Time>,
    /// Claims; or, under the name of a state's code, its flaws.
    body: Option<String>,
    first_read: Time,
    watched: Flag,
    locked: Option<i64>,
    code: Option<String>,
    written_at: Option<Time>,
    last_success: Option<Time>,
    error: Option<String>,
}

/// What each state has claimed on a scope since `start`. Each comes with the hash of its code: the caller adds that
/// and the applies, where it needs them.
pub async fn histories(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<(StateHistory, Option<String>)>> {
    let sql = "SELECT c.state, c.spelled, c.serial, c.after_at, c.since, c.until, content.body, s.first_read,
               s.watched, s.locked, s.code, (SELECT MAX(at) FROM apply WHERE state = c.state) AS written_at,
                      own.last_success, COALESCE(own.last_error, listing.last_error) AS error
               FROM (SELECT * FROM claim_span WHERE scope = $1 AND until IS NULL
               AND (content IS NOT NULL OR since >= $2)
                     UNION ALL SELECT * FROM claim_span WHERE scope = $1 AND until >= $2) c
               JOIN state s ON s.name = c.state
               LEFT JOIN content ON content.hash = c.content
               LEFT JOIN source own ON own.type = 'state' AND own.name = c.state
               LEFT JOIN source listing ON listing.type = 'listing' AND listing.name = s.origin";
    let mut by_state: BTreeMap<StateName, Vec<Row>> = BTreeMap::new();
    for row in query_as::<_, Row>(sql).bind(scope).bind(start).fetch_all(db).await? {
        by_state.entry(row.state.clone()).or_default().push(row);
    }
    by_state.into_values().map(|rows| history(rows, scope.is_code())).collect()
}

fn parse<T: DeserializeOwned>(body: Option<&str>) -> Result<Vec<T>> {
    serde_json::from_str(body.unwrap_or("[]")).map_err(|error| sqlx::Error::Decode(error.into()))
}

fn history(mut rows: Vec<Row>, is_code: bool) -> Result<(StateHistory, Option<String>)> {
    let state = &rows[0];
    let mut history = StateHistory {
        read_at: state.last_success.unwrap_or(state.first_read),
        written_at: state.written_at.unwrap_or(state.first_read),
        failing: state.watched.0 && (state.error.is_some() || state.locked > Some(0)),
        watched: state.watched.0,
        ..StateHistory::new(state.state.clone(), state.first_read)
    };
    let code = state.code.clone();
    if is_code {
        for row in rows.iter().filter(|row| row.until.is_none()) {
            history.flaws.extend(parse(row.body.as_deref())?);
        }
        return Ok((history, code));
    }
    let one_spelling = rows.iter().all(|row| row.spelled == rows[0].spelled);
    // What stands now comes last, even if the clock was set back.
    rows.sort_by_key(|row| (one_spelling && row.until.is_none(), row.since));
    let mut spellings = BTreeMap::new();
    for row in rows {
        let mut claims = parse::<Claim>(row.body.as_deref())?;
        // A state may name one project both by id and by number.
        if !one_spelling {
            spellings.insert(row.spelled, claims);
            claims = spellings.values().flatten().cloned().collect();
            history.editions.pop_if(|edition| edition.apply.at == row.since);
        }
        let apply = Apply { serial: row.serial.cast_unsigned(), after: row.after_at, at: row.since };
        history.editions.push(Edition { apply, claims });
    }
    Ok((history, code))
}
