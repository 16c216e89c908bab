//! Opening a database, and the one writer that it has at a time. All that differs between the two databases is here.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, Executor, Transaction, query, query_scalar};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{Database, Db, Result};
use crate::clock;
use crate::model::{SourceError, Time, digest};
use crate::net::pace::Ledger;
use crate::sync::lock;

/// A `scan` beside a daemon waits this long to write.
const SQLITE: &str = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                      PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 20000000";
/// In kB. The writer's holds the indexes of 10,000 projects. A reader's is dropped at every write anyway.
const WRITERS_CACHE: &str = "PRAGMA cache_size = -24000";
const READERS_CACHE: &str = "PRAGMA cache_size = -500";
/// A replica that stalls with the write lock loses its session, and with it the lock and its half-done work.
const POSTGRES: &str = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '60s'";
/// A server that vanishes in the middle of a query leaves it waiting for ever, and only a restart helps.
const STUCK: Duration = Duration::from_mins(10);
/// A worker that has failed starts again well within this time, and would fail again.
const RECOVERED_AFTER: Duration = Duration::from_secs(6);
const LOCK_AND_TELL_TIME: &str = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)
                                  FROM (SELECT pg_advisory_xact_lock(7380380992154990964)) AS locked";

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    /// One connection, as SQLite drops a connection's cache whenever another one writes.
    writes: AnyPool,
    /// The API's own, so that it does not queue behind a sweep.
    answers: AnyPool,
    /// The readiness probe's own, so that no slow query makes the daemon look dead.
    probes: AnyPool,
    /// The database lets its waiting writers poll, or hold a connection each. A queue is fairer.
    writer: Arc<Mutex<()>>,
    is_stuck: Arc<AtomicBool>,
    /// The first and the last time of the latest run of failures, and what the last said.
    failures: Arc<std::sync::Mutex<Option<(Time, Time, String)>>>,
    committed_at: Arc<std::sync::Mutex<Time>>,
    /// Whether replicas share it.
    pub is_shared: bool,
    /// This process, as the holder of leases.
    pub holder: Arc<str>,
}

/// A transaction that no other writer runs beside.
pub struct Write {
    transaction: Transaction<'static, Any>,
    /// By the database's clock, which times all leases.
    pub began: Time,
    committed_at: Arc<std::sync::Mutex<Time>>,
    _place: OwnedMutexGuard<()>,
}

impl Store {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        super::upgrade::migrate(database).await?;
        let is_shared = matches!(database, Database::Postgres(_));
        let options = |connections, patience, cache: &'static str| {
            let options =
                AnyPoolOptions::new().max_connections(connections).acquire_timeout(Duration::from_secs(patience));
            let options = options.idle_timeout(Duration::from_secs(5)).test_before_acquire(is_shared);
            options.after_connect(move |db, _| {
                Box::pin(async move {
                    for sql in if is_shared { vec![POSTGRES] } else { vec![SQLITE, cache] } {
                        db.execute(sql).await?;
                    }
                    Ok(())
                })
            })
        };
        let patience = if is_shared { 10 } else { 90 };
        let holder = digest(&format!(
            "{:?} {}",
            clock::now(),
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
        ));
        Ok(Self {
            pool: options(3, patience, READERS_CACHE).connect_lazy(&database.url())?,
            writes: options(1, patience, WRITERS_CACHE).connect_lazy(&database.url())?,
            answers: options(3, 3, READERS_CACHE).connect_lazy(&database.url())?,
            probes: options(1, 3, READERS_CACHE).connect_lazy(&database.url())?,
            writer: Arc::default(),
            is_stuck: Arc::default(),
            failures: Arc::default(),
            committed_at: Arc::default(),
            is_shared,
            holder: holder.into(),
        })
    }

    pub fn is_stuck(&self) -> bool {
        self.is_stuck.load(Ordering::Relaxed)
    }

    /// On a full disk a small write may still succeed, so only the workers' own failures tell.
    pub fn note_failure(&self, error: &sqlx::Error) {
        let (now, since) = (clock::now(), self.failures().map(|(since, ..)| since));
        *lock(&self.failures) = Some((since.unwrap_or(now), now, error.to_string()));
    }

    fn failures(&self) -> Option<(Time, Time, String)> {
        let is_over = |last: Time| *lock(&self.committed_at) > last && clock::now().since(last) > RECOVERED_AFTER;
        lock(&self.failures).clone().filter(|(_, last, _)| !is_over(*last))
    }

    /// Why nothing can be stored now, and since when. A failure counts once it has come back after a worker's restart.
    pub fn trouble(&self) -> Option<SourceError> {
        let (since, _, why) = self.failures().filter(|(since, last, _)| last.since(*since).as_secs() > 0)?;
        let message = format!("nothing can be stored, so no drift is seen: {why}");
        Some(SourceError { source: "database:flapwatch".into(), message, last_success: Some(since) })
    }

    pub async fn read(&self) -> Result<PoolConnection<Any>> {
        self.pool.acquire().await
    }

    pub async fn answer(&self) -> Result<PoolConnection<Any>> {
        self.answers.acquire().await
    }

    pub async fn probe(&self) -> Result<PoolConnection<Any>> {
        self.probes.acquire().await
    }

    /// Refused to a task that has lost the lease under which it runs.
    pub async fn write(&self) -> Result<Write> {
        let place = tokio::time::timeout(STUCK, self.writer.clone().lock_owned()).await;
        self.is_stuck.store(place.is_err(), Ordering::Relaxed);
        let place = place.or(Err(sqlx::Error::PoolTimedOut))?;
        let mut transaction = self.writes.begin_with(if self.is_shared { "BEGIN" } else { "BEGIN IMMEDIATE" }).await?;
        let began = if self.is_shared {
            query_scalar(LOCK_AND_TELL_TIME).fetch_one(&mut *transaction).await?
        } else {
            clock::now()
        };
        check_lease(&mut transaction, &self.holder).await?;
        Ok(Write { transaction, began, committed_at: self.committed_at.clone(), _place: place })
    }

    /// Books one call of a quota that replicas share, and gives how far ahead the bookings now reach.
    async fn book_call(&self, quota: &str, interval: Duration) -> Result<Duration> {
        let sql = "WITH clock AS (SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT) AS now)
                   INSERT INTO quota (name, booked_until) SELECT $1, now + $2 FROM clock
                   ON CONFLICT (name) DO UPDATE SET booked_until = GREATEST(quota.booked_until + $2,
                   EXCLUDED.booked_until)
                   RETURNING booked_until - (SELECT now FROM clock)";
        let ahead: i64 = query_scalar(sql).bind(quota).bind(interval.as_micros() as i64).fetch_one(&self.pool).await?;
        Ok(Duration::from_micros(ahead.max(0).cast_unsigned()))
    }

    pub async fn close(&self) {
        self.answers.close().await;
        self.probes.close().await;
        self.writes.close().await;
        self.pool.close().await;
    }
}

tokio::task_local! {
    /// The lease under which this task writes.
    pub(super) static HELD_LEASE: String;
}

async fn check_lease(db: &mut Db, holder: &str) -> Result<()> {
    let Ok(name) = HELD_LEASE.try_with(Clone::clone) else { return Ok(()) };
    let held = query("SELECT name FROM lease WHERE name = $1 AND holder = $2")
        .bind(&name)
        .bind(holder)
        .fetch_optional(db)
        .await?;
    held.map(drop).ok_or_else(|| sqlx::Error::Protocol(format!("another replica has taken over the job `{name}`")))
}

#[async_trait::async_trait]
impl Ledger for Store {
    async fn book(&self, quota: &str, interval: Duration) -> Option<Duration> {
        self.book_call(quota, interval).await.ok()
    }
}

impl Write {
    pub async fn commit(self) -> Result<()> {
        self.transaction.commit().await.map(|()| *lock(&self.committed_at) = clock::now())
    }
}

impl Deref for Write {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.transaction
    }
}

impl DerefMut for Write {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.transaction
    }
}
