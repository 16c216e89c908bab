//! Reads a root module or a Terragrunt unit with all that it calls, and gathers the values of its variables.

use std::path::{Path, PathBuf};

use super::disk::Disk;
use super::modules::{Parsed, Walk, code_files};
use super::{Root, unit, variables};
use crate::cloud::CLOUDS;
use crate::evaluate::{self, Files, Given, Setting, Tree, UNIT_FILE};
use crate::model::Layout;

pub struct Loaded {
    pub tree: Tree,
    pub parsed: Parsed,
    /// Terragrunt's copy of a unit's module. It is empty where there is none.
    pub working: PathBuf,
    /// The files that it includes, if it is a unit.
    includes: Vec<PathBuf>,
}

/// The error says why the root module cannot be used at all. What is `given` already wins over its files.
pub fn load(disk: &Disk, root: &Root, given: &mut Given) -> Result<Loaded, String> {
    given.environment.clone_from(&root.environment);
    let is_unit = disk.exists(UNIT_FILE.as_ref());
    let mut unit = if is_unit { evaluate::unit(disk, given, CLOUDS)? } else { evaluate::Unit::default() };
    let has_own_files = || !code_files(disk.names(Path::new("")).unwrap_or_default(), disk.root()).is_empty();
    let layout = match is_unit {
        false => Layout::Terraform,
        true if unit.source.is_none() && has_own_files() => Layout::Terragrunt,
        true => Layout::Unit,
    };
    let working = (layout == Layout::Unit).then(|| unit::working_folder(disk)).flatten().unwrap_or_default();
    let mut walk = Walk::new(disk, &working, root.uses_stand_ins);
    (walk.parsed.code.root, walk.parsed.code.layout) = (root.folder.display().to_string(), layout);
    let tree = if layout == Layout::Unit {
        let folder = unit::module_folder(disk.root(), unit.source.as_deref(), &working);
        let tree = folder.and_then(|folder| walk.module(&folder, &[], &unit.generated));
        let tree = tree.or_else(|why| walk.stand_in(unit.source.as_deref().unwrap_or_default()).ok_or(why));
        tree.map_err(|why| walk.parsed.leave(String::new(), why)).unwrap_or_else(|()| Tree::default())
    } else {
        walk.module(Path::new(""), &[], &unit.generated)?
    };
    let mut parsed = walk.parsed;
    let passed = std::mem::replace(&mut given.variables, std::mem::take(&mut unit.inputs));
    (given.doubt, given.workspace) = (unit.doubt, root.workspace.clone());
    given.unit_line = (layout == Layout::Unit).then_some(unit.line);
    parsed.gaps.extend(variables::load(disk, root, &unit.var_files, given));
    given.contested.retain(|name, _| !passed.contains_key(name));
    // A unit's inputs still tell where a value is written.
    let is_input = |given: &Given, name: &String| matches!(given.variables.get(name), Some(Setting::Input { value, .. }) if value.is_known());
    let passed: Vec<_> = passed.into_iter().filter(|(name, _)| !is_input(given, name)).collect();
    given.variables.extend(passed);
    Ok(Loaded { tree, parsed, working, includes: unit.includes })
}

impl Loaded {
    /// It has a backend or configures a provider, as a module for others to call does not.
    pub fn is_surely_a_root(&self) -> bool {
        let module = &self.tree.module;
        self.parsed.code.layout != Layout::Terraform || module.backend.is_some() || !module.providers.is_empty()
    }

    /// The folders that are a part of it, and so no root modules: the modules that it calls, and a parent that it includes.
    pub fn uses(&self, disk: &Disk) -> Vec<PathBuf> {
        let called = self.parsed.folders.difference(&self.parsed.other_roots).filter(|folder| *folder != disk.root());
        let included = self.includes.iter().filter(|file| file.ends_with(UNIT_FILE)).filter_map(|file| file.parent());
        called.cloned().chain(included.map(Path::to_owned)).collect()
    }
}
