//! All the SQL, a file a table. Every statement runs on both SQLite and PostgreSQL.

pub mod alias;
pub mod apply;
pub mod change;
pub mod claim_span;
mod column;
pub mod content;
pub mod discovered;
pub mod finding;
pub mod log_entry;
pub mod mute;
pub mod outbox;
pub mod prune;
pub mod role_name;
pub mod scope;
pub mod setting;
pub mod snapshot;
pub mod source;
pub mod state;
pub mod told;
pub mod turn;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, Executor, Transaction};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::config::Database;

pub type Db = sqlx::AnyConnection;
pub type Result<T> = sqlx::Result<T>;

static MIGRATIONS: Migrator = sqlx::migrate!();

/// A `scan` beside a daemon waits this long for its turn to write.
const PRAGMAS: &str = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    /// SQLite has one writer, and lets the others poll. A queue is fairer.
    writer: Arc<Mutex<()>>,
}

/// A transaction that no other writer runs beside.
pub struct Write {
    transaction: Transaction<'static, Any>,
    _turn: OwnedMutexGuard<()>,
}

impl Store {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let pool = AnyPoolOptions::new()
            .max_connections(6)
            .test_before_acquire(false)
            .after_connect(|db, _| Box::pin(async move { db.execute(PRAGMAS).await.map(drop) }))
            .connect(&database.url())
            .await
            .map_err(|error| anyhow!("cannot open the database {database}: {error}; {}", database.advice()))?;
        match MIGRATIONS.run(&pool).await {
            Err(MigrateError::VersionMissing(_)) => {
                bail!("the database {database} was written by a newer flapwatch; upgrade, or restore a backup")
            }
            result => result.with_context(|| format!("cannot prepare the database {database}"))?,
        }
        Ok(Self { pool, writer: Arc::default() })
    }

    pub async fn read(&self) -> Result<PoolConnection<Any>> {
        self.pool.acquire().await
    }

    pub async fn write(&self) -> Result<Write> {
        let turn = self.writer.clone().lock_owned().await;
        Ok(Write { transaction: self.pool.begin_with("BEGIN IMMEDIATE").await?, _turn: turn })
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

impl Write {
    pub async fn commit(self) -> Result<()> {
        self.transaction.commit().await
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
