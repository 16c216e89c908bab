//! Bringing an older database up to date, and reading or copying one without doing so.

pub mod former_names;
mod mutes;

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{AnyConnection, Connection, Executor, query, query_scalar};
use tempfile::TempDir;

use super::{Database, Store};

static MIGRATIONS: Migrator = sqlx::migrate!();

/// A pool would try a damaged file again and again, and say nothing.
async fn connect(database: &Database) -> anyhow::Result<AnyConnection> {
    sqlx::any::install_default_drivers();
    let connected = async {
        let mut db = AnyConnection::connect(&database.url()).await?;
        if matches!(database, Database::Sqlite(_)) {
            db.execute("PRAGMA busy_timeout = 60000; SELECT 1 FROM sqlite_master LIMIT 1").await?;
        }
        Ok::<_, sqlx::Error>(db)
    };
    let db = tokio::time::timeout(std::time::Duration::from_secs(70), connected).await;
    db?.map_err(|error| anyhow!("cannot open the database {database}: {error}; {}", database.advice()))
}

async fn format(db: &mut AnyConnection) -> Option<i64> {
    query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(db).await.ok()
}

async fn is_up_to_date(db: &mut AnyConnection) -> bool {
    format(db).await == MIGRATIONS.iter().map(|migration| migration.version).max()
}

async fn upgrade(db: &mut AnyConnection) -> Result<(), MigrateError> {
    let earlier = format(db).await;
    MIGRATIONS.run_direct(None, db, false).await?;
    if earlier.is_some_and(|format| mutes::FORMATS.contains(&format)) {
        mutes::carry_over(db).await?;
    }
    Ok(())
}

pub(super) async fn migrate(database: &Database) -> anyhow::Result<()> {
    let mut db = connect(database).await?;
    let migrated = match database {
        _ if is_up_to_date(&mut db).await => Ok(()),
        // The migrator takes a lock there by itself.
        Database::Postgres(_) => upgrade(&mut db).await,
        Database::Sqlite(_) => {
            let mut locked = db.begin_with("BEGIN IMMEDIATE").await?;
            match upgrade(&mut locked).await {
                Ok(()) => locked.commit().await.map_err(Into::into),
                failed => failed,
            }
        }
    };
    db.close().await?;
    match migrated {
        Err(MigrateError::VersionMissing(_)) => {
            bail!("the database {database} was written by a newer flapwatch; upgrade, or restore a backup")
        }
        result => result.with_context(|| format!("cannot prepare the database {database}")),
    }
}

/// For a command that only reads. An older database stays as it is, so that its own version still opens it: the answers
/// come from a copy, which lasts as long as the folder.
pub async fn open_unchanged(database: &Database) -> anyhow::Result<(Store, Option<TempDir>)> {
    let mut db = connect(database).await?;
    if is_up_to_date(&mut db).await {
        return Ok((Store::open(database).await?, None));
    }
    ensure!(
        matches!(database, Database::Sqlite(_)),
        "the database {database} is of another version of flapwatch; ask its daemon with --server"
    );
    let folder = TempDir::new()?;
    let copy = folder.path().join("flapwatch.db");
    back_up(database, &copy).await?;
    Ok((Store::open(&Database::Sqlite(copy)).await?, Some(folder)))
}

/// Copies a SQLite database as it is. The file gets its name only once it is whole.
pub async fn back_up(database: &Database, file: &Path) -> anyhow::Result<()> {
    let beside = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let folder = tempfile::Builder::new().prefix(".flapwatch-").tempdir_in(beside)?;
    let partial = folder.path().join("partial");
    query("VACUUM INTO $1").bind(partial.to_string_lossy().into_owned()).execute(&mut connect(database).await?).await?;
    std::fs::File::open(&partial)?.sync_all()?;
    Ok(std::fs::rename(partial, file)?)
}
