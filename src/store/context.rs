//! The scopes that are read only to explain access elsewhere, and which scopes need them.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::{query, query_as, query_scalar};

use super::column::{Flag, SEPARATOR, scopes_in};
use super::rows::write_rows;
use super::setting::{self, Setting};
use super::{Db, Result};
use crate::model::{Mention, Scope};

/// A mention that is no longer current stays, as a search may be about any time.
pub async fn set_mentions(db: &mut Db, scope: &Scope, current: &BTreeSet<(Scope, Mention)>) -> Result<()> {
    let sql = "SELECT other, what, is_current FROM mention WHERE scope = $1";
    let rows: Vec<(Scope, Mention, Flag)> = query_as(sql).bind(scope).fetch_all(&mut *db).await?;
    let stored: BTreeMap<_, _> = rows.into_iter().map(|(other, what, flag)| ((other, what), flag.0)).collect();
    let all = BTreeSet::from_iter(stored.keys().chain(current));
    let changed = Vec::from_iter(all.into_iter().filter(|own| stored.get(*own) != Some(&current.contains(*own))));
    if changed.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO mention (scope, other, what, is_current) VALUES {rows}
               ON CONFLICT (scope, other, what) DO UPDATE SET is_current = EXCLUDED.is_current";
    write_rows(db, sql, 4, &changed, |row, own| {
        row.bind(scope).bind(&own.0).bind(own.1).bind(Flag(current.contains(*own)))
    })
    .await?;
    note_a_change(db).await
}

/// Which scopes explain access is to be worked out again.
pub async fn note_a_change(db: &mut Db) -> Result<()> {
    setting::set(db, Setting::ContextChanged, "").await
}

pub async fn note_other_hits(db: &mut Db) -> Result<()> {
    setting::set(db, Setting::HitsChanged, "").await
}

/// What the reads of the watched scopes need.
pub async fn needed_by_the_watched(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT DISTINCT other FROM
                   (SELECT scope, other FROM mention WHERE is_current = 1
                    UNION ALL SELECT scope, parent FROM parent WHERE until IS NULL AND parent <> '') AS link
               JOIN scope ON name = link.scope WHERE reader IN (SELECT reader FROM scope WHERE watched = 1)";
    Ok(query_scalar(sql).fetch_all(db).await?.into_iter().collect())
}

/// Each scope that only explains, with one that it needs in turn.
pub async fn needed_in_turn(db: &mut Db) -> Result<Vec<(Scope, Scope)>> {
    let sql = "SELECT scope, other FROM
                   (SELECT scope, other FROM mention WHERE is_current = 1
                    UNION ALL SELECT scope, parent FROM parent WHERE until IS NULL AND parent <> '') AS link
               WHERE scope IN (SELECT name FROM scope WHERE explains = 1 AND watched = 0)";
    query_as(sql).fetch_all(db).await
}

/// The scopes whose grants have ever named this one.
pub async fn mentioning(db: &mut Db, other: &Scope, what: Mention) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(scope, $1) FROM mention WHERE other = $2 AND what = $3";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).bind(other).bind(what).fetch_one(db).await?))
}

/// Every scope that some grants have ever named so.
pub async fn mentioned(db: &mut Db, what: Mention) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(other, $1) FROM (SELECT DISTINCT other FROM mention WHERE what = $2) AS named";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).bind(what).fetch_one(db).await?))
}

pub async fn explaining(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(name, $1) FROM scope WHERE explains = 1";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).fetch_one(db).await?))
}

/// Those that have never been read for any other reason.
pub async fn never_watched(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(name, $1) FROM scope WHERE was_watched = 0";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).fetch_one(db).await?))
}

pub async fn never_read(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(name, $1) FROM scope WHERE content IS NULL";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).fetch_one(db).await?))
}

/// Those that explain and are not watched. With `is_untried`, only those of which no read has ended.
pub async fn unwatched(db: &mut Db, is_untried: bool) -> Result<Vec<Scope>> {
    let sql = "SELECT name FROM scope s WHERE explains = 1 AND watched = 0
               AND ($1 = 0 OR NOT EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.name))";
    query_scalar(sql).bind(Flag(is_untried)).fetch_all(db).await
}

/// Those that explain and whose last read failed, or that have had none; each with the failure.
pub async fn unknown(db: &mut Db) -> Result<Vec<(Scope, Option<String>)>> {
    let sql = "SELECT s.name, last_error FROM scope s LEFT JOIN source ON type = 'scope' AND source.name = reader
               WHERE explains = 1 AND (last_error IS NOT NULL OR last_success IS NULL) ORDER BY s.name";
    query_as(sql).fetch_all(db).await
}

/// Each is its own reader.
pub async fn start(db: &mut Db, scopes: &[&Scope]) -> Result<()> {
    let sql = "INSERT INTO scope (name, reader, explains, watched, was_watched, dirty)
               SELECT column1, column1, 1, 0, 0, 0 FROM (VALUES {rows}) AS given WHERE true
               ON CONFLICT (name) DO UPDATE SET explains = 1, reader = EXCLUDED.reader";
    write_rows(db, sql, 1, scopes, |row, scope| row.bind(*scope)).await
}

pub async fn stop(db: &mut Db, scope: &Scope) -> Result<()> {
    query("UPDATE scope SET explains = 0 WHERE name = $1").bind(scope).execute(db).await.map(drop)
}
