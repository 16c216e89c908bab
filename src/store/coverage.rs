//! The scopes of which less is known than a search may ask for.

use std::collections::BTreeSet;

use sqlx::{AssertSqlSafe, query, query_scalar};

use super::column::{SEPARATOR, scopes_in};
use super::{Db, Result};
use crate::model::{Scope, Time};

/// `test` is about a row `s` of the table of scopes, and `$1` in it is the time. Those that only explain access are left
/// out: an answer that uses one tells of it.
async fn scopes_where(db: &mut Db, test: &'static str, time: Option<Time>) -> Result<BTreeSet<Scope>> {
    let query = query_scalar(AssertSqlSafe(format!(
        "SELECT string_agg(name, '{SEPARATOR}') FROM scope s WHERE was_watched = 1 AND {test}"
    )));
    let scopes = scopes_in(time.into_iter().fold(query, |query, time| query.bind(time)).fetch_one(db).await?);
    // The name of a state's code is no scope of a cloud.
    Ok(scopes.into_iter().filter(|scope| !scope.is_code()).collect())
}

pub async fn never_read(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let test = "content IS NULL AND watched = 1 AND gone = 0 AND NOT EXISTS
                (SELECT 1 FROM source WHERE type = 'scope' AND name = s.reader AND last_success IS NOT NULL)";
    scopes_where(db, test, None).await
}

/// Those that have been read, and whose last read failed.
pub async fn unreadable(db: &mut Db) -> Result<BTreeSet<Scope>> {
    let test = "content IS NOT NULL AND watched = 1
                AND reader IN (SELECT name FROM source WHERE type = 'scope' AND last_error IS NOT NULL)";
    scopes_where(db, test, None).await
}

/// Those that were read again after a time unwatched, at this time or later.
pub async fn paused_since(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    let test = "name IN (SELECT scope FROM snapshot WHERE seq > 1 AND at >= $1 AND delta IS NULL)";
    scopes_where(db, test, Some(time)).await
}

pub async fn first_read_after(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    let test = "content IS NOT NULL AND NOT EXISTS (SELECT 1 FROM snapshot WHERE scope = s.name AND at <= $1)";
    scopes_where(db, test, Some(time)).await
}

/// Those that have been read, and whose log has not been read as far back as this time.
pub async fn unlogged_at(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    let test = "content IS NOT NULL
                AND NOT EXISTS (SELECT 1 FROM scope WHERE name IN (s.name, s.reader) AND log_since <= $1)";
    scopes_where(db, test, Some(time)).await
}

/// The same, but only for the time since each was first read.
pub async fn unlogged_while_watched(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    let test = "content IS NOT NULL AND NOT EXISTS
                (SELECT 1 FROM scope WHERE name IN (s.name, s.reader) AND (log_since <= $1 OR log_since <= s.baseline))";
    scopes_where(db, test, Some(time)).await
}

/// Those that can be read, and have not been since this time.
pub async fn last_read_before(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    let test = "content IS NOT NULL AND watched = 1
                AND reader IN (SELECT name FROM source WHERE type = 'scope' AND last_error IS NULL AND last_success < $1)";
    scopes_where(db, test, Some(time)).await
}

pub async fn is_any_read_before(db: &mut Db, time: Time) -> Result<bool> {
    Ok(query("SELECT at FROM snapshot WHERE at < $1 LIMIT 1").bind(time).fetch_optional(db).await?.is_some())
}

/// Those with a change between two reads that lie on either side of this time.
pub async fn changed_around(db: &mut Db, time: Time) -> Result<BTreeSet<Scope>> {
    scopes_where(db, "name IN (SELECT scope FROM snapshot WHERE after_at < $1 AND at > $1)", Some(time)).await
}
