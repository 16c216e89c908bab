//! `flapwatch init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};

use super::print;
use super::setup::DEFAULT_CONFIG;
use crate::backend::{Repository, Survey};
use crate::code::CodeCache;
use crate::config::Config;
use crate::evaluate::{tidy, way};
use crate::model::counted;
use crate::report::{safe, wrap};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with root modules or Terragrunt units in or below it
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The config file to write
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    // With the table that is there already, people can see what their additions have done.
    let known = Config::load(&args.config).map(|config| config.repositories).unwrap_or_default();
    let is_it = |own: &Repository| own.path.canonicalize().ok() == args.folder.canonicalize().ok();
    let known = known.into_iter().find(is_it);
    let repository = known.clone().unwrap_or_else(|| Repository::at(&args.folder));
    let survey = repository.survey(&CodeCache::default()).map_err(|why| anyhow!(why))?;
    if survey.roots.is_empty() {
        bail!("there is no root module or Terragrunt unit in or below {}", args.folder.display());
    }
    print(&listed(&survey, &repository))?;
    let (file, table) = (args.config.display(), table(&args.folder, &args.config)?);
    if known.is_some() {
        return Ok(print(&format!("{file} has this repository already, so nothing was written.\n"))?);
    }
    match std::fs::File::create_new(&args.config) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            print(&format!("To watch these too, add this to {file}:\n\n{table}\n"))?;
            bail!("{file} exists, so nothing was written")
        }
        created => created
            .and_then(|mut new| new.write_all((table + HINTS).as_bytes()))
            .with_context(|| format!("cannot write {file}"))?,
    }
    Ok(print(&format!("Wrote {file}. Next, `flapwatch doctor` tries each state, and `flapwatch scan` judges them.\n"))?)
}

const HINTS: &str = r#"# exclude = ["sandbox", "teams/*/old"]
# allow_endpoints.http = ["https://git.example.com"]  # servers that the code may name, besides the clouds' own
# backend_config = { bucket = "acme-tfstate" }       # for what a backend's block leaves to `terraform init`
# env = { TG_BUCKET_PREFIX = "acme-" }               # for Terragrunt's `get_env`
"#;

/// A path in a config starts at the config's own folder.
fn table(folder: &Path, config: &Path) -> anyhow::Result<String> {
    let [from, to] = [config, folder].map(|path| std::path::absolute(path).map(|path| tidy(&path)));
    let path = way(from?.parent().context("the config has no folder")?, &to?).display().to_string();
    Ok(format!("[[repository]]\npath = {}\n", toml::Value::from(if path.is_empty() { "." } else { &path })))
}

fn listed(survey: &Survey, repository: &Repository) -> String {
    let (mut text, mut untold) = (String::new(), 0);
    for root in &survey.roots {
        for own in &root.backends {
            let label = own.label_in(root);
            let evidence = if own.evidence.is_empty() { "it has no backend".into() } else { own.evidence.join(", ") };
            let state = match (&own.backend, &own.only) {
                (Ok(backend), Some((workspace, _))) => format!("state: {}", backend.place(workspace)),
                (Ok(backend), None) => format!("state: {backend}"),
                (Err(why), _) => format!("state: not known, as {why}"),
            };
            let from = (own.backend.is_ok() || !own.evidence.is_empty()).then(|| format!("from:  {evidence}"));
            text += &format!("{}\n", safe(repository.state_name(&label).as_str()));
            text.extend([state].iter().chain(&from).map(|line| wrap(&format!("  {line}"), "         ") + "\n"));
        }
        untold += usize::from(root.backends.iter().any(|own| own.backend.is_err()));
    }
    text.extend(
        survey
            .not_checked
            .iter()
            .map(|note| safe(&format!("not listed: {} ({}): {}", note.what, note.count, note.why)) + "\n"),
    );
    let untold = if untold > 0 {
        format!(" The state of {untold} is not known; a scan judges their code alone.")
    } else {
        String::new()
    };
    let summary = format!(
        "Found {}.{untold} A scan adds each one's other workspaces.",
        counted(survey.roots.len(), "root module")
    );
    format!("{text}\n{}\n", wrap(&summary, ""))
}
