use std::process::ExitCode;

use super::{output, setup};
use crate::query;
use crate::watch::Watcher;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let setup = args.setup.load()?;
    let watcher = Watcher::new(setup.config, setup.clouds, None).await?;
    watcher.scan().await?;
    let report = query::open_findings(&mut *watcher.store.read().await?, watcher.is_offline()).await?;
    watcher.store.close().await;
    args.output.finish(&report)
}
