//! `flapwatch lint`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};

use super::{output, variables};
use crate::clock;
use crate::cloud::CLOUDS;
use crate::code::{self, CodeCache, Root, RootModule, Roots};
use crate::config::Config;
use crate::evaluate::Given;
use crate::lint::{Lint, LintedRoot};
use crate::model::{NotChecked, SourceError, StateName};
use crate::query::{Mask, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Folders with root modules or Terragrunt units in or below them
    #[arg(value_name = "DIR", default_value = ".")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    variables: variables::Args,
    /// The value of `terraform.workspace`; left out, it is assumed to be `default`
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// List each grant that the code declares, as text or JSON
    #[arg(long)]
    grants: bool,
    #[command(flatten)]
    output: output::Args,
}

/// The root modules that have been read.
#[derive(Default)]
struct Estate {
    roots: Roots<Result<LintedRoot, SourceError>>,
    /// The names of the variables that they declare.
    variables: HashSet<String>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if args.grants && !args.output.is_text_or_json() {
        bail!("--grants needs --format text or json");
    }
    let Estate { roots, variables } = code::on_a_deep_stack(|| read(args))??;
    let (roots, mut not_checked) = roots.finish();
    args.variables.check_all_are_used(&Vec::from_iter(roots.iter().map(|(folder, _)| folder.as_path())), &variables)?;
    let (mut linted, mut errors) = (Vec::new(), Vec::new());
    for (_, root) in roots {
        match root {
            Ok(root) => linted.push(root),
            Err(error) => errors.push(error),
        }
    }
    if linted.is_empty() && errors.is_empty() {
        bail!(
            "there is no root module or Terragrunt unit in or below {}",
            Vec::from_iter(args.folders.iter().map(|own| own.display().to_string())).join(", ")
        );
    }
    linted.sort_by(|one, other| one.name.cmp(&other.name));
    let lint = Lint {
        roots: &Vec::from_iter(&linted),
        clouds: CLOUDS,
        settings: Config::default().detect.settings(),
        now: clock::now(),
    };
    let (findings, undecided) = lint.findings();
    not_checked.extend(linted.iter().flat_map(|root| root.not_checked.clone()).chain(undecided));
    let report = Report {
        findings,
        errors,
        not_checked: NotChecked::sum(not_checked),
        grants: args.grants.then(|| linted.iter().flat_map(|root| root.grants.clone()).collect()),
        roots: Some(linted.iter().map(|root| root.name.clone()).collect()),
        ..Report::default()
    };
    args.output.finish(report, Mask::new(linted.into_iter().flat_map(|root| root.sensitive)))
}

fn read(args: &Args) -> anyhow::Result<Estate> {
    let (cache, mut estate) = (CodeCache::default(), Estate::default());
    args.variables.check_form()?;
    for start in &args.folders {
        let read = |folder: &Path| {
            let root = args.variables.give(Root {
                within: Some(start.clone()),
                uses_stand_ins: true,
                workspace: args.workspace.clone(),
                ..Root::at(folder)
            });
            let name = StateName::new(&folder.display().to_string());
            let label = if name.as_str() == "." { String::new() } else { name.to_string() };
            match cache.read(&root, Given { label, ..Given::default() }) {
                Ok(mut read) => {
                    estate.variables.extend(std::mem::take(&mut read.variables));
                    let uses = std::mem::take(&mut read.uses);
                    (Ok(linted(name, &root, read)), uses)
                }
                Err(message) => {
                    (Err(SourceError { source: format!("code:{name}"), message, last_success: None }), Vec::new())
                }
            }
        };
        estate.roots.add_below(start, read).map_err(|why| anyhow!(why))?;
    }
    Ok(estate)
}

fn linted(name: StateName, root: &Root, mut read: RootModule) -> LintedRoot {
    let claims: Vec<_> =
        read.evaluation.resources.iter().flat_map(|wanted| &wanted.claims).map(|own| own.claim.clone()).collect();
    read.trace(claims.iter());
    let mut linted = LintedRoot::new(name.clone(), &read.evaluation, read.parsed.code, CLOUDS);
    linted.not_checked.extend(read.parsed.gaps.iter().map(|why| NotChecked::new(&format!("source of {name}"), 1, why)));
    linted.note_assumptions(&read.evaluation, &read.contested);
    let is_among_modules = root.within.iter().any(|start| code::is_among_modules(&root.folder, start));
    linted.is_library = is_among_modules && !read.is_surely_a_root;
    linted
}
