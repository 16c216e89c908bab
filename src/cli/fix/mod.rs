//! `flapwatch fix`: gets the finding, and prints its edits or has them made.

mod attempt;
mod diff;
mod states;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail};
use reqwest::Method;

use states::States;

use super::{daemon, plans, print, variables};
use crate::code::Root;
use crate::config::Config;
use crate::model::{Finding, FindingId, FixOption, StateName, Status};
use crate::pipeline::{Mode, Pipeline};
use crate::query::Mask;
use crate::report;
use crate::store::finding;

#[derive(clap::Args)]
pub struct Args {
    /// A finding's id, as `scan`, `check` or the daemon gave it. Pass the same --config, --state or --plan as to that
    id: String,
    /// Another option than the recommended one, such as keep_owner
    #[arg(long)]
    option: Option<String>,
    /// Make the edits in each state's source: all of them, or none
    #[arg(long)]
    write: bool,
    /// Print the edits as a patch for `git apply`. Alone, it changes no file
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    given: plans::Args,
    #[command(flatten)]
    variables: variables::Args,
    #[command(flatten)]
    sensitive: super::sensitive::Args,
}

/// Each state's root module.
type Sources = BTreeMap<StateName, Root>;

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.variables.check_form()?;
    let id = FindingId::new(&args.id.to_lowercase());
    let (whole, mask, mut sources, states) = get(&args, &id).await?;
    let makes_edits = args.write || args.diff;
    // No flag has a sensitive value written into a file.
    let mut finding = if makes_edits { mask } else { args.sensitive.unless_shown(mask) }.hide(whole.clone())?;
    if makes_edits {
        // The options that are left write no such value, and may still compare the code with one.
        let is_left = |option: &FixOption| finding.fix.options.iter().any(|left| left.id == option.id);
        finding.fix.options = whole.fix.options.into_iter().filter(is_left).collect();
    }
    match finding.status {
        Status::Open => {}
        // An earlier --write can end a finding by the code alone.
        Status::Resolved if makes_edits => {
            return write::tell(&args, &format!("{id} is resolved, so there is nothing to write.\n"));
        }
        status => bail!("{id} is {status}, so there is nothing to fix"),
    }
    let options = chosen(&finding, args.option.as_deref())?;
    if makes_edits {
        if options.is_empty() {
            return Err(no_edits(&finding));
        }
        let planned: Vec<_> = args.given.plans.iter().map(|(state, _)| state).collect();
        let mut edited: Vec<_> = options.iter().flat_map(|option| &option.edits).map(|edit| &edit.state).collect();
        edited.sort();
        edited.dedup();
        for (state, folder) in args.given.sources(if planned.is_empty() { &edited } else { &planned })? {
            let known = sources.remove(&state).filter(|root| root.folder == folder);
            sources.insert(state, known.unwrap_or(Root::at(&folder)));
        }
        // Another environment of the same code has other values.
        let takes_part = |state: &StateName| finding.resources.iter().any(|own| own.resource.state == *state);
        let given = |(state, root): (StateName, Root)| {
            (state.clone(), if takes_part(&state) { args.variables.give(root) } else { root })
        };
        let sources = sources.into_iter().map(given).collect();
        let writer = write::Writer { args: &args, sources: &sources, states: &states };
        return crate::code::on_a_deep_stack(|| writer.run(&finding, &options))?;
    }
    let steps = match options.first() {
        Some(option) => {
            let others = finding.fix.options.iter().filter(|other| other.id != option.id);
            let others: String = others.map(|other| format!("\nAnother way: --option {}\n", other.id)).collect();
            report::fix(&finding, option) + &others
        }
        None => report::wrap(&finding.fix.summary, "") + "\n",
    };
    Ok(print(&format!("{}\n\n{steps}", report::wrap(&finding.summary, "")))?)
}

fn no_edits(finding: &Finding) -> anyhow::Error {
    let words = Vec::from_iter(finding.caveat.iter().chain([&finding.fix.summary]).cloned()).join(" ");
    anyhow::anyhow!("{} has no edits, so nothing was written. Its fix is in words only: {words}", finding.id)
}

/// The one that is asked for, or else all of them.
fn chosen<'a>(finding: &'a Finding, asked: Option<&str>) -> anyhow::Result<Vec<&'a FixOption>> {
    let (id, all) = (&finding.id, &finding.fix.options);
    let chosen: Vec<_> = all.iter().filter(|option| asked.is_none_or(|asked| asked == option.id)).collect();
    match asked {
        Some(_) if all.is_empty() => Err(no_edits(finding)),
        Some(asked) if chosen.is_empty() => {
            bail!(
                "{id} has no option `{asked}`; it has {}",
                Vec::from_iter(all.iter().map(|option| option.id.as_str())).join(" and ")
            )
        }
        _ => Ok(chosen),
    }
}

async fn get(args: &Args, id: &FindingId) -> anyhow::Result<(Finding, Mask, Sources, States)> {
    let (finding, mask) = match &args.given.server {
        _ if !args.given.plans.is_empty() => {
            let (report, mask) = args.given.check().await?;
            let finding = report.findings.into_iter().find(|finding| finding.id == *id);
            (
                finding
                    .with_context(|| format!("these plans show no finding with the id `{id}`; `check` lists them"))?,
                mask,
            )
        }
        Some(server) => {
            let request = daemon::request(server, Method::GET, &["drift", id.as_str()])?;
            args.sensitive.refuse()?;
            (daemon::answer(request).await.context("the daemon did not give the finding")?, Mask::default())
        }
        None => return get_here(args, id).await,
    };
    // The daemon's own folders count only where they are on this machine too.
    let roots = finding.resources.iter().filter_map(|involved| {
        let root =
            involved.call.as_ref().map(|call| &call.root).or(involved.source.as_ref().map(|source| &source.root))?;
        let is_here = args.given.server().is_none() || Path::new(root).is_absolute() && Path::new(root).is_dir();
        is_here.then(|| (involved.resource.state.clone(), Root::at(root.as_ref())))
    });
    let mut sources: Sources = roots.collect();
    let config = args.given.setup.config_path().map(Config::load).transpose()?.unwrap_or_default();
    for repository in &config.repositories {
        let edited = finding.fix.options.iter().flat_map(|option| &option.edits).map(|edit| &edit.state);
        sources.extend(edited.filter_map(|state| Some((state.clone(), repository.source_of_state(state)?))));
    }
    for entry in config.states {
        // A daemon may know the same state by another name.
        let own =
            (entry.location.pattern.is_none() && args.given.server().is_none()).then(|| StateName::new(entry.name()));
        let edited = finding.fix.options.iter().flat_map(|option| &option.edits).map(|edit| &edit.state);
        sources.extend(edited.chain(&own).filter_map(|state| Some((state.clone(), entry.source_of_state(state)?))));
    }
    Ok((finding, mask, sources, States::default()))
}

async fn get_here(args: &Args, id: &FindingId) -> anyhow::Result<(Finding, Mask, Sources, States)> {
    let mut setup = args
        .given
        .setup
        .load_or_find()
        .context("`fix` needs the same --config or --state as the scan that gave the id")?;
    // Only a folder that names its state, or that is for the only one, can be placed before the finding is known.
    let only = Vec::from_iter((setup.config.states.len() == 1).then(|| StateName::new(setup.config.states[0].name())));
    for (state, folder) in args.given.sources(&Vec::from_iter(&only))? {
        let entries = setup.config.states.iter_mut().filter(|entry| entry.name() == state.as_str());
        entries.for_each(|entry| entry.set_source(folder.clone()));
    }
    let pipeline = Pipeline::new(setup.config, setup.readers, &setup.http, Mode::Once, Vec::new()).await?;
    // Ids come from the finding's cause, so a new database finds the same one. Edits must rest on today's states.
    if args.write || args.diff || finding::get(&mut *pipeline.store.read().await?, id).await?.is_none() {
        pipeline.scan().await?;
    }
    let finding = finding::get(&mut *pipeline.store.read().await?, id).await?.with_context(|| {
        format!(
            "no finding has the id `{id}`; `scan` lists them. For one that `check` gave, add --plan STATE=PLAN.json"
        )
    })?;
    let search = pipeline.states().await?;
    let sources = search.found.values().filter_map(|own| Some((own.name.clone(), own.source.clone()?))).collect();
    let states = States::of(&search, pipeline.config.backends(&setup.http));
    let mask = Mask::load(&mut *pipeline.store.read().await?).await?;
    pipeline.store.close().await;
    Ok((finding, mask, sources, states))
}
