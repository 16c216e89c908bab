//! Code on disk: finds root modules, reads and evaluates one, and writes the files that `fix --write` has changed.

mod disk;
mod editable;
mod modules;
mod plan;
mod roots;
mod unit;
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use disk::Disk;
pub use disk::{CodeCache, Seen};
pub use editable::{Rewritten, Source, write_all};
pub use modules::Parsed;
use modules::{Walk, code_files, is_downloaded};
pub use plan::{given_by, read_plan};
pub use roots::{candidates, is_among_modules};

use crate::cloud::CLOUDS;
use crate::evaluate::{self, Evaluation, Files, Given, Tree, UNIT_FILE};
use crate::model::{Claim, Layout};

/// A root module or a Terragrunt unit, with what it is run with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Root {
    pub folder: PathBuf,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<(String, String)>,
    /// None where nothing tells.
    pub workspace: Option<String>,
    /// For `lint`: the folder that it was given. Well-known modules then need no download.
    pub within: Option<PathBuf>,
}

#[derive(Default)]
pub struct RootModule {
    pub parsed: Parsed,
    pub evaluation: Evaluation,
    pub seen: Seen,
    /// Of all that it was read from.
    pub digest: String,
    /// It has a backend or configures a provider, as a module for others to call does not.
    pub is_surely_a_root: bool,
    /// The files that it includes, if it is a unit.
    pub includes: Vec<PathBuf>,
    /// The names of its variables.
    pub variables: Vec<String>,
    /// As `Given` has them.
    pub contested: BTreeMap<String, PathBuf>,
}

impl Root {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }
}

/// Code must be read and evaluated in here, and what comes of that must be dropped in here too.
pub fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(evaluate::STACK).spawn_scoped(scope, work)?;
        thread.join().map_err(|_| std::io::Error::other("evaluating the code failed"))
    })
}

impl CodeCache {
    /// The error says why the root module cannot be used at all. What is `given` wins over its files.
    pub fn read(&self, root: &Root, mut given: Given) -> Result<RootModule, String> {
        let disk = Disk::new(self, &root.folder, root.within.as_deref())?;
        let is_unit = disk.exists(UNIT_FILE.as_ref());
        let mut unit = if is_unit { evaluate::unit(&disk, &given.label, CLOUDS)? } else { evaluate::Unit::default() };
        let has_own_files = || !code_files(disk.names(Path::new("")).unwrap_or_default(), disk.root()).is_empty();
        let layout = match is_unit {
            false => Layout::Terraform,
            true if unit.source.is_none() && has_own_files() => Layout::Terragrunt,
            true => Layout::Unit,
        };
        let working = (layout == Layout::Unit).then(|| unit::working_folder(&disk)).flatten().unwrap_or_default();
        let mut walk = Walk::new(&disk, &working, root.within.is_some());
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
        parsed.gaps.extend(variables::load(&disk, root, &unit.var_files, &mut given));
        given.contested.retain(|name, _| !passed.contains_key(name));
        // A unit's inputs still tell where a value is written.
        let is_input = |given: &Given, name: &String| matches!(given.variables.get(name), Some(evaluate::Setting::Input { value, .. }) if value.is_known());
        let passed: Vec<_> = passed.into_iter().filter(|(name, _)| !is_input(&given, name)).collect();
        given.variables.extend(passed);
        let is_surely_a_root = is_unit || tree.module.has_backend || !tree.module.providers.is_empty();
        let variables = tree.module.variables.keys().cloned().collect();
        let evaluation = evaluate::evaluate(Rc::new(tree), &disk, &given, CLOUDS);
        parsed.code.calls = evaluation
            .origins
            .calls(|at| !is_downloaded(at.file.as_ref()) && (at.file == UNIT_FILE || parsed.files.contains(&at.file)));
        Ok(RootModule {
            parsed,
            evaluation,
            seen: disk.seen(),
            digest: disk.digest(),
            is_surely_a_root,
            includes: unit.includes,
            variables,
            contested: given.contested,
        })
    }
}

impl RootModule {
    /// Has the code tell which input each of these comes through.
    pub fn trace<'a>(&mut self, claims: impl Iterator<Item = &'a Claim>) {
        let code = &mut self.parsed.code;
        for claim in claims.filter(|_| !code.calls.is_empty()) {
            // Of a resource with several claims, one that an input names tells most.
            let is_told = code.origins.get(&claim.address).is_some_and(|origin| !origin.written.is_empty());
            let origin = self.evaluation.origins.of(claim, &code.calls).filter(|_| !is_told);
            code.origins.extend(origin.map(|origin| (claim.address.clone(), origin)));
        }
        let traced: HashSet<_> = code.origins.values().map(|origin| &origin.module).collect();
        code.calls.retain(|module, _| {
            traced.contains(module) || code.unread.iter().any(|start| start.trim_end_matches('.') == module.as_str())
        });
    }
}
