//! `fix --write` and `fix --diff`: picks the option, makes it, and says what is left to do.

use std::path::Path;

use anyhow::{anyhow, bail};

use super::{Args, Sources, States, diff};
use crate::cli::{plans, print};
use crate::cloud::CLOUDS;
use crate::code::{CodeCache, Rewritten, Root, Source, given_by, write_all};
use crate::evaluate::Given;
use crate::model::{Edit, Finding, FixOption, StateName};
use crate::query::for_the_log;
use crate::report::{self, safe};
use crate::rewrite;
use crate::terraform::{PlanFile, recorded_in};

pub struct Writer<'a> {
    pub args: &'a Args,
    pub sources: &'a Sources,
    pub states: &'a States,
}

impl Writer<'_> {
    pub fn run(&self, finding: &Finding, options: &[&FixOption]) -> anyhow::Result<()> {
        let args = self.args;
        let folders = &self.sources.iter().map(|(state, root)| (state.clone(), root.folder.clone())).collect();
        let is_made = |option: &&FixOption| {
            let is_made = |edit: &Edit| {
                !edit.changes_code() || self.read(edit).is_ok_and(|source| rewrite::is_made(edit, &source.files))
            };
            option.edits.iter().any(Edit::changes_code) && option.edits.iter().all(is_made)
        };
        // One option on top of another could take a grant away.
        if let Some(made) = finding.fix.options.iter().find(is_made) {
            let start = format!("Option {} is in the code already, so nothing was written.", made.id);
            return tell(args, &format!("{start}\n{}", report::left_to_do(made, folders)));
        }
        let mut refusals = String::new();
        for option in options {
            let files = match self.rewritten(option) {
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
                diff::print(&files, args.sensitive.show_sensitive)?;
            }
            let verb = if args.write { "Changed" } else { "Would change" };
            let changed: String = files.iter().map(|file| format!("{verb} {}\n", safe(&shown(&file.path)))).collect();
            let summary = report::wrap(&format!("Option {}: {}", option.id, option.summary), "");
            return tell(args, &format!("{refusals}{summary}\n\n{changed}{}", report::left_to_do(option, folders)));
        }
        eprint!("{}", for_the_log(&refusals));
        bail!("nothing was written. Without --write and --diff, `flapwatch fix {}` prints the steps", finding.id)
    }

    fn root(&self, state: &StateName) -> Result<&Root, String> {
        self.sources
            .get(state)
            .ok_or(format!("it has no `source`. Set that in the config, or pass --source {state}=DIR"))
    }

    fn read(&self, edit: &Edit) -> Result<Source, String> {
        Source::read(&self.root(&edit.state)?.folder)
    }

    fn rewritten(&self, option: &FixOption) -> Result<Vec<Rewritten>, String> {
        let (mut files, cache) = (Vec::new(), CodeCache::default());
        if option.edits.is_empty() {
            return Err("it has no edits of its own".into());
        }
        // An edit with nothing for the code only asks for an apply.
        for edit in option.edits.iter().filter(|edit| edit.changes_code()) {
            let make = || -> Result<Vec<Rewritten>, String> {
                let source = self.read(edit)?;
                self.refuse_if_others_use(&source.folder, &edit.state, &cache)?;
                let evaluation = cache.read(self.root(&edit.state)?, self.given(&edit.state))?.evaluation;
                rewrite::make(edit, &source.files, &evaluation)?
                    .into_iter()
                    .map(|file| source.rewritten(file))
                    .collect()
            };
            files.extend(make().map_err(|why| format!("in state {}, {why}", edit.state))?);
        }
        Ok(files)
    }

    /// With neither its plan nor its state at hand, the code has to tell all by itself.
    fn given(&self, state: &StateName) -> Given {
        let by_plan = self.args.given.plans.iter().find(|(own, _)| own == state).and_then(|(_, file)| {
            let bytes = plans::read_bytes(file).ok()?;
            Some(given_by(&PlanFile::parse(&PlanFile::text(&bytes).ok()?).ok()?))
        });
        let recorded = || self.states.get(state).map(|bytes| recorded_in(bytes, CLOUDS)).unwrap_or_default();
        by_plan.unwrap_or_else(|| Given { recorded: recorded(), ..Given::default() })
    }

    /// An edit has one state's values in it, and would give them to every state that is made from the folder.
    fn refuse_if_others_use(&self, folder: &Path, state: &StateName, cache: &CodeCache) -> Result<(), String> {
        for (other, root) in self.sources.iter().filter(|(other, _)| *other != state) {
            if root.folder.canonicalize().is_ok_and(|root| root == folder) {
                return Err(format!("its source serves other states too, such as {other}"));
            } else if cache.read(root, Given::default()).is_ok_and(|read| read.parsed.folders.contains(folder)) {
                return Err(format!("the source of state {other} calls its source as a module"));
            }
        }
        Ok(())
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
