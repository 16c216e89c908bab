//! When each state was written, and by whom.

use sqlx::{FromRow, query, query_as, query_scalar};

use super::column::{Json, Serial};
use super::rows::write_rows;
use super::state::Said;
use super::{Db, Result};
use crate::history::{Applied, Witness};
use crate::model::{Apply, Author, StateName, Time};

#[derive(FromRow)]
struct Row {
    serial: Serial,
    after_at: Option<Time>,
    at: Time,
    written_at: Option<Time>,
    witness: Option<Witness>,
    author: Option<Json<Author>>,
    said: Option<Json<Author>>,
}

/// One that only a lock or a listing had shown gives way.
pub async fn add(db: &mut Db, state: &StateName, applies: &[Applied]) -> Result<()> {
    let sql = "INSERT INTO apply (state, at, after_at, serial, written_at, witness, author) VALUES {rows}
               ON CONFLICT (state, at) DO UPDATE SET serial = EXCLUDED.serial, after_at = EXCLUDED.after_at,
                   witness = EXCLUDED.witness, author = EXCLUDED.author WHERE apply.witness = 'lock'";
    write_rows(db, sql, 7, applies, |row, Applied { apply, written_at, witness, author }| {
        let row = row.bind(state).bind(apply.at).bind(apply.after).bind(Serial(apply.serial)).bind(*written_at);
        row.bind(witness.stored()).bind((!author.is_unknown()).then_some(Json(author)))
    })
    .await
}

/// Oldest first.
pub async fn since(db: &mut Db, state: &StateName, start: Time) -> Result<Vec<Applied>> {
    let sql = "SELECT serial, after_at, at, written_at, witness, author, said FROM apply
               WHERE state = $1 AND at >= $2 ORDER BY at";
    let applied = |row: Row| {
        let [said, told] = [row.said, row.author].map(|author| author.map(|author| author.0).unwrap_or_default());
        Applied {
            apply: Apply { serial: row.serial.0, after: row.after_at, at: row.at },
            written_at: row.written_at,
            witness: row.witness.unwrap_or_default(),
            author: said.or(told),
        }
    };
    Ok(query_as(sql).bind(state).bind(start).fetch_all(db).await?.into_iter().map(applied).collect())
}

/// The `at` of the newest write that a read showed.
pub async fn last_polled(db: &mut Db, state: &StateName) -> Result<Option<Time>> {
    query_scalar("SELECT MAX(at) FROM apply WHERE state = $1 AND witness IS NULL").bind(state).fetch_one(db).await
}

/// What a backend tells of the apply at that time.
pub async fn describe(db: &mut Db, state: &StateName, at: Time, written: Option<Time>, author: &Author) -> Result<()> {
    let sql = "UPDATE apply SET written_at = COALESCE($3, written_at), author = COALESCE($4, author)
               WHERE state = $1 AND at = $2";
    let author = (!author.is_unknown()).then_some(Json(author));
    query(sql).bind(state).bind(at).bind(written).bind(author).execute(db).await.map(drop)
}

/// Gives the apply at that time these bounds.
pub async fn retime(db: &mut Db, state: &StateName, at: Time, apply: Apply) -> Result<()> {
    let sql = "UPDATE apply SET at = $3, after_at = $4 WHERE state = $1 AND at = $2";
    query(sql).bind(state).bind(at).bind(apply.at).bind(apply.after).execute(db).await.map(drop)
}

/// Gives a pipeline's word to the newest apply that can have begun before it: one of its serial, or else one that was seen
/// since that time and that no pipeline has spoken for. Says whether there was such a one.
pub async fn set_said(db: &mut Db, state: &StateName, said: &Said, since: Time) -> Result<bool> {
    let sql = "UPDATE apply SET said = $2 WHERE state = $1
               AND at = (SELECT MAX(at) FROM apply WHERE state = $1 AND serial = COALESCE($3, serial)
                         AND COALESCE(after_at, 0) <= $5)
               AND ($3 IS NOT NULL OR (said IS NULL AND after_at < at AND at >= $4))";
    let query = query(sql).bind(state).bind(Json(&said.author)).bind(said.serial.map(Serial)).bind(since).bind(said.at);
    Ok(query.execute(db).await?.rows_affected() > 0)
}
