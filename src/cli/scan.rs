//! `flapwatch scan`.

use std::process::ExitCode;
use std::sync::Arc;

use super::{output, setup};
use crate::clock;
use crate::cloud::Readers;
use crate::pipeline::{Mode, Pipeline};
use crate::query::{self, Mask, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (report, mask, _) = once(&args.setup).await?;
    args.output.finish(report, mask)
}

/// The open findings after one pass and their mask, with the readers of the clouds unless offline.
pub async fn once(args: &setup::Args) -> anyhow::Result<(Report, Mask, Option<Arc<Readers>>)> {
    let setup = args.load_or_find()?;
    let is_offline = setup.readers.is_none();
    let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
    pipeline.scan().await?;
    let report = query::open_findings(&mut *pipeline.store.read().await?, is_offline, clock::now()).await?;
    let mask = Mask::load(&mut *pipeline.store.read().await?).await?;
    pipeline.store.close().await;
    Ok((report, mask, pipeline.readers.clone()))
}
