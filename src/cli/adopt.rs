//! `flapwatch adopt`.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use reqwest::Method;

use super::{daemon, print, scan, search, setup};
use crate::cloud::{CLOUDS, Readers, cloud_of};
use crate::detect::phrase;
use crate::model::{
    Candidate, Filter, Finding, FindingGrant, Glob, NamedGrant, Scope, SourceId, SourceType, Tool, counted,
};
use crate::query::{Mask, Report};
use crate::report::{self, safe};

#[derive(clap::Args)]
#[command(
    after_help = "The keys take * and ?, in any letter case. With no id and no key, every unmanaged grant is printed."
)]
pub struct Args {
    /// Only the grants of these findings
    ids: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    keys: Keys,
    /// `import` blocks and resources, or `[[ignore]]` entries for the config
    #[arg(long, default_value = "hcl")]
    format: Format,
    /// Take the findings from this daemon, in place of a scan. The token is FLAPWATCH_READ_TOKEN
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    setup: setup::Args,
    #[command(flatten)]
    sensitive: super::sensitive::Args,
}

/// The filter's keys about findings.
#[derive(clap::Args, serde::Serialize)]
#[group(skip)]
struct Keys {
    #[arg(long)]
    kind: Option<String>,
    /// `appeared` for the grants that came after the first read
    #[arg(long)]
    cause: Option<String>,
    #[arg(long)]
    severity: Option<String>,
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Hcl,
    Ignore,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let pairs = [search::pairs_of(&args.filter)?, search::pairs_of(&args.keys)?].concat();
    let filter = Filter::parse(&pairs, CLOUDS).map_err(|why| anyhow!(why))?;
    let (report, readers) = findings(&args).await?;
    // Such a state may declare what seems unmanaged, and a second resource for it would be a duplicate or a fight.
    let is_a_state = |source: &str| {
        SourceId::parse(source).is_some_and(|id| matches!(id.r#type, SourceType::State | SourceType::Listing))
    };
    if let Some(error) = report.errors.iter().find(|error| is_a_state(&error.source)) {
        bail!("{} cannot be read, and it may declare some of these grants: {}", error.source, error.message);
    }
    let mut chosen = choose(&report.findings, &args.ids, &filter)?;
    let of_tools = set_aside_for_tools(&mut chosen, &report.findings, &args, &filter);
    let all: usize = chosen.values().map(Vec::len).sum();
    chosen.values_mut().for_each(|grants| grants.retain(|shown| !Mask::has_hidden(shown)));
    chosen.retain(|_, grants| !grants.is_empty());
    if let hidden @ 1.. = all - chosen.values().map(Vec::len).sum::<usize>() {
        eprintln!(
            "not printed: {} with a value that a state marks sensitive; --show-sensitive prints it",
            counted(hidden, "grant")
        );
    }
    let is_left_out =
        |finding: &Finding| finding.can_be_adopted() && cloud_of(&finding.scope).hides_project(&finding.scope);
    if filter.project.is_some() && report.findings.iter().any(is_left_out) {
        eprintln!(
            "not checked: `adopt --project` goes by a scope's name, which leaves buckets out; ask for them by `--scope`"
        );
    }
    let (mut is_whole, mut count, mut all) = (report.errors.is_empty(), 0, all);
    if args.format == Format::Ignore {
        print(&report::presets(&of_tools))?;
        (count, all) = (of_tools.len(), all + of_tools.len());
    } else if !of_tools.is_empty() {
        let tools = phrase::list(of_tools.iter().filter_map(|shown| shown.tool).map(Tool::label), "tools");
        eprintln!(
            "not printed: {} that seem to be kept by {tools}, as Terraform would fight over them. `--format ignore` accepts them, and \
             `--member NAME` imports one anyway.",
            counted(of_tools.len(), "grant")
        );
    }
    for (scope, grants) in &chosen {
        let text = match args.format {
            Format::Ignore => Ok((report::ignores(grants), grants.len())),
            Format::Hcl => imports(readers.as_deref(), scope, grants).await,
        };
        match text {
            Ok((text, printed)) => {
                print(&text)?;
                count += printed;
            }
            Err(why) => {
                eprintln!("error: {}", safe(&format!("{scope}: {why:#}")));
                is_whole = false;
            }
        }
    }
    eprint!("{}", report::gaps(&Report { not_checked: Vec::new(), ..report }));
    eprintln!("{}", tally(count, all, args.format));
    Ok(ExitCode::from(u8::from(!is_whole)))
}

/// Takes out the grants of other tools: those that are not to be imported, or that a preset accepts.
fn set_aside_for_tools(
    chosen: &mut BTreeMap<Scope, Vec<FindingGrant>>,
    findings: &[Finding],
    args: &Args,
    filter: &Filter,
) -> Vec<FindingGrant> {
    let is_given = |finding: &&Finding| args.ids.iter().any(|id| finding.id.as_str().eq_ignore_ascii_case(id));
    // The finding about all that was there at the first read names no role.
    let by_id = findings.iter().filter(is_given).filter(|finding| finding.cause.is_some()).flat_map(|own| &own.grants);
    let by_id = Vec::from_iter(by_id);
    let is_named =
        |shown: &FindingGrant| filter.member.as_ref().and_then(Glob::exact).is_some() || by_id.contains(&shown);
    let is_set_aside = |shown: &mut FindingGrant| match args.format {
        Format::Hcl => shown.tool.is_some() && !is_named(shown),
        // A preset takes more than a filter has chosen.
        Format::Ignore => shown.preset.is_some() && filter.is_empty(),
    };
    chosen.values_mut().flat_map(|grants| Vec::from_iter(grants.extract_if(.., is_set_aside))).collect()
}

fn tally(printed: usize, all: usize, format: Format) -> String {
    let next = match format {
        Format::Hcl => "Put the blocks in a root module whose state is watched. Its plan should only import.",
        Format::Ignore => "Add the entries to the config, and give each its true reason.",
    };
    match all {
        0 => "No unmanaged grant matches.".into(),
        _ if printed == all => format!("{}. {next}", counted(all, "grant")),
        _ => format!("{printed} of {}; the others could not be adopted. {next}", counted(all, "grant")),
    }
}

/// With how many of the grants have a resource.
async fn imports(readers: Option<&Readers>, scope: &Scope, grants: &[FindingGrant]) -> anyhow::Result<(String, usize)> {
    let reader = readers.context("an import needs the cloud's own spelling, so leave out --offline")?.of(scope)?;
    let adoptions = reader.adoptions(scope, &Vec::from_iter(grants.iter().map(|shown| &shown.grant))).await?;
    let adopted = adoptions.iter().filter(|adoption| adoption.resource.is_ok()).map(|adoption| adoption.grants.len());
    Ok((report::imports(scope, grants, &adoptions), adopted.sum::<usize>().min(grants.len())))
}

/// Grant by grant, as one finding has all that a scope had at its first read.
fn choose(findings: &[Finding], ids: &[String], filter: &Filter) -> anyhow::Result<BTreeMap<Scope, Vec<FindingGrant>>> {
    let has_id = |finding: &Finding, id: &String| finding.id.as_str().eq_ignore_ascii_case(id);
    let findings = findings.iter().filter(|finding| finding.can_be_adopted());
    if let Some(id) = ids.iter().find(|id| !findings.clone().any(|finding| has_id(finding, id))) {
        bail!("`{id}` is no open finding about unmanaged grants that are still held; `scan --all` lists them");
    }
    let mut chosen = BTreeMap::<_, Vec<_>>::new();
    for finding in findings.filter(|finding| ids.is_empty() || ids.iter().any(|id| has_id(finding, id))) {
        let mut candidate = Candidate::of(finding, CLOUDS);
        for (shown, named) in finding.grants.iter().zip(std::mem::take(&mut candidate.grants)) {
            candidate.grants = vec![NamedGrant { lets_in: &[], ..named }];
            // An edited document's finding has the earlier version too.
            if shown.present != Some(false) && filter.matches(&candidate) {
                chosen.entry(shown.scope.clone()).or_default().push(shown.clone());
            }
        }
    }
    Ok(chosen)
}

/// As they stand now, with the readers of the clouds unless offline.
async fn findings(args: &Args) -> anyhow::Result<(Report, Option<Arc<Readers>>)> {
    let Some(server) = &args.server else {
        let (report, mask, readers) = scan::once(&args.setup).await?;
        return Ok((args.sensitive.unless_shown(mask).hide(report)?, readers));
    };
    args.sensitive.refuse()?;
    let (mut all, mut after) = (Vec::new(), None);
    loop {
        let query = [("kind", Some("unmanaged".to_owned())), ("limit", Some("1000".to_owned())), ("after", after)];
        let request = daemon::request(server, Method::GET, &["drift"])?.query(&query);
        let mut page: Report = daemon::answer(request).await.context("the daemon did not give its findings")?;
        all.append(&mut page.findings);
        after = page.next.take();
        if after.is_none() {
            return Ok((Report { findings: all, ..page }, args.setup.readers()?.map(Arc::new)));
        }
    }
}
