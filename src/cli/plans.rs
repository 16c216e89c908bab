//! The flags that name plans and their sources, and the check of those plans by this process or by a daemon.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use reqwest::Method;

use super::{daemon, setup};
use crate::backend::{Repository, Survey};
use crate::code::{CodeCache, on_a_deep_stack, read_plan};
use crate::config::Config;
use crate::model::{Code, Excerpt, StateName, StatePlan};
use crate::net::{Failure, variable};
use crate::pipeline::{Mode, Pipeline};
use crate::query::{Mask, Report};

const LARGEST_PLAN: u64 = 1 << 30;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A watched state, and what `terraform show -json` prints for its plan; repeatable. All are judged together
    #[arg(long = "plan", value_name = "STATE=PLAN.json", value_parser = named_plan)]
    pub plans: Vec<(StateName, PathBuf)>,
    /// A state's root module or Terragrunt unit, in place of the config's; repeatable. With one state, DIR is enough
    #[arg(long = "source", value_name = "STATE=DIR")]
    sources: Vec<PathBuf>,
    /// Ask this daemon. It is sent only a plan's claims. The token is FLAPWATCH_READ_TOKEN. For plans, the default
    /// is FLAPWATCH_SERVER
    #[arg(long, value_name = "URL")]
    pub server: Option<String>,
    #[command(flatten)]
    pub setup: setup::Args,
}

fn named_plan(text: &str) -> Result<(StateName, PathBuf), &'static str> {
    let pair = text.split_once('=').filter(|(state, file)| !state.is_empty() && !file.is_empty());
    pair.map(|(state, file)| (StateName::new(state), file.into())).ok_or("expected STATE=PLAN.json")
}

impl Args {
    /// The variable has always been for plans alone, so `fix` without one does not follow it.
    pub fn server(&self) -> Option<String> {
        self.server.clone().or_else(|| variable(&["FLAPWATCH_SERVER"]))
    }

    /// Whether nothing names a state to check against.
    pub fn is_alone(&self) -> bool {
        self.server().is_none() && self.setup.config_path().is_none() && !self.setup.names_states()
    }

    /// The state whose root module is the plan's `--source`, or else the folder that the plan lies in.
    pub fn state_of(&self, plan: &Path) -> anyhow::Result<Option<StateName>> {
        let folder = self.sources.last().map_or(plan.with_file_name("."), Clone::clone).canonicalize().ok();
        let repositories = match self.setup.config_path().map(Config::load).transpose()? {
            _ if self.setup.names_states() => Vec::new(),
            Some(config) if !config.watches_nothing() => config.repositories,
            _ if self.server().is_some() => Vec::new(),
            _ => vec![Repository::at(Path::new("."))],
        };
        Ok(repositories.iter().find_map(|repository| {
            let roots = repository.survey(&CodeCache::default()).ok()?.roots;
            let root = roots.iter().find(|root| repository.root(&root.path).folder.canonicalize().ok() == folder)?;
            Some(repository.state_name(&root.label_of_a_plan()?))
        }))
    }

    /// What --source gives for each of these states.
    pub fn sources(&self, states: &[&StateName]) -> anyhow::Result<Vec<(StateName, PathBuf)>> {
        let sources = self.sources.iter().filter_map(|given| {
            // A folder's own name may have `=` in it.
            let named = given.to_str().and_then(|text| text.split_once('=')).filter(|_| !given.is_dir());
            match (named, states) {
                (Some((state, folder)), _) => Some(Ok((StateName::new(state), folder.into()))),
                (None, []) => None,
                (None, [only]) => Some(Ok(((*only).clone(), given.clone()))),
                (None, [first, ..]) => Some(Err(anyhow::anyhow!(
                    "--source must name its state here, as in --source {first}={}",
                    given.display()
                ))),
            }
        });
        sources.collect()
    }

    /// With the mask for what the plans and the states mark sensitive.
    pub async fn check(&self) -> anyhow::Result<(Report, Mask)> {
        let (mut plans, cache) = (Vec::new(), CodeCache::default());
        let states = Vec::from_iter(self.plans.iter().map(|(state, _)| state));
        // A plan under another name may be for any state that is found, and would seem to fight that state.
        let is_a_root = |(repository, survey): &(Repository, Survey)| {
            let is_in = |state: &StateName| {
                state.as_str().split(':').next().is_some_and(|path| survey.roots.iter().any(|root| root.path == path))
            };
            states.iter().all(|state| is_in(state) && repository.source_of_state(state).is_some())
        };
        let found = if self.server().is_some() { None } else { self.setup.find()?.filter(is_a_root) };
        let of_roots = found.iter().flat_map(|(repository, _)| {
            states.iter().filter_map(|state| Some(((*state).clone(), repository.source_of_state(state)?.folder)))
        });
        let sources = Vec::from_iter(of_roots.chain(self.sources(&states)?));
        for (state, file) in &self.plans {
            // `fix` takes the sources of the other states too.
            let source = sources.iter().rfind(|(own, _)| own == state).map(|(_, folder)| folder.as_path());
            let read = || on_a_deep_stack(|| read_plan(&read_bytes(file)?, source, &cache))?;
            plans.push(StatePlan {
                state: state.clone(),
                plan: read().with_context(|| format!("cannot check {}", file.display()))?,
            });
        }
        if let Some(state) = StatePlan::repeated(&plans) {
            bail!("--plan names {state} twice, and a state has one plan");
        }
        let sensitive: Vec<_> = plans.iter_mut().flat_map(|own| std::mem::take(&mut own.plan.sensitive)).collect();
        let (report, mask) = match &self.server() {
            Some(server) => (ask(server, plans).await.context("the daemon did not check the plan")?, Mask::default()),
            None => {
                let mut setup = self.setup.load_without_history()?;
                found.into_iter().for_each(|(repository, survey)| setup.watch_found(repository, &survey));
                let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
                pipeline.read_states().await?;
                let report = pipeline.check(plans).await?;
                (report, Mask::load(&mut *pipeline.store.read().await?).await?)
            }
        };
        Ok((report, mask.and(sensitive)))
    }
}

pub fn read_bytes(file: &Path) -> anyhow::Result<Vec<u8>> {
    let from: Box<dyn Read> =
        if file.as_os_str() == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(file)?) };
    Ok(crate::backend::read_all(from, LARGEST_PLAN)?)
}

async fn ask(server: &str, mut plans: Vec<StatePlan>) -> Result<Report, Failure> {
    // The text of the source stays here.
    let mut codes: Vec<(StateName, Code)> = Vec::new();
    for StatePlan { state, plan } in &mut plans {
        let outline = plan.code.as_ref().map(Code::outline);
        codes.extend(std::mem::replace(&mut plan.code, outline).map(|code| (state.clone(), code)));
    }
    let request = daemon::request(server, Method::POST, &["check", "plans"])?.json(&plans);
    let mut report: Report = daemon::answer(request).await?;
    for involved in report.findings.iter_mut().flat_map(|finding| &mut finding.resources) {
        let code = codes.iter().find(|(state, _)| *state == involved.resource.state);
        involved.source =
            code.and_then(|(_, code)| Excerpt::of(code, &involved.resource.address)).or(involved.source.take());
    }
    Ok(report)
}
