//! `flapwatch check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;

use super::{output, plans};
use crate::model::StateName;

#[derive(clap::Args)]
pub struct Args {
    /// What `terraform show -json PLAN` prints; - is stdin. For several plans, use --plan
    #[arg(value_name = "PLAN.json", required_unless_present = "plans")]
    plan: Option<PathBuf>,
    /// The watched state that PLAN.json is for. It can be left out where no state is watched, or where the plan
    /// lies in its root module's folder
    #[arg(long = "as", value_name = "STATE", requires = "plan")]
    state: Option<String>,
    #[command(flatten)]
    given: plans::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    if let (Some(plan), None) = (&args.plan, &args.state) {
        args.state = args.given.state_of(plan)?.map(|state| state.to_string());
    }
    if args.plan.is_some() && args.state.is_none() && !args.given.is_alone() {
        bail!("--as STATE must say which watched state the plan is for");
    }
    args.given.plans.extend(args.plan.map(|plan| (StateName::new(args.state.as_deref().unwrap_or("plan")), plan)));
    let states: Vec<_> = args.given.plans.iter().map(|(state, _)| state).collect();
    if let Some((state, _)) = args.given.sources(&states)?.iter().find(|(state, _)| !states.contains(&state)) {
        bail!("--source names {state}, and no plan is for that state");
    }
    if args.given.server().is_some() {
        args.output.sensitive.refuse()?;
    }
    let (report, mask) = args.given.check().await?;
    args.output.finish(report, mask)
}
