//! The times in which nothing was read.

use sqlx::{query, query_as};

use super::{Db, Result};
use crate::model::{Scope, Time};

/// From the last read before it to the first after it. With no reader, it is about all of them.
pub async fn add(db: &mut Db, reader: Option<&Scope>, since: Time, until: Time) -> Result<()> {
    let sql = "INSERT INTO outage (reader, since, until) VALUES ($1, $2, $3)
               ON CONFLICT (reader, since) DO UPDATE SET until = $3";
    query(sql).bind(reader.map_or("", Scope::as_str)).bind(since).bind(until).execute(db).await.map(drop)
}

/// Those that ended after `start`, oldest first.
pub async fn of(db: &mut Db, reader: &Scope, start: Time) -> Result<Vec<(Time, Time)>> {
    let sql = "SELECT since, until FROM outage WHERE reader IN ($1, '') AND until >= $2 ORDER BY since";
    query_as(sql).bind(reader).bind(start).fetch_all(db).await
}
