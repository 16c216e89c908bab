//! `flapwatch scan`.

use std::process::ExitCode;

use super::{output, setup};
use crate::pipeline::{Mode, Pipeline};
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
    let is_offline = setup.readers.is_none();
    let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
    pipeline.scan().await?;
    let report = query::open_findings(&mut *pipeline.store.read().await?, is_offline, clock::now()).await?;
    pipeline.store.close().await;
    args.output.finish(&report)
}
