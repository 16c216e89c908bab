//! The queue of reads, which is the table `job`. A read has one row however often it is asked for, so none piles up.

use std::time::Duration;

use sqlx::{AssertSqlSafe, FromRow, query, query_as, query_scalar};

use super::rows::write_rows;
use super::{Db, Result, Store, Write, lease};
use crate::model::{Scope, Time};

/// Where a job reads a source, the kind is spelled as that source's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum JobKind {
    Listing,
    State,
    /// The old versions of a state.
    Versions,
    #[strum(serialize = "scope")]
    Policy,
    /// Which logs there are. It asks for the calls.
    Logs,
    LogCall,
    Discovery,
    Alias,
    Ancestry,
    Account,
}

/// Why a read is queued. Within a lane, they are read in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    /// For a policy, a state with claims on it was written at this time. For a state, one of its scopes changed. The
    /// newest goes first.
    Changed(Time),
    /// A finding waits for the read.
    Due,
    /// The oldest goes first.
    Routine(Time),
}

impl Priority {
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Routine(_))
    }

    /// The column `rank` sorts in the order of the reads. Only this pair of functions knows how.
    pub(super) fn rank(self) -> i64 {
        match self {
            Self::Changed(at) => -at.micros(),
            Self::Due => 0,
            Self::Routine(at) => at.micros(),
        }
    }

    pub(super) fn of_rank(rank: i64) -> Self {
        match rank {
            ..0 => Self::Changed(Time::from_micros(-rank)),
            0 => Self::Due,
            1.. => Self::Routine(Time::from_micros(rank)),
        }
    }
}

#[derive(Clone, Debug, FromRow)]
pub struct Job {
    pub kind: JobKind,
    pub name: String,
    /// The kind and the server that answers. The queue adds ` failing` for a source whose last read failed.
    pub lane: String,
    #[sqlx(rename = "rank")]
    pub priority: Priority,
    /// What the fetch needs beyond the name.
    pub detail: String,
    /// The oldest wish that it has not met.
    pub asked_at: Time,
}

impl Job {
    pub fn new(kind: JobKind, name: &str, server: &str, now: Time) -> Self {
        let (lane, priority) = (format!("{kind} {server}"), Priority::Routine(now));
        Self { kind, name: name.to_owned(), lane, priority, detail: String::new(), asked_at: now }
    }

    pub fn of_policy(reader: &Scope, priority: Priority, now: Time) -> Self {
        Self { priority, ..Self::new(JobKind::Policy, reader.as_str(), reader.service().unwrap_or_default(), now) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// A read that is under way will do, and one that rests after a failure goes on resting.
    Any,
    /// The read must begin after this wish.
    FromNow,
}

macro_rules! insert {
    ($on_conflict:literal) => {
        concat!(
            "INSERT INTO job (kind, name, lane, rank, detail, asked_at, is_first)
             SELECT column1, column2, column3 || CASE WHEN last_error IS NULL THEN '' ELSE ' failing' END,
                    column4, column5, column6,
                    CASE WHEN source.name IS NULL AND column1 IN ('listing', 'state') THEN 1 ELSE 0 END
             FROM (VALUES {rows}) AS given LEFT JOIN source ON source.type = column1 AND source.name = column2
             WHERE true ON CONFLICT (kind, name) DO UPDATE SET lane = EXCLUDED.lane, rests_until = NULL, ",
            $on_conflict
        )
    };
}

/// No two of the jobs may have the same kind and name.
pub async fn ask(db: &mut Db, jobs: &[Job], freshness: Freshness) -> Result<()> {
    let sql = match freshness {
        Freshness::Any => insert!("asked_at = EXCLUDED.asked_at WHERE job.rests_until <= EXCLUDED.asked_at"),
        Freshness::FromNow => insert!(
            "rank = CASE WHEN EXCLUDED.rank < job.rank THEN EXCLUDED.rank ELSE job.rank END,
             asked_at = CASE WHEN EXCLUDED.asked_at < job.asked_at THEN EXCLUDED.asked_at ELSE job.asked_at END,
             asked_again_at = CASE WHEN job.holder IS NOT NULL THEN COALESCE(job.asked_again_at, EXCLUDED.asked_at) END"
        ),
    };
    write_rows(db, sql, 6, jobs, |row, job| {
        let row = row.bind(job.kind).bind(job.name.clone()).bind(job.lane.clone());
        row.bind(job.priority).bind(job.detail.clone()).bind(job.asked_at)
    })
    .await
}

/// Renews this process's leases, and frees those that have run out. One from far ahead means that the clock was set back.
pub async fn renew(db: &mut Write, store: &Store) -> Result<()> {
    let (now, until) = (db.began, lease_end(db, store));
    let sql = "UPDATE job SET holder = CASE WHEN holder = $1 THEN holder END, leased_until = $2
               WHERE holder IS NOT NULL AND (holder = $1 OR leased_until < $3 OR leased_until > $2)";
    query(sql).bind(&*store.holder).bind(until).bind(now).execute(&mut **db).await.map(drop)
}

/// On one machine, the only wait is that after a crash.
fn lease_end(db: &Write, store: &Store) -> Time {
    db.began + if store.is_shared { lease::LASTS } else { Duration::from_secs(3) }
}

/// The lanes in which a job waits. This hops from lane to lane by the index, as one may hold a whole sweep.
pub async fn lanes(db: &mut Db) -> Result<Vec<String>> {
    let sql = "WITH RECURSIVE found (lane) AS (
                   SELECT MIN(lane) FROM job WHERE holder IS NULL AND rests_until IS NULL
                   UNION ALL
                   SELECT (SELECT MIN(lane) FROM job WHERE holder IS NULL AND rests_until IS NULL AND lane > found.lane)
                   FROM found WHERE lane IS NOT NULL)
               SELECT lane FROM found WHERE lane IS NOT NULL";
    query_scalar(sql).fetch_all(db).await
}

/// Leases the first jobs of a lane, of those that were asked for by that time.
pub async fn take(db: &mut Write, store: &Store, lane: &str, count: usize, asked_by: Time) -> Result<Vec<Job>> {
    let sql = "UPDATE job SET holder = $1, leased_until = $2, asked_again_at = NULL WHERE (kind, name) IN
                   (SELECT kind, name FROM job WHERE holder IS NULL AND rests_until IS NULL AND lane = $3 AND asked_at <= $4
                    ORDER BY rank, name LIMIT $5)
               RETURNING kind, name, lane, rank, detail, asked_at";
    let query = query_as(sql).bind(&*store.holder).bind(lease_end(db, store)).bind(lane).bind(asked_by);
    query.bind(count as i64).fetch_all(&mut **db).await
}

/// The jobs that are still this holder's. Another process has taken over the rest, and may have read something newer.
pub async fn held_by(db: &mut Db, holder: &str) -> Result<Vec<(JobKind, String)>> {
    query_as("SELECT kind, name FROM job WHERE holder = $1").bind(holder).fetch_all(db).await
}

/// A job that was asked for again during its read stays, behind those that have waited longer.
pub async fn finish(db: &mut Db, jobs: &[Job]) -> Result<()> {
    for sql in [
        "DELETE FROM job WHERE asked_again_at IS NULL AND rests_until IS NULL
         AND (kind, name) IN (SELECT column1, column2 FROM (VALUES {rows}) AS given)",
        "UPDATE job SET holder = NULL, is_first = 0, asked_at = COALESCE(asked_again_at, asked_at),
                        rank = CASE WHEN rank > 0 THEN COALESCE(asked_again_at, rank) ELSE rank END
         WHERE (kind, name) IN (SELECT column1, column2 FROM (VALUES {rows}) AS given)",
    ] {
        write_rows(db, sql, 2, jobs, |row, job| row.bind(job.kind).bind(job.name.clone())).await?;
    }
    Ok(())
}

/// After a failure that is not worth a try in every pass.
pub async fn rest(db: &mut Db, job: &Job, until: Time) -> Result<()> {
    let sql = "UPDATE job SET rests_until = $3 WHERE kind = $1 AND name = $2 AND asked_again_at IS NULL";
    query(sql).bind(job.kind).bind(&job.name).bind(until).execute(db).await.map(drop)
}

/// Ends the rests of this kind that were to end by that time.
pub async fn wake(db: &mut Db, kind: JobKind, due_by: Time, now: Time) -> Result<()> {
    let sql = "UPDATE job SET rests_until = NULL, asked_at = $3 WHERE kind = $1 AND rests_until <= $2";
    query(sql).bind(kind).bind(due_by).bind(now).execute(db).await.map(drop)
}

/// For a runner that has dropped the reads that it had in hand.
pub async fn release(db: &mut Db, holder: &str) -> Result<()> {
    query("UPDATE job SET holder = NULL WHERE holder = $1").bind(holder).execute(db).await.map(drop)
}

pub async fn cancel_policy(db: &mut Db, reader: &Scope) -> Result<()> {
    query("DELETE FROM job WHERE kind = 'scope' AND name = $1").bind(reader).execute(db).await.map(drop)
}

/// Whether a job of these kinds that was asked for by that time has not ended.
pub async fn is_any_open(db: &mut Db, kinds: &[JobKind], asked_by: Time) -> Result<bool> {
    let sql = format!("SELECT 1 FROM job WHERE {} AND asked_at <= $1 LIMIT 1", is_open(kinds));
    Ok(query(AssertSqlSafe(sql)).bind(asked_by).fetch_optional(db).await?.is_some())
}

/// The same, for the states that were asked for ahead of their schedule and are not failing.
pub async fn is_any_urgent(db: &mut Db, asked_by: Time) -> Result<bool> {
    let sql =
        "SELECT 1 FROM job WHERE kind = 'state' AND asked_at <= $1 AND rank < 0 AND lane NOT LIKE '% failing' LIMIT 1";
    Ok(query(sql).bind(asked_by).fetch_optional(db).await?.is_some())
}

/// Whether some state or pattern has never been tried.
pub async fn is_any_first(db: &mut Db) -> Result<bool> {
    Ok(query("SELECT 1 FROM job WHERE is_first = 1 LIMIT 1").fetch_optional(db).await?.is_some())
}

pub async fn lanes_of(db: &mut Db, kind: JobKind) -> Result<Vec<String>> {
    query_scalar("SELECT DISTINCT lane FROM job WHERE kind = $1").bind(kind).fetch_all(db).await
}

/// The first jobs of a kind, each with when it was asked for and whether its read has begun.
pub async fn first(db: &mut Db, kind: JobKind, limit: i64) -> Result<Vec<(String, Time, bool)>> {
    let sql = "SELECT name, asked_at, holder FROM job WHERE kind = $1 ORDER BY holder IS NULL, rank, name LIMIT $2";
    let rows: Vec<(_, _, Option<String>)> = query_as(sql).bind(kind).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(name, asked_at, holder)| (name, asked_at, holder.is_some())).collect())
}

pub async fn count(db: &mut Db, kinds: &[JobKind]) -> Result<i64> {
    query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM job WHERE {}", is_open(kinds)))).fetch_one(db).await
}

fn is_open(kinds: &[JobKind]) -> String {
    format!("kind IN (''{}) AND rests_until IS NULL", String::from_iter(kinds.iter().map(|kind| format!(", '{kind}'"))))
}
