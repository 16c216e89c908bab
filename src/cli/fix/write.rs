//! `fix --write` and `fix --diff`: picks the option, makes it, and says what is left to do.

use std::path::Path;

use anyhow::{anyhow, bail};

use super::{Args, Sources, diff};
use crate::backend::{CodeCache, Rewritten, Source, write_all};
use crate::cli::print;
use crate::model::{Edit, Finding, FixOption, StateName};
use crate::report::{self, safe};
use crate::rewrite;

pub fn run(args: &Args, finding: &Finding, options: &[&FixOption], sources: &Sources) -> anyhow::Result<()> {
    let is_made = |option: &&FixOption| {
        let is_made = |edit: &Edit| {
            !edit.changes_code() || read(edit, sources).is_ok_and(|source| rewrite::is_made(edit, &source.files))
        };
        option.edits.iter().any(Edit::changes_code) && option.edits.iter().all(is_made)
    };
    // One option on top of another could take a grant away.
    if let Some(made) = finding.fix.options.iter().find(is_made) {
        let start = format!("Option {} is in the code already, so nothing was written.", made.id);
        return tell(args, &format!("{start}\n{}", report::left_to_do(made, sources)));
    }
    let mut refusals = String::new();
    for option in options {
        let files = match rewritten(option, sources) {
            Ok(files) => files,
            Err(why) => {
                refusals += &report::wrap(&format!("Option {} cannot be written: {why}.", option.id), "  ");
                refusals += "\n";
                continue;
            }
        };
        if args.write {
            write_all(&files).map_err(|why| anyhow!("nothing was written: {why}"))?;
        }
        if args.diff {
            diff::print(&files)?;
        }
        let verb = if args.write { "Changed" } else { "Would change" };
        let changed: String = files.iter().map(|file| format!("{verb} {}\n", safe(&shown(&file.path)))).collect();
        let summary = report::wrap(&format!("Option {}: {}", option.id, option.summary), "");
        return tell(args, &format!("{refusals}{summary}\n\n{changed}{}", report::left_to_do(option, sources)));
    }
    eprint!("{refusals}");
    bail!("nothing was written. Without --write and --diff, `flapwatch fix {}` prints the steps", finding.id)
}

/// With --diff, the standard output has the patch alone.
pub fn tell(args: &Args, text: &str) -> anyhow::Result<()> {
    if args.diff {
        eprint!("{text}");
        return Ok(());
    }
    Ok(print(text)?)
}

fn shown(path: &Path) -> String {
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn read(edit: &Edit, sources: &Sources) -> Result<Source, String> {
    let state = &edit.state;
    Source::read(
        sources
            .get(state)
            .ok_or(format!("it has no `source`. Set that in the config, or pass --source {state}=DIR"))?,
    )
}

fn rewritten(option: &FixOption, sources: &Sources) -> Result<Vec<Rewritten>, String> {
    let mut files = Vec::new();
    if option.edits.is_empty() {
        return Err("it has no edits of its own".into());
    }
    // An edit with nothing for the code only asks for an apply.
    for edit in option.edits.iter().filter(|edit| edit.changes_code()) {
        let make = || -> Result<Vec<Rewritten>, String> {
            let source = read(edit, sources)?;
            refuse_if_others_use(&source.folder, &edit.state, sources)?;
            rewrite::make(edit, &source.files)?.into_iter().map(|file| source.rewritten(file)).collect()
        };
        files.extend(make().map_err(|why| format!("in state {}, {why}", edit.state))?);
    }
    Ok(files)
}

/// An edit has one state's values in it, and would give them to every state that is made from the folder.
fn refuse_if_others_use(folder: &Path, state: &StateName, sources: &Sources) -> Result<(), String> {
    let cache = CodeCache::default();
    for (other, root) in sources.iter().filter(|(other, _)| *other != state) {
        if root.canonicalize().is_ok_and(|root| root == folder) {
            return Err(format!("its source serves other states too, such as {other}"));
        } else if cache.read(root).is_ok_and(|read| read.folders.contains(folder)) {
            return Err(format!("the source of state {other} calls its source as a module"));
        }
    }
    Ok(())
}
