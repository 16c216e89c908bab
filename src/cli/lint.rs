//! `flapwatch lint`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};

use super::{output, variables};
use crate::clock;
use crate::cloud::CLOUDS;
use crate::code::{self, CodeCache, Root};
use crate::config::Config;
use crate::evaluate::{Given, UNIT_FILE};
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

/// The root modules that have been read, each with its folder.
#[derive(Default)]
struct Estate {
    roots: Vec<(PathBuf, Result<LintedRoot, SourceError>)>,
    /// The folders of the modules that others call, and of the files that units include.
    used: HashSet<PathBuf>,
    /// The names of the variables that they declare.
    variables: HashSet<String>,
    not_checked: Vec<NotChecked>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if args.grants && !args.output.is_text_or_json() {
        bail!("--grants needs --format text or json");
    }
    let Estate { roots, used, variables, mut not_checked } = code::on_a_deep_stack(|| read(args))??;
    args.variables.check_all_are_used(&Vec::from_iter(roots.iter().map(|(folder, _)| folder.as_path())), &variables)?;
    let (mut linted, mut errors) = (Vec::new(), Vec::new());
    for (_, root) in roots.into_iter().filter(|(folder, _)| !used.contains(folder)) {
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
    let lint =
        Lint { roots: &linted, clouds: CLOUDS, settings: Config::default().detect.settings(), now: clock::now() };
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
    let (cache, mut estate, mut seen) = (CodeCache::default(), Estate::default(), HashSet::new());
    for start in &args.folders {
        let candidates = code::candidates(start).map_err(|why| anyhow!(why))?;
        estate.not_checked.extend(candidates.not_checked);
        for folder in candidates.folders {
            let real = folder.canonicalize()?;
            if !estate.used.contains(&real) && seen.insert(real.clone()) {
                let root = args.variables.give(Root {
                    within: Some(start.clone()),
                    workspace: args.workspace.clone(),
                    ..Root::at(&folder)
                })?;
                let linted = read_root(&cache, &root, &real, &mut estate);
                estate.roots.push((real, linted));
            }
        }
    }
    Ok(estate)
}

fn read_root(cache: &CodeCache, root: &Root, real: &Path, estate: &mut Estate) -> Result<LintedRoot, SourceError> {
    let name = StateName::new(&root.folder.display().to_string());
    let label = if name.as_str() == "." { String::new() } else { name.to_string() };
    let unread = |message| SourceError { source: format!("code:{name}"), message, last_success: None };
    let mut read = cache.read(root, Given { label, ..Given::default() }).map_err(unread)?;
    let called = read.parsed.folders.difference(&read.parsed.other_roots).filter(|folder| *folder != real);
    estate.used.extend(called.cloned());
    estate.variables.extend(std::mem::take(&mut read.variables));
    let included = read.includes.iter().filter(|file| file.ends_with(UNIT_FILE));
    estate.used.extend(included.filter_map(|file| Some(file.parent()?.to_owned())));
    let claims: Vec<_> =
        read.evaluation.resources.iter().flat_map(|wanted| &wanted.claims).map(|own| own.claim.clone()).collect();
    read.trace(claims.iter());
    let mut linted = LintedRoot::new(name.clone(), &read.evaluation, read.parsed.code, CLOUDS);
    linted.not_checked.extend(read.parsed.gaps.iter().map(|why| NotChecked::new(&format!("source of {name}"), 1, why)));
    linted.note_assumptions(&read.evaluation, &read.contested);
    let is_among_modules = root.within.iter().any(|start| code::is_among_modules(&root.folder, start));
    linted.is_library = is_among_modules && !read.is_surely_a_root;
    Ok(linted)
}
