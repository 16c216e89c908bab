//! `flapwatch check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;

use super::{output, plans};
use crate::model::StateName;

#[derive(clap::Args)]
pub struct Args {
    /// What `terraform show -json PLAN` prints; - is stdin. For several plans, use --plan
    #[arg(value_name = "PLAN.json", requires = "state", required_unless_present = "plans")]
    plan: Option<PathBuf>,
    /// The watched state that PLAN.json is for
    #[arg(long = "as", value_name = "STATE", requires = "plan")]
    state: Option<String>,
    #[command(flatten)]
    given: plans::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.given.plans.extend(args.state.map(|state| StateName::new(&state)).zip(args.plan));
    let states: Vec<_> = args.given.plans.iter().map(|(state, _)| state).collect();
    if let Some((state, _)) = args.given.sources(&states)?.iter().find(|(state, _)| !states.contains(&state)) {
        bail!("--source names {state}, and no plan is for that state");
    }
    args.output.finish(&args.given.check().await?)
}
