//! What each scope has lain in, where its name does not tell.

use std::collections::{BTreeSet, HashMap};

use sqlx::{FromRow, query, query_as};

use super::column::{Flag, SEPARATOR, scopes_in};
use super::{Db, Result, context};
use crate::model::{Scope, Time};

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Learned {
    /// By a call about this one scope.
    Asked,
    /// On the way, by a call about something else.
    Listed,
    /// From a state. It holds until a state says otherwise.
    Declared,
}

/// One unbroken time in which a scope lay in another.
#[derive(FromRow)]
pub struct Placement {
    pub scope: Scope,
    /// Empty if it lay in nothing.
    pub parent: Scope,
    /// The read before `since`. None if there was none.
    pub after_at: Option<Time>,
    pub since: Time,
    /// The last read that showed it.
    pub read_at: Time,
    pub until: Option<Time>,
    pub learned: Learned,
}

pub async fn set(db: &mut Db, scope: &Scope, parents: &[Scope], learned: Learned, at: Time) -> Result<()> {
    let mut current = of(db, scope).await?;
    current.retain(|own| own.until.is_none());
    let nothing = Scope::default();
    let parents = BTreeSet::from_iter(parents.iter().chain(parents.is_empty().then_some(&nothing)));
    let mut has_moved = false;
    for Placement { parent, read_at, .. } in &current {
        let (read_at, until) = if parents.contains(parent) { (at, None) } else { (*read_at, Some(at)) };
        has_moved |= until.is_some();
        let sql = "UPDATE parent SET read_at = $3, until = $4, learned = $5 WHERE scope = $1 AND parent = $2 AND until IS NULL";
        query(sql).bind(scope).bind(parent).bind(read_at).bind(until).bind(learned).execute(&mut *db).await?;
    }
    let after = current.iter().map(|own| own.read_at.min(at)).max();
    for parent in parents.into_iter().filter(|parent| current.iter().all(|own| own.parent != **parent)) {
        has_moved = true;
        let sql =
            "INSERT INTO parent (scope, parent, after_at, since, read_at, learned) VALUES ($1, $2, $3, $4, $4, $5)
                   ON CONFLICT DO NOTHING";
        query(sql).bind(scope).bind(parent).bind(after).bind(at).bind(learned).execute(&mut *db).await?;
    }
    if has_moved {
        context::note_a_change(db).await?;
        context::note_other_hits(db).await?;
    }
    Ok(())
}

pub async fn of(db: &mut Db, scope: &Scope) -> Result<Vec<Placement>> {
    query_as("SELECT * FROM parent WHERE scope = $1 ORDER BY since").bind(scope).fetch_all(db).await
}

pub async fn in_parent(db: &mut Db, parent: &Scope) -> Result<Vec<Placement>> {
    query_as("SELECT * FROM parent WHERE parent = $1 ORDER BY scope").bind(parent).fetch_all(db).await
}

pub async fn has_children(db: &mut Db, parent: &Scope) -> Result<bool> {
    Ok(query("SELECT scope FROM parent WHERE parent = $1 LIMIT 1").bind(parent).fetch_optional(db).await?.is_some())
}

pub async fn never_placed(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT string_agg(name, $1) FROM scope WHERE watched = 1 AND NOT EXISTS (SELECT 1 FROM parent WHERE scope = name)";
    Ok(scopes_in(sqlx::query_scalar(sql).bind(SEPARATOR.to_string()).fetch_one(db).await?))
}

/// The scopes that have left one of their parents.
pub async fn moved(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let sql = "SELECT DISTINCT scope FROM parent WHERE until IS NOT NULL AND parent <> ''";
    Ok(sqlx::query_scalar(sql).fetch_all(db).await?.into_iter().collect())
}

/// For each parent, the scopes that may have lain in it at some time from `start` to `end`.
pub async fn children(db: &mut Db, start: Time, end: Time) -> Result<HashMap<Scope, BTreeSet<Scope>>> {
    let sql = "SELECT parent, string_agg(scope, $3) FROM parent
               WHERE parent <> '' AND COALESCE(after_at, 0) < $2 AND (until IS NULL OR until > $1) GROUP BY parent";
    let rows: Vec<(Scope, _)> = query_as(sql).bind(start).bind(end).bind(SEPARATOR.to_string()).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(parent, inner)| (parent, scopes_in(inner))).collect())
}

/// The readers that may have to be asked about, each with whether it is read for a watched scope. Without `since`, only
/// those that never have been. With it, all but those that something else has placed since then.
pub async fn to_ask_about(db: &mut Db, since: Option<Time>) -> Result<Vec<(Scope, bool)>> {
    let sql = "SELECT reader, MAX(watched) FROM scope s WHERE (watched = 1 OR explains = 1) AND reader IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM parent WHERE scope = s.reader AND until IS NULL
                               AND ($1 = 1 OR learned = 'declared' OR (learned = 'listed' AND read_at >= $2)))
               AND ($1 = 0 OR NOT EXISTS (SELECT 1 FROM source WHERE type = 'ancestry' AND name = s.reader))
               AND EXISTS (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader AND last_success IS NOT NULL
                           UNION ALL SELECT 1 WHERE s.explains = 1)
               GROUP BY reader HAVING MAX(dirty) = 0 OR $1 = 0";
    let query = query_as(sql).bind(Flag(since.is_none())).bind(since.unwrap_or_default());
    let rows: Vec<(Scope, Flag)> = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|(reader, Flag(is_watched))| (reader, is_watched)).collect())
}
