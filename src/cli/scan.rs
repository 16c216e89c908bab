use std::process::ExitCode;

use super::{output, setup};
use crate::watch::Watcher;
use crate::{clock, query};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let setup = args.setup.load()?;
    let watcher = Watcher::new(setup.config, setup.clouds, &setup.http, None).await?;
    watcher.scan().await?;
    let report = query::open_findings(&mut *watcher.store.read().await?, watcher.is_offline(), clock::now()).await?;
    watcher.store.close().await;
    args.output.finish(&report)
}
