//! Puts together what each state has claimed on a scope, from its spans.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sqlx::{FromRow, query_as};

use super::column::{Flag, Json};
use super::{Db, Result, content};
use crate::history::{Edition, StateHistory, Undo, Witness, shared_with};
use crate::model::{Apply, Claim, Scope, StateName, Time};

type Claims = Vec<Arc<Claim>>;

#[derive(FromRow)]
struct Row {
    state: StateName,
    spelled: Scope,
    seq: i64,
    serial: i64,
    after_at: Option<Time>,
    since: Time,
    until: Option<Time>,
    /// For the span that stands now: its claims; or, under the name of a state's code, its flaws.
    body: Option<String>,
    /// The first release kept each span's claims whole.
    content: Option<String>,
    undo: Option<Json<Undo>>,
    witness: Option<Witness>,
    first_read: Time,
    known_since: Option<Time>,
    awaits_its_past: Flag,
    watched: Flag,
    locked: Option<i64>,
    code: Option<String>,
    written_at: Option<Time>,
    last_success: Option<Time>,
    error: Option<String>,
}

/// What each state has claimed on a scope since `start`. Each comes with the hash of its code: the caller adds that
/// and the applies, where it needs them.
pub async fn on_scope(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<(StateHistory, Option<String>)>> {
    let sql = "SELECT c.state, c.spelled, c.seq, c.serial, c.after_at, c.since, c.until, content.body, c.content, c.undo,
                      c.witness, s.first_read, s.known_since, s.watched, s.locked, s.code,
                      (SELECT COUNT(*) FROM job WHERE kind = 'versions' AND name = c.state AND s.history IS NULL)
                          AS awaits_its_past,
                      (SELECT MAX(at) FROM apply WHERE state = c.state) AS written_at,
                      own.last_success, COALESCE(own.last_error, listing.last_error) AS error
               FROM (SELECT * FROM claim_span WHERE scope = $1 AND until IS NULL AND (content IS NOT NULL OR since >= $2)
                     UNION ALL SELECT * FROM claim_span WHERE scope = $1 AND until >= $2) c
               JOIN state s ON s.name = c.state
               LEFT JOIN content ON content.hash = c.content AND c.until IS NULL
               LEFT JOIN source own ON own.type = 'state' AND own.name = c.state
               LEFT JOIN source listing ON listing.type = 'listing' AND listing.name = s.origin";
    let mut by_state: BTreeMap<StateName, Vec<Row>> = BTreeMap::new();
    for row in query_as::<_, Row>(sql).bind(scope).bind(start).fetch_all(&mut *db).await? {
        by_state.entry(row.state.clone()).or_default().push(row);
    }
    let mut histories = Vec::new();
    for rows in by_state.into_values() {
        let (mut history, code) = (without_claims(&rows[0]), rows[0].code.clone());
        if scope.is_code() {
            for row in &rows {
                history.flaws.extend(parse(row.body.as_deref())?);
            }
        } else {
            history.editions = editions(with_claims(db, rows).await?);
        }
        histories.push((history, code));
    }
    Ok(histories)
}

fn parse<T: DeserializeOwned>(body: Option<&str>) -> Result<Vec<T>> {
    serde_json::from_str(body.unwrap_or("[]")).map_err(|error| sqlx::Error::Decode(error.into()))
}

fn without_claims(state: &Row) -> StateHistory {
    StateHistory {
        read_at: state.last_success.unwrap_or(state.first_read),
        written_at: state.written_at.unwrap_or(state.first_read),
        failing: state.watched.0 && (state.error.is_some() || state.locked > Some(0)),
        watched: state.watched.0,
        known_since: state.known_since.unwrap_or(state.first_read).min(state.first_read),
        awaits_its_past: state.awaits_its_past.0,
        ..StateHistory::new(state.state.clone(), state.first_read)
    }
}

/// Works back from the newest span of each spelling, and gives the oldest first.
async fn with_claims(db: &mut Db, mut rows: Vec<Row>) -> Result<Vec<(Row, Claims)>> {
    rows.sort_by(|a, b| (&b.spelled, b.seq).cmp(&(&a.spelled, a.seq)));
    let mut spans: Vec<(Row, Claims)> = Vec::new();
    for mut row in rows {
        let next = spans.last().filter(|(next, _)| next.spelled == row.spelled && next.seq == row.seq + 1);
        let next = next.map(|(_, claims)| claims.as_slice());
        let claims = match (row.undo.take(), next, &row.content) {
            (Some(Json(undo)), Some(next), _) => undo.apply(next),
            // The clock was set back, so that a later span seems too old to matter. Then so is this one.
            (Some(_), None, _) => continue,
            (None, _, Some(hash)) if row.until.is_some() => {
                shared_with(content::get(db, hash).await?, next.unwrap_or_default())
            }
            (None, ..) => shared_with(parse(row.body.take().as_deref())?, &[]),
        };
        spans.push((row, claims));
    }
    spans.reverse();
    Ok(spans)
}

fn editions(mut spans: Vec<(Row, Claims)>) -> Vec<Edition> {
    let one_spelling = spans.iter().all(|(row, _)| row.spelled == spans[0].0.spelled);
    // What stands now comes last, even if the clock was set back.
    spans.sort_by_key(|(row, _)| (one_spelling && row.until.is_none(), row.since));
    let (mut editions, mut spellings) = (Vec::<Edition>::new(), BTreeMap::new());
    for (row, mut claims) in spans {
        // A state may name one project both by id and by number.
        if !one_spelling {
            spellings.insert(row.spelled, claims);
            claims = spellings.values().flatten().cloned().collect();
            editions.pop_if(|edition| edition.apply.at == row.since);
        }
        let apply = Apply { serial: row.serial.cast_unsigned(), after: row.after_at, at: row.since };
        editions.push(Edition::new(apply, claims).shown_by(row.witness.unwrap_or_default()));
    }
    editions
}
