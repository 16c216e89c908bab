//! `flapwatch check`: reads the plan, and has this process or a daemon judge it.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::{output, setup};
use crate::backend::CodeCache;
use crate::cloud::DIALECTS;
use crate::model::{Code, Excerpt, NotChecked, Plan, StateName};
use crate::net::Secret;
use crate::net::{self, Failure, Http, ServiceError};
use crate::pipeline::{Mode, Pipeline};
use crate::query::Report;
use crate::terraform::parse_plan;

const LARGEST_PLAN: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// What `terraform show -json PLAN` prints; - is stdin
    #[arg(value_name = "PLAN.json")]
    plan: PathBuf,
    /// The watched state that the plan is for
    #[arg(long = "as", value_name = "STATE")]
    state: String,
    /// The plan's root module: for files, lines and lifecycle rules
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Ask this daemon, sending it only the plan's claims. The token is FLAPWATCH_READ_TOKEN
    #[arg(long, value_name = "URL", env = "FLAPWATCH_SERVER", hide_env_values = true)]
    server: Option<String>,
    #[command(flatten)]
    setup: setup::Args,
    #[command(flatten)]
    output: output::Args,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut plan = read_plan(&args).with_context(|| format!("cannot check {}", args.plan.display()))?;
    if let Some(root) = &args.source {
        let (code, gaps) =
            CodeCache::default().read(root).map_or_else(|why| (None, vec![why]), |read| (Some(read.code), read.gaps));
        plan.not_checked.extend(gaps.iter().map(|why| NotChecked::new("source", 1, why)));
        plan.code = code;
    }
    let name = StateName::new(&args.state);
    let sensitive = std::mem::take(&mut plan.sensitive);
    let mut report = match &args.server {
        Some(server) => ask(server, plan, &name).await.context("the daemon did not check the plan")?,
        None => {
            let setup = args.setup.load_without_history()?;
            let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
            pipeline.read_states().await?;
            pipeline.finish_progress();
            pipeline.plans.check(plan, &name).await?
        }
    };
    crate::report::withhold(&mut report, &sensitive)?;
    args.output.finish(&report)
}

fn read_plan(args: &Args) -> anyhow::Result<Plan> {
    let from: Box<dyn Read> = if args.plan.as_os_str() == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(&args.plan)?)
    };
    Ok(parse_plan(&crate::backend::read_all(from, LARGEST_PLAN)?, DIALECTS)?)
}

async fn ask(server: &str, mut plan: Plan, name: &StateName) -> Result<Report, Failure> {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }
    // The text of the source stays here.
    let code = plan.code.take();
    plan.code = code.as_ref().map(Code::outline);
    let http = Http::default().patient();
    let mut request = http.client()?.post(net::url(server, ["check"])?).query(&[("as", name.as_str())]).json(&plan);
    let token =
        ["FLAPWATCH_READ_TOKEN", "FLAPWATCH_API_TOKEN"].into_iter().find_map(|name| Secret::from_env(name).transpose());
    if let Some(token) = token.transpose().map_err(Failure::lasting)? {
        request = request.bearer_auth(token.expose_secret());
    }
    let mut report: Report = net::json(
        net::send(request, |body| {
            Some(ServiceError { words: serde_json::from_slice::<Problem>(body).ok()?.detail, ..Default::default() })
        })
        .await?,
    )
    .await?;
    for involved in report
        .findings
        .iter_mut()
        .flat_map(|finding| &mut finding.resources)
        .filter(|involved| involved.resource.state == *name)
    {
        involved.source =
            code.as_ref().and_then(|code| Excerpt::of(code, &involved.resource.address)).or(involved.source.take());
    }
    Ok(report)
}
