//! Makes one option's edits in memory, and proves them on the code of every state that they reach.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Sources, States};
use crate::cli::plans;
use crate::clock;
use crate::cloud::CLOUDS;
use crate::code::{CodeCache, Rewritten, Root, Source, given_by, read_plan};
use crate::config::Config;
use crate::evaluate::Given;
use crate::lint::LintedRoot;
use crate::model::{Act, Address, Edit, Finding, FixOption, StateName};
use crate::proof::{Affected, InState, Proof, Version, unforgotten};
use crate::rewrite::{self, Code, Manner};
use crate::terraform::{PlanFile, parse_state, recorded_in};

pub struct Estate<'a> {
    sources: &'a Sources,
    states: &'a States,
    plans: &'a [(StateName, PathBuf)],
    cache: CodeCache,
    /// Each is read when it is first needed.
    current: BTreeMap<&'a StateName, OnceCell<Result<Current, String>>>,
}

pub struct Proven {
    pub files: Vec<Rewritten>,
    /// The states that the option has no edit for, and whose resources change all the same.
    pub also_changed: Vec<StateName>,
}

impl Proven {
    fn of(files: Vec<Rewritten>, affected: &[Affected], option: &FixOption) -> Self {
        let addresses =
            |version: &Version| Vec::from_iter(version.evaluation.resources.iter().map(|own| own.address.clone()));
        let changed = affected.iter().filter(|state| addresses(state.before) != addresses(&state.after));
        let others = changed.filter(|state| option.edits.iter().all(|edit| edit.state != *state.name));
        Self { files, also_changed: others.map(|state| state.name.clone()).collect() }
    }
}

/// A state's code as it is on disk.
struct Current {
    version: Version,
    set_in: BTreeMap<String, String>,
    in_state: Option<InState>,
}

/// An edit that is to be made, with all that it is made in.
struct Planned<'a> {
    edit: &'a Edit,
    source: Source,
    /// The other states that are made from the same folder.
    others: Vec<&'a StateName>,
    also_forgotten: Vec<Address>,
}

impl<'a> Estate<'a> {
    pub fn new(sources: &'a Sources, states: &'a States, plans: &'a [(StateName, PathBuf)]) -> Self {
        let current = sources.keys().map(|name| (name, OnceCell::new())).collect();
        Self { sources, states, plans, cache: CodeCache::default(), current }
    }

    /// Whether the code has all of the edit already.
    pub fn has(&self, edit: &Edit) -> bool {
        let read = self.source(&edit.state).and_then(|source| Ok((source, self.current(&edit.state)?)));
        read.is_ok_and(|(source, current)| rewrite::is_made(edit, &source.files, &current.set_in))
    }

    /// For an edit that it has: a resource that the edit moves, and that the code still declares. Terraform refuses that.
    pub fn half_made(&self, edit: &Edit) -> Option<&Address> {
        let evaluation = &self.current(&edit.state).ok()?.version.evaluation;
        let mut declared = evaluation.resources.iter().map(|wanted| &wanted.address);
        declared.find(|address| evaluation.moves.contains_key(address.as_str()))
    }

    /// In the first manner that can be proven. The error is that of the last one that got as far as the proof.
    pub fn attempt(&self, finding: &Finding, option: &FixOption) -> Result<Proven, String> {
        let mut planned = self.planned(option)?;
        let proof =
            Proof { finding, option, clouds: CLOUDS, settings: Config::default().detect.settings(), now: clock::now() };
        let (mut unmade, mut unproven) = (None, None);
        for manners in manners(planned.len()) {
            planned.iter_mut().for_each(|own| own.also_forgotten.clear());
            let made = self.made(&planned, &manners).and_then(|files| {
                let mut affected = self.affected(finding, &files)?;
                if !add_what_else_to_forget(&mut planned, &affected) {
                    return Ok((files, affected));
                }
                let files = self.made(&planned, &manners)?;
                affected = self.affected(finding, &files)?;
                Ok((files, affected))
            });
            match made.map(|(files, affected)| proof.check(&affected).map(|()| Proven::of(files, &affected, option))) {
                Ok(Ok(proven)) => return Ok(proven),
                Ok(Err(why)) => unproven = Some(why),
                Err(why) => unmade = unmade.or(Some(why)),
            }
        }
        Err(unproven.or(unmade).unwrap_or_default())
    }

    fn planned<'b>(&'b self, option: &'b FixOption) -> Result<Vec<Planned<'b>>, String> {
        if option.edits.is_empty() {
            return Err("it has no edits of its own".into());
        }
        let mut planned: Vec<Planned> = Vec::new();
        // An edit with nothing for the code only asks for an apply.
        for edit in option.edits.iter().filter(|edit| edit.changes_code()) {
            let in_state = |why: String| format!("in state {}, {why}", edit.state);
            let source = self.source(&edit.state).map_err(in_state)?;
            if self.states.partly_watched.contains(&source.folder) {
                return Err(in_state("its source may serve a state that is not watched, so the edit cannot be checked; `scan` and the config's `exclude` tell which".into()));
            }
            let is_there = |root: &Root| root.folder.canonicalize().is_ok_and(|folder| folder == source.folder);
            let others = Vec::from_iter(
                self.sources.iter().filter(|(name, root)| **name != edit.state && is_there(root)).map(|(name, _)| name),
            );
            if others.is_empty() && edit.patch.as_ref().is_some_and(|patch| patch.shares_source) {
                return Err(in_state("its source serves other states too, and the edit cannot be checked for those here; run `fix` with the config that has them".into()));
            }
            // With the user's own expressions, one edit serves each state of the folder.
            if planned.iter().all(|earlier| earlier.source.folder != source.folder) {
                planned.push(Planned { edit, source, others, also_forgotten: Vec::new() });
            }
        }
        Ok(planned)
    }

    fn made(&self, planned: &[Planned], manners: &[Manner]) -> Result<Vec<Rewritten>, String> {
        let mut files = Vec::new();
        for (Planned { edit, source, others, also_forgotten }, manner) in planned.iter().zip(manners) {
            let (root, current) = (self.root(&edit.state)?, self.current(&edit.state)?);
            let value_of = self.cache.evaluator(root, self.given(&edit.state))?;
            let (evaluation, set_in, is_shared) = (&current.version.evaluation, &current.set_in, !others.is_empty());
            let code = Code {
                files: &source.files,
                clouds: CLOUDS,
                evaluation,
                set_in,
                value_of: &value_of,
                is_shared,
                also_forgotten,
            };
            let made = rewrite::make(edit, &code, *manner)
                .and_then(|made| made.into_iter().map(|file| source.rewritten(file)).collect::<Result<Vec<_>, _>>());
            files.extend(made.map_err(|why| format!("in state {}, {why}", edit.state))?);
        }
        Ok(files)
    }

    /// The finding's states, and each that reads one of these files.
    fn affected(&self, finding: &Finding, files: &[Rewritten]) -> Result<Vec<Affected<'_>>, String> {
        let (edited, mut affected) = (CodeCache::with_edits(files), Vec::new());
        for (name, root) in self.sources {
            let takes_part = finding.resources.iter().any(|own| own.resource.state == *name);
            let reads_one = || {
                self.cache
                    .outline(root)
                    .is_ok_and(|own| files.iter().any(|file| own.seen.has(&root.folder, &file.path)))
            };
            // Code that cannot be read at all is not made from a folder that can.
            if (takes_part || reads_one())
                && let Ok(Current { version, in_state, .. }) = self.current(name)
            {
                let after = self.read(name, &edited).map_err(|why| format!("in state {name}, {why}"))?.0;
                affected.push(Affected { name, before: version, after, in_state: in_state.as_ref() });
            }
        }
        Ok(affected)
    }

    fn root(&self, state: &StateName) -> Result<&Root, String> {
        self.sources
            .get(state)
            .ok_or(format!("it has no `source`. Set that in the config, or pass --source {state}=DIR"))
    }

    fn source(&self, state: &StateName) -> Result<Source, String> {
        let set_in = self.current(state).map(|current| current.set_in.values());
        Source::read(&self.root(state)?.folder, set_in.into_iter().flatten())
    }

    fn current(&self, state: &StateName) -> Result<&Current, String> {
        self.root(state)?;
        let read = || {
            self.read(state, &self.cache).map(|(version, set_in)| Current {
                version,
                set_in,
                in_state: self.in_state(state),
            })
        };
        self.current[state].get_or_init(read).as_ref().map_err(Clone::clone)
    }

    fn read(&self, name: &StateName, cache: &CodeCache) -> Result<(Version, BTreeMap<String, String>), String> {
        let read = cache.read(self.root(name)?, self.given(name))?;
        let linted = LintedRoot::new(name.clone(), &read.evaluation, read.parsed.code, CLOUDS);
        let version = Version { evaluation: read.evaluation, linted, gaps: read.parsed.gaps };
        Ok((version, read.set_in))
    }

    fn in_state(&self, name: &StateName) -> Option<InState> {
        let mut all = InState::new();
        if let Some(bytes) = self.plan(name) {
            let steps =
                read_plan(&bytes, None, &self.cache).ok()?.steps.into_iter().filter(|step| step.act != Act::Create);
            steps.for_each(|step| all.entry(step.address).or_default().extend(step.before));
            return Some(all);
        }
        let bytes = self.states.bytes(name)?;
        let state = if bytes.is_empty() { Default::default() } else { parse_state(bytes, CLOUDS).ok()? };
        all.extend(state.odd.into_iter().map(|address| (address, Vec::new())));
        for (scope, claims) in state.claims {
            claims
                .into_iter()
                .for_each(|claim| all.entry(claim.address.clone()).or_default().push((scope.clone(), claim)));
        }
        Some(all)
    }

    fn plan(&self, name: &StateName) -> Option<Vec<u8>> {
        plans::read_bytes(&self.plans.iter().find(|(own, _)| own == name)?.1).ok()
    }

    /// With neither its plan nor its state at hand, the code has to tell all by itself.
    fn given(&self, state: &StateName) -> Given {
        let by_plan =
            self.plan(state).and_then(|bytes| Some(given_by(&PlanFile::parse(&PlanFile::text(&bytes).ok()?).ok()?)));
        let recorded = || self.states.bytes(state).map(|bytes| recorded_in(bytes, CLOUDS)).unwrap_or_default();
        Given {
            label: state.to_string(),
            ..by_plan.unwrap_or_else(|| Given { recorded: recorded(), ..Given::default() })
        }
    }
}

/// A manner for each edit: all in place, then each one wrapped, then all wrapped.
fn manners(edits: usize) -> Vec<Vec<Manner>> {
    let wrapping = |is_wrapped: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..edits).map(|index| if is_wrapped(index) { Manner::Wrapped } else { Manner::InPlace }))
    };
    let each = (0..edits).filter(|_| edits > 1).map(|one| wrapping(&|index| index == one));
    [wrapping(&|_| false)].into_iter().chain(each).chain([wrapping(&|_| true)]).collect()
}

/// A switch in a module's call drops each instance of a block, and another state of the folder has its own. Says whether
/// there were any.
fn add_what_else_to_forget(planned: &mut [Planned], affected: &[Affected]) -> bool {
    for own in planned.iter_mut() {
        let others = affected.iter().filter(|state| own.others.contains(&state.name));
        let expects = own.edit.patch.iter().flat_map(|patch| &patch.expects);
        let blocks: BTreeSet<_> = expects.map(|expected| expected.place.block.block()).collect();
        let lost: BTreeSet<_> =
            others.flat_map(unforgotten).filter(|address| blocks.contains(&address.block())).collect();
        own.also_forgotten = Vec::from_iter(lost);
    }
    planned.iter().any(|own| !own.also_forgotten.is_empty())
}
