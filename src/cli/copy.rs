//! `flapwatch copy`.

use anyhow::bail;

use super::{print, setup};
use crate::store::Database;
use crate::store::{self, Store};

#[derive(clap::Args)]
pub struct Args {
    /// An empty PostgreSQL database; the password is PGPASSWORD
    #[arg(long, value_name = "URL")]
    to: String,
    #[command(flatten)]
    database: setup::DatabaseArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let from = Database::Sqlite(args.database.existing_sqlite("name the old one with --database")?);
    let Ok(to @ Database::Postgres(_)) = args.to.parse() else { bail!("--to takes postgres://USER@HOST/DATABASE") };
    let (source, _copy) = store::open_unchanged(&from).await?;
    let rows = store::copy(&source, &Store::open(&to).await?).await?;
    Ok(print(&format!("Copied {rows} rows from {from} to {to}.\n"))?)
}
