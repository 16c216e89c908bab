//! `flapwatch backup`.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::setup;
use crate::store::{self, Database};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it; the file must not exist
    file: PathBuf,
    #[command(flatten)]
    database: setup::DatabaseArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let database = args.database.existing_sqlite("`pg_dump` backs PostgreSQL up")?;
    if args.file.exists() {
        bail!("{} exists already", args.file.display());
    }
    let written = store::back_up(&Database::Sqlite(database), &args.file).await;
    written.with_context(|| format!("cannot write {}", args.file.display()))
}
