//! `flapwatch fix`.

use anyhow::{Context, bail};

use super::{print, setup};
use crate::model::{FindingId, Status};
use crate::pipeline::{Mode, Pipeline};
use crate::report;
use crate::store::finding;

#[derive(clap::Args)]
pub struct Args {
    /// A finding's id, as `scan` or the daemon gave it. Pass the same --config or --state as to that
    id: String,
    /// Another option than the recommended one, such as keep_owner
    #[arg(long)]
    option: Option<String>,
    #[command(flatten)]
    setup: setup::Args,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let setup = args.setup.load().context("`fix` needs the same --config or --state as the scan that gave the id")?;
    let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
    let id = FindingId::new(&args.id.to_lowercase());
    // Ids come from the finding's cause, so a new database finds the same one.
    if finding::get(&mut *pipeline.store.read().await?, &id).await?.is_none() {
        pipeline.scan().await?;
    }
    let finding = finding::get(&mut *pipeline.store.read().await?, &id).await?;
    let finding = finding.with_context(|| {
        format!(
            "no finding has the id `{id}`; `scan` lists them, and for a plan's \
                                        findings `check --format markdown` has the edits"
        )
    })?;
    if finding.status != Status::Open {
        bail!("{id} is {}, so there is nothing to fix", finding.status);
    }
    let ids: Vec<_> = finding.fix.options.iter().map(|option| option.id.as_str()).collect();
    let steps = match (
        finding.fix.options.iter().find(|option| args.option.as_ref().is_none_or(|id| *id == option.id)),
        &args.option,
    ) {
        (Some(option), _) => {
            let others = ids.iter().filter(|id| **id != option.id).map(|id| format!("\nAnother way: --option {id}\n"));
            report::fix(&finding, option) + &others.collect::<String>()
        }
        (None, None) => report::wrap(&finding.fix.summary, "") + "\n",
        (None, Some(_)) if ids.is_empty() => bail!("{id} has no options: its fix is in words only"),
        (None, Some(option)) => bail!("{id} has no option `{option}`; it has {}", ids.join(" and ")),
    };
    Ok(print(&format!("{}\n\n{steps}", report::wrap(&finding.summary, "")))?)
}
