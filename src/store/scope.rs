//! The watched scopes. One is dirty while it waits to be judged.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::{FromRow, query, query_as, query_scalar};

use super::column::{Flag, Json, SEPARATOR, scopes_in};
use super::queue::Priority;
use super::rows::write_rows;
use super::{Db, Result};
use crate::cloud::cloud_of;
use crate::detect::{Live, Memory};
use crate::lifecycle::Arranged;
use crate::model::{Kind, NotChecked, Policy, Scope, Time};

/// Starts or goes on watching a scope, and has it judged again.
pub async fn watch(db: &mut Db, scope: &Scope, reader: Option<&Scope>) -> Result<()> {
    watch_all(db, &BTreeMap::from([(scope, reader.cloned())])).await
}

/// Each scope comes with its reader.
pub async fn watch_all(db: &mut Db, scopes: &BTreeMap<&Scope, Option<Scope>>) -> Result<()> {
    let sql = "INSERT INTO scope (name, reader, number) VALUES {rows}
               ON CONFLICT (name) DO UPDATE SET reader = EXCLUDED.reader, watched = 1, was_watched = 1, dirty = 1";
    write_rows(db, sql, 3, &Vec::from_iter(scopes), |row, (scope, reader)| {
        row.bind(**scope).bind(*reader).bind(cloud_of(scope).alias_in(scope))
    })
    .await
}

/// Has a scope judged. It gets no reader by this, and keeps any that it is watched with.
pub async fn watch_without_reading(db: &mut Db, scope: &Scope) -> Result<()> {
    if !mark_dirty_if_watched(db, scope).await? {
        watch(db, scope, None).await?;
    }
    Ok(())
}

pub async fn unwatch(db: &mut Db, scope: &Scope) -> Result<()> {
    query("UPDATE scope SET watched = 0 WHERE name = $1").bind(scope).execute(db).await.map(drop)
}

/// Its claims go to the new name. The old one is judged once more, so that what stays there ends.
pub async fn rename(db: &mut Db, old: &Scope, new: &Scope) -> Result<()> {
    super::claim_span::move_to(db, old, new).await?;
    watch(db, new, crate::cloud::reader_of(new).as_ref()).await?;
    unwatch(db, old).await?;
    mark_dirty(db, old).await
}

/// For a reader that is about to be forgotten.
pub async fn keep_last_read(db: &mut Db, reader: &Scope) -> Result<()> {
    let sql = "UPDATE scope SET last_read = COALESCE((SELECT last_success FROM source WHERE type = 'scope' AND name = $1), last_read)
               WHERE reader = $1";
    query(sql).bind(reader).execute(db).await.map(drop)
}

pub async fn listed(db: &mut Db) -> Result<Vec<Scope>> {
    query_scalar("SELECT name FROM scope WHERE listed = 1").fetch_all(db).await
}

pub async fn set_listed(db: &mut Db, scope: &Scope, listed: bool) -> Result<()> {
    // A subscription covers every scope under it.
    let sql = "UPDATE scope SET listed = CASE WHEN name = $1 THEN $2 ELSE listed END, watched = 1, dirty = 1
               WHERE reader = $1";
    query(sql).bind(scope).bind(Flag(listed)).execute(db).await.map(drop)
}

/// Watched scopes whose name still has an alias in it.
pub async fn with_alias(db: &mut Db) -> Result<Vec<Scope>> {
    query_scalar("SELECT name FROM scope WHERE number IS NOT NULL AND watched = 1").fetch_all(db).await
}

pub async fn is_watched(db: &mut Db, scope: &Scope) -> Result<bool> {
    Ok(query("SELECT name FROM scope WHERE name = $1 AND watched = 1").bind(scope).fetch_optional(db).await?.is_some())
}

pub async fn last_read_if_failing(db: &mut Db, scope: &Scope) -> Result<Option<Time>> {
    let sql = "SELECT last_success FROM scope JOIN source ON source.type = 'scope' AND source.name = reader
               WHERE scope.name = $1 AND last_error IS NOT NULL AND last_success IS NOT NULL";
    query_scalar(sql).bind(scope).fetch_optional(db).await
}

pub async fn is_read_through(db: &mut Db, reader: &Scope) -> Result<bool> {
    let sql = "SELECT name FROM scope WHERE reader = $1 AND (watched = 1 OR explains = 1) LIMIT 1";
    Ok(query(sql).bind(reader).fetch_optional(db).await?.is_some())
}

/// Every scope that is or was watched.
pub async fn all(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(name, $1) FROM scope";
    Ok(scopes_in(query_scalar(sql).bind(SEPARATOR.to_string()).fetch_one(db).await?))
}

pub async fn is_empty(db: &mut Db) -> Result<bool> {
    Ok(query("SELECT name FROM scope LIMIT 1").fetch_optional(db).await?.is_none())
}

pub async fn count_readable(db: &mut Db) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM scope WHERE watched = 1 AND reader IS NOT NULL").fetch_one(db).await
}

/// What the last read left of a scope.
pub struct LastRead {
    pub scope: Scope,
    pub content: Option<String>,
    pub gone: bool,
    pub watched: bool,
    pub explains: bool,
}

pub async fn covered_by(db: &mut Db, reader: &Scope) -> Result<Vec<LastRead>> {
    let sql = "SELECT name, content, gone, watched, explains FROM scope WHERE reader = $1";
    let rows: Vec<(_, _, Flag, Flag, Flag)> = query_as(sql).bind(reader).fetch_all(db).await?;
    Ok(rows
        .into_iter()
        .map(|(scope, content, Flag(gone), Flag(watched), Flag(explains))| LastRead {
            scope,
            content,
            gone,
            watched,
            explains,
        })
        .collect())
}

pub async fn set_policy(db: &mut Db, scope: &Scope, content: &str, new_baseline: Option<Time>) -> Result<()> {
    let sql = "UPDATE scope SET content = $2, gone = 0, baseline = COALESCE($3, baseline), dirty = 1 WHERE name = $1";
    query(sql).bind(scope).bind(content).bind(new_baseline).execute(db).await.map(drop)
}

pub async fn set_gone(db: &mut Db, reader: &Scope) -> Result<()> {
    query("UPDATE scope SET gone = 1, dirty = 1 WHERE reader = $1 AND gone = 0")
        .bind(reader)
        .execute(db)
        .await
        .map(drop)
}

pub async fn mark_dirty(db: &mut Db, scope: &Scope) -> Result<()> {
    query("UPDATE scope SET dirty = 1 WHERE name = $1").bind(scope).execute(db).await.map(drop)
}

/// Has a scope judged whose time has come.
pub async fn mark_due(db: &mut Db, scope: &Scope) -> Result<()> {
    query("UPDATE scope SET dirty = 1, due_at = NULL WHERE name = $1").bind(scope).execute(db).await.map(drop)
}

/// Says whether it is watched.
pub async fn mark_dirty_if_watched(db: &mut Db, scope: &Scope) -> Result<bool> {
    Ok(query("UPDATE scope SET dirty = 1 WHERE name = $1 AND watched = 1")
        .bind(scope)
        .execute(db)
        .await?
        .rows_affected()
        > 0)
}

pub async fn readers(db: &mut Db) -> Result<Vec<Scope>> {
    query_scalar("SELECT DISTINCT reader FROM scope WHERE watched = 1 AND reader IS NOT NULL").fetch_all(db).await
}

pub async fn readers_not_read_between(db: &mut Db, start: Time, end: Time) -> Result<Vec<Scope>> {
    let sql = "SELECT DISTINCT reader FROM scope s WHERE watched = 1 AND reader IS NOT NULL AND NOT EXISTS
               (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader AND last_success BETWEEN $1 AND $2)";
    query_scalar(sql).bind(start).bind(end).fetch_all(db).await
}

/// Those that have never been tried.
pub async fn unread_readers(db: &mut Db) -> Result<Vec<Scope>> {
    // With `reader IS NOT NULL`, SQLite goes through every scope by the index of readers.
    let sql = "SELECT reader FROM scope s WHERE content IS NULL AND watched = 1 AND reader || '' <> ''
               AND NOT EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader)";
    Ok(query_scalar(sql).fetch_all(db).await?.into_iter().collect::<BTreeSet<_>>().into_iter().collect())
}

pub async fn mark_dirty_by_reader(db: &mut Db, reader: &Scope) -> Result<()> {
    // Most are dirty already, and their rows need not be written again.
    let sql = "UPDATE scope SET dirty = 1 WHERE reader = $1 AND watched = 1 AND dirty = 0";
    query(sql).bind(reader).execute(db).await.map(drop)
}

pub async fn mark_dirty_with_open(db: &mut Db, kinds: &[Kind]) -> Result<()> {
    let sql = "UPDATE scope SET dirty = 1 WHERE dirty = 0 AND name IN
                   (SELECT subject FROM finding WHERE status = 'open' AND kind IN (SELECT column1 FROM (VALUES {rows}) AS given))";
    write_rows(db, sql, 1, kinds, |row, kind| row.bind(kind.to_string())).await
}

/// For what changes the words of findings, and what an ignore matches.
pub async fn mark_dirty_with_findings(db: &mut Db) -> Result<()> {
    let sql =
        "UPDATE scope SET dirty = 1 WHERE name IN (SELECT subject FROM finding WHERE status IN ('open', 'ignored'))";
    query(sql).execute(db).await.map(drop)
}

pub async fn set_memory(db: &mut Db, scope: &Scope, memory: &Memory) -> Result<()> {
    let sql = "UPDATE scope SET memory = $2, dirty = 1 WHERE name = $1";
    query(sql).bind(scope).bind(Json(memory)).execute(db).await.map(drop)
}

pub async fn set_only_held(db: &mut Db, scope: &Scope, is_only_held: bool) -> Result<()> {
    let sql = "UPDATE scope SET is_only_held = $2 WHERE name = $1";
    query(sql).bind(scope).bind(Flag(is_only_held)).execute(db).await.map(drop)
}

/// The readers of the watched scopes whose log has never been read.
pub async fn without_log(db: &mut Db) -> Result<Vec<Scope>> {
    let sql = "SELECT DISTINCT reader FROM scope WHERE watched = 1 AND reader IS NOT NULL AND log_since IS NULL";
    query_scalar(sql).fetch_all(db).await
}

pub async fn set_log_since(db: &mut Db, readers: &[&Scope], since: Time) -> Result<()> {
    let sql = "UPDATE scope SET log_since = given.column2 FROM (VALUES {rows}) AS given
               WHERE reader = given.column1";
    write_rows(db, sql, 2, readers, |row, reader| row.bind(*reader).bind(since)).await
}

pub async fn mark_all_dirty(db: &mut Db) -> Result<()> {
    query("UPDATE scope SET dirty = 1 WHERE watched = 1").execute(db).await.map(drop)
}

/// Scopes whose time to be judged again has come, each with its reader.
pub async fn due(db: &mut Db, now: Time) -> Result<Vec<(Scope, Option<Scope>)>> {
    query_as("SELECT name, reader FROM scope WHERE due_at <= $1").bind(now).fetch_all(db).await
}

pub async fn wait_for_states(db: &mut Db, scope: &Scope, until: Time) -> Result<()> {
    // A scope that keeps changing must not put its verdict off for ever.
    let sql = "UPDATE scope SET waits_until = $2 WHERE name = $1 AND dirty = 1 AND waits_until IS NULL";
    query(sql).bind(scope).bind(until).execute(db).await.map(drop)
}

/// Those that wait to be judged. With `now`, none that waits for the read of a state that is not failing.
pub async fn dirty(db: &mut Db, limit: i64, now: Option<Time>) -> Result<Vec<Scope>> {
    let sql = "SELECT name FROM scope s WHERE dirty = 1 AND (COALESCE(waits_until - $2, 0) NOT BETWEEN 1 AND 60000000
               OR NOT EXISTS (SELECT 1 FROM claim_span JOIN job ON kind = 'state' AND job.name = state
                              WHERE scope = s.name AND until IS NULL AND rank < 0 AND lane NOT LIKE '% failing')) LIMIT $1";
    query_scalar(sql).bind(limit).bind(now).fetch_all(db).await
}

pub async fn count_dirty(db: &mut Db) -> Result<i64> {
    query_scalar("SELECT COUNT(*) FROM scope WHERE dirty = 1").fetch_one(db).await
}

pub struct ScopeRow {
    pub reader: Option<Scope>,
    pub listed: bool,
    pub watched: bool,
    /// It is read to explain access elsewhere, whether or not it is watched too.
    pub explains: bool,
    pub is_only_held: bool,
    pub failing: bool,
    /// Why, while it is failing.
    pub last_error: Option<String>,
    /// Its reader has been read.
    pub is_covered: bool,
    /// It has a second read, a log entry or a change. Most scopes have none, and this saves asking for them.
    pub has_history: bool,
    /// Open or ignored ones.
    pub has_findings: bool,
    /// Its audit log has been read from this time on.
    pub log_since: Option<Time>,
    /// The last read before it stopped being read.
    pub last_read: Option<Time>,
    pub arranged: Arranged,
    pub live: Option<Live>,
    pub memory: Memory,
}

#[derive(FromRow)]
struct Row {
    reader: Option<Scope>,
    listed: Flag,
    watched: Flag,
    explains: Flag,
    gone: Flag,
    is_only_held: Flag,
    has_history: Option<i32>,
    has_findings: Option<i32>,
    log_since: Option<Time>,
    last_read: Option<Time>,
    baseline: Option<Time>,
    due_at: Option<Time>,
    memory: Json<Memory>,
    body: Option<Json<Policy>>,
    last_success: Option<Time>,
    last_error: Option<String>,
    priority: Option<Priority>,
}

pub async fn get(db: &mut Db, scope: &Scope) -> Result<Option<ScopeRow>> {
    let sql = "SELECT s.reader, COALESCE(NULLIF(s.listed, 0), r.listed, 0) AS listed, s.gone, s.baseline, s.due_at,
                      s.is_only_held, (SELECT MIN(log_since) FROM scope WHERE name IN (s.name, s.reader)) AS log_since,
                      s.watched, s.explains, s.last_read, s.memory, content.body, source.last_success, source.last_error, job.rank AS priority,
                      (SELECT 1 FROM snapshot WHERE scope = $1 AND (seq > 1 OR delta IS NOT NULL)
                       UNION ALL SELECT 1 FROM log_entry WHERE scope = $1
                       UNION ALL SELECT 1 FROM change WHERE scope = $1 LIMIT 1) AS has_history,
                      (SELECT 1 FROM finding WHERE subject = $1 AND status IN ('open', 'ignored') LIMIT 1) AS has_findings
               FROM scope s
               LEFT JOIN scope r ON r.name = s.reader
               LEFT JOIN content ON content.hash = s.content
               LEFT JOIN source ON source.type = 'scope' AND source.name = s.reader
               LEFT JOIN job ON job.kind = 'scope' AND job.name = s.reader
               WHERE s.name = $1";
    let row: Option<Row> = query_as(sql).bind(scope).fetch_optional(db).await?;
    Ok(row.map(|row| {
        let live = row.last_success.filter(|_| row.body.is_some() || row.gone.0).map(|read_at| Live {
            policy: row.body.map(|body| body.0).unwrap_or_default(),
            baseline: row.baseline.unwrap_or(read_at),
            read_at,
            current: row.last_error.is_none() && !matches!(row.priority, Some(Priority::Changed(_))),
            gone: row.gone.0,
        });
        ScopeRow {
            reader: row.reader,
            listed: row.listed.0,
            watched: row.watched.0,
            explains: row.explains.0,
            is_only_held: row.is_only_held.0,
            log_since: row.log_since,
            last_read: row.last_read,
            is_covered: row.last_success.is_some(),
            has_history: row.has_history.is_some(),
            has_findings: row.has_findings.is_some(),
            failing: row.last_error.is_some(),
            last_error: row.last_error,
            arranged: Arranged {
                due_at: row.due_at,
                is_queued: row.priority.is_some_and(|priority| !priority.is_routine()),
            },
            live,
            memory: row.memory.0,
        }
    }))
}

pub async fn judged(
    db: &mut Db,
    scope: &Scope,
    memory: &Memory,
    notes: &[NotChecked],
    due_at: Option<Time>,
) -> Result<()> {
    let sql = "UPDATE scope SET dirty = 0, waits_until = NULL, memory = $2, due_at = $3, notes = $4 WHERE name = $1";
    let notes = (!notes.is_empty()).then_some(Json(notes));
    query(sql).bind(scope).bind(Json(memory)).bind(due_at).bind(notes).execute(db).await.map(drop)
}

pub async fn put_off(db: &mut Db, scope: &Scope, until: Time) -> Result<()> {
    let sql = "UPDATE scope SET dirty = 0, waits_until = NULL, due_at = $2 WHERE name = $1";
    query(sql).bind(scope).bind(until).execute(db).await.map(drop)
}

/// What the last verdicts could not judge.
pub async fn notes(db: &mut Db) -> Result<Vec<NotChecked>> {
    let sql = "SELECT notes FROM scope WHERE watched = 1 AND notes IS NOT NULL";
    let notes: Vec<Json<Vec<NotChecked>>> = query_scalar(sql).fetch_all(db).await?;
    Ok(notes.into_iter().flat_map(|notes| notes.0).collect())
}
