//! Retention, which cuts across the tables.

use sqlx::query;

use super::{Db, Result};
use crate::model::Time;

/// Removes history from before `cutoff`. What stood at that time stays, and so does the past of an open finding.
pub async fn before(db: &mut Db, cutoff: Time) -> Result<()> {
    macro_rules! unless_needed {
        ($sql:literal) => {
            concat!(
                $sql,
                " AND scope NOT IN (SELECT subject FROM finding
                                    WHERE status = 'open' AND kind IN ('oscillation', 'conflict', 'revoked', 'missing'))"
            )
        };
    }
    for sql in [
        "DELETE FROM finding WHERE updated < $1 AND status NOT IN ('open', 'ignored') AND id NOT IN (SELECT subject
         FROM told)",
        unless_needed!("DELETE FROM change WHERE at < $1"),
        unless_needed!("DELETE FROM log_entry WHERE at < $1"),
        unless_needed!("DELETE FROM claim_span WHERE until < $1"),
        unless_needed!(
            "DELETE FROM snapshot WHERE at < $1 AND EXISTS
                 (SELECT 1 FROM snapshot n WHERE n.scope = snapshot.scope AND n.seq > snapshot.seq AND n.at < $1)"
        ),
        "DELETE FROM apply WHERE at < $1",
        "DELETE FROM version WHERE at < $1",
        "UPDATE state SET known_since = $1 WHERE known_since < $1",
        "DELETE FROM outage WHERE until < $1",
        "DELETE FROM parent WHERE until < $1",
        "UPDATE scope SET log_since = $1 WHERE log_since < $1",
    ] {
        query(sql).bind(cutoff).execute(&mut *db).await?;
    }
    let sql = "DELETE FROM content WHERE hash IN
                   (SELECT hash FROM content EXCEPT SELECT content FROM snapshot EXCEPT SELECT content FROM claim_span
                    EXCEPT SELECT code FROM state)";
    query(sql).execute(db).await.map(drop)
}
