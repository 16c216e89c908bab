//! Code on disk: finds root modules, reads and evaluates one, and writes the files that `fix --write` has changed.

mod disk;
mod editable;
mod load;
mod modules;
mod outline;
mod plan;
mod roots;
mod unit;
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use disk::Disk;
pub use disk::{CodeCache, Seen, names_in, read as read_file};
pub use editable::{Rewritten, Source, write_all};
pub use modules::Parsed;
use modules::is_downloaded;
pub use outline::Outline;
pub use plan::{given_by, read_plan};
pub use roots::{Roots, is_among_modules};

use crate::cloud::CLOUDS;
use crate::evaluate::{self, Answer, Evaluation, Given, UNIT_FILE};
use crate::model::Claim;

/// A root module or a Terragrunt unit, with what it is run with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Root {
    pub folder: PathBuf,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<(String, String)>,
    /// None where nothing tells.
    pub workspace: Option<String>,
    /// What Terragrunt's `get_env` gives.
    pub environment: BTreeMap<String, String>,
    /// The folder in which it was found, which stands for its repository if it is in none.
    pub within: Option<PathBuf>,
    /// For code that no state is held against: a well-known module that is not downloaded is taken to be as usual.
    pub uses_stand_ins: bool,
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
    /// The folders that are a part of it, and so no root modules.
    pub uses: Vec<PathBuf>,
    /// The names of its variables.
    pub variables: Vec<String>,
    /// As `Given` has them.
    pub contested: BTreeMap<String, PathBuf>,
    /// For each variable that a file sets, that file.
    pub set_in: BTreeMap<String, String>,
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
        let loaded = load::load(&disk, root, &mut given)?;
        let (is_surely_a_root, uses) = (loaded.is_surely_a_root(), loaded.uses(&disk));
        let (variables, mut parsed) = (loaded.tree.module.variables.keys().cloned().collect(), loaded.parsed);
        let evaluation = evaluate::evaluate(Rc::new(loaded.tree), &disk, &given, CLOUDS);
        parsed.code.calls = evaluation
            .origins
            .calls(|at| !is_downloaded(at.file.as_ref()) && (at.file == UNIT_FILE || parsed.files.contains(&at.file)));
        Ok(RootModule {
            parsed,
            evaluation,
            seen: disk.seen(),
            digest: disk.digest(),
            is_surely_a_root,
            uses,
            variables,
            set_in: given
                .variables
                .iter()
                .filter_map(|(name, own)| Some((name.clone(), own.file()?.to_owned())))
                .collect(),
            contested: given.contested,
        })
    }

    /// Gives the value that an expression would have in the root module.
    pub fn evaluator<'a>(&'a self, root: &Root, mut given: Given) -> Result<impl Fn(&str) -> Answer + use<'a>, String> {
        let disk = Disk::new(self, &root.folder, root.within.as_deref())?;
        let tree = Rc::new(load::load(&disk, root, &mut given)?.tree);
        Ok(move |expression: &str| evaluate::answer(expression, tree.clone(), &disk, &given, CLOUDS))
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
