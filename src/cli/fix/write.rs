//! `fix --write` and `fix --diff`: picks the option, makes it, and says what is left to do.

use std::path::Path;

use anyhow::{anyhow, bail};

use super::attempt::{Estate, Proven};
use super::{Args, Sources, States, diff};
use crate::cli::print;
use crate::code::write_all;
use crate::fix::as_written;
use crate::model::{Edit, Finding, FixOption};
use crate::query::for_the_log;
use crate::report::{self, safe};

pub struct Writer<'a> {
    pub args: &'a Args,
    pub sources: &'a Sources,
    pub states: &'a States,
}

impl Writer<'_> {
    pub fn run(&self, finding: &Finding, options: &[&FixOption]) -> anyhow::Result<()> {
        let (args, estate) = (self.args, Estate::new(self.sources, self.states, &self.args.given.plans));
        let folders = &self.sources.iter().map(|(state, root)| (state.clone(), root.folder.clone())).collect();
        let is_made = |option: &&FixOption| {
            option.edits.iter().any(Edit::changes_code)
                && option.edits.iter().all(|edit| !edit.changes_code() || estate.has(edit))
        };
        // One option on top of another could take a grant away.
        if let Some(made) = finding.fix.options.iter().find(is_made) {
            if let Some(address) = made.edits.iter().find_map(|edit| estate.half_made(edit)) {
                bail!(
                    "option {} is half made: the code moves {address}, and still declares it. Undo that change, and try again",
                    made.id
                );
            }
            let start = format!("Option {} is in the code already, so nothing was written.", made.id);
            return tell(args, &format!("{start}\n{}", report::left_to_do(made, folders)));
        }
        let mut refusals = String::new();
        for option in options {
            let Proven { files, also_changed } = match estate.attempt(finding, option) {
                Ok(proven) => proven,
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
                diff::print(&files, args.sensitive.show_sensitive)?;
            }
            let verb = if args.write { "Changed" } else { "Would change" };
            let changed: String = files.iter().map(|file| format!("{verb} {}\n", safe(&shown(&file.path)))).collect();
            let summary = report::wrap(&format!("Option {}: {}", option.id, as_written(&option.summary)), "");
            let others: String = also_changed
                .iter()
                .map(|state| safe(&format!("Then apply state {state} too, as it has the same code.")) + "\n")
                .collect();
            let left = report::left_to_do(option, folders) + if others.is_empty() { "" } else { "\n" } + &others;
            return tell(args, &format!("{refusals}{summary}\n\n{changed}{left}"));
        }
        eprint!("{}", for_the_log(&refusals));
        bail!("nothing was written. Without --write and --diff, `flapwatch fix {}` prints the steps", finding.id)
    }
}

/// With --diff, the standard output has the patch alone.
pub fn tell(args: &Args, text: &str) -> anyhow::Result<()> {
    let text = &for_the_log(text);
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
