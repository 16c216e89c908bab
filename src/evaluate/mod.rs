//! What code wants: its resources' instances, and their claims. It runs nothing, and reads files only through [`Files`].
//!
//! A value is known, a symbol, or unknown. A known value is the one that Terraform would give, and where that cannot be
//! promised it is unknown. Each name is evaluated once, and only when a resource that grants something needs it.

mod answer;
mod backend;
mod convert;
mod expression;
mod functions;
mod instances;
mod json;
mod limits;
mod marks;
mod module;
mod open;
mod operators;
mod origins;
mod providers;
mod read;
mod references;
mod resource;
mod terragrunt;
mod types;
mod value;
mod variables;
mod walk;
mod wanted;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use answer::{Answer, answer};
pub use backend::{BackendBlock, backend};
pub use module::{Declared, Module, Tree};
pub use terragrunt::{UNIT_FILE, Unit, unit, unit_backend};
pub use value::Reason;
pub use variables::{Setting, WORKSPACE};
pub use walk::Evaluation;
pub use wanted::{Assumed, Wanted, WantedClaim};

use crate::model::Clouds;
use crate::terraform::{CodeFile, Recorded};

/// References can nest deeply within the limits, and a debug build needs this much for that. Only what is used is taken.
pub const STACK: usize = 256 << 20;

/// The repository, as far as code may see it. A path that is not absolute starts at the root module's folder.
pub trait Files {
    /// Both are absolute, with no link in them.
    fn root(&self) -> &Path;
    fn repository(&self) -> &Path;
    fn exists(&self, path: &Path) -> bool;
    /// Only of a file inside the repository.
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, Unread>;
    /// The files in and below a folder of the repository, each by its path from there.
    fn names_below(&self, folder: &Path, depth: usize) -> Result<Vec<String>, Unread>;
    /// Of a file that the code names, as in an `include`.
    fn code(&self, path: &Path) -> Result<Arc<CodeFile>, String>;
}

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("there is no such file")]
    Absent,
    #[error("{0}")]
    Other(String),
}

/// What a root module is evaluated with.
#[derive(Default)]
pub struct Given {
    pub variables: BTreeMap<String, Setting>,
    /// Each variable that is also set in a file which a pipeline may pass, with that file.
    pub contested: BTreeMap<String, PathBuf>,
    /// Why there may be values for the others too.
    pub doubt: Option<Reason>,
    pub workspace: Option<String>,
    /// What Terragrunt's `get_env` gives.
    pub environment: BTreeMap<String, String>,
    /// It tells this root module's symbols from another's. It is empty where there is only one.
    pub label: String,
    /// The state or the plan, where one is at hand.
    pub recorded: Recorded,
    /// The code is what a plan tells of it.
    pub is_from_references: bool,
    /// For a Terragrunt unit, the line of its `inputs`.
    pub unit_line: Option<usize>,
}

/// An index into the evaluator's frames.
type FrameId = usize;

/// One instance of a module, or one file of Terragrunt's.
struct Frame {
    tree: Rc<Tree>,
    /// The start of the addresses in it, as in `module.a["b"].`.
    prefix: String,
    /// The call, and where its arguments stand.
    caller: Option<(Declared, expression::Env)>,
    config: Option<Rc<terragrunt::Config>>,
}

struct Evaluator<'a> {
    files: &'a dyn Files,
    given: &'a Given,
    clouds: Clouds,
    frames: Vec<Frame>,
    resources: Vec<Rc<resource::Resource>>,
    inputs: Vec<variables::Input>,
    /// None while it is being evaluated, which is how a cycle shows.
    values: HashMap<references::Named, Option<value::Outcome>>,
    instances: HashMap<(FrameId, String), Rc<instances::Instances>>,
    instance_count: usize,
    unknown_count: usize,
    budget: limits::Budget,
    depth: usize,
    /// These three are about the argument of a `try` or a `can` that is being evaluated.
    is_trying: bool,
    /// It has used something that is not known, so Terraform may refuse it after all.
    may_have_failed: bool,
    /// Of what made it fail.
    refusal_marks: marks::Marks,
    /// The variables that `get_env` was asked for, and that have no value.
    unset_environment: BTreeSet<String>,
}

impl<'a> Evaluator<'a> {
    fn new(files: &'a dyn Files, given: &'a Given, clouds: Clouds) -> Self {
        Self {
            files,
            given,
            clouds,
            frames: Vec::new(),
            resources: Vec::new(),
            inputs: Vec::new(),
            values: HashMap::new(),
            instances: HashMap::new(),
            instance_count: 0,
            unknown_count: 0,
            budget: limits::Budget::default(),
            depth: 0,
            is_trying: false,
            may_have_failed: false,
            refusal_marks: marks::Marks::NONE,
            unset_environment: BTreeSet::new(),
        }
    }

    fn at_root(tree: Rc<Tree>, files: &'a dyn Files, given: &'a Given, clouds: Clouds) -> Self {
        let root = Frame { tree, prefix: String::new(), caller: None, config: None };
        Self { frames: vec![root], ..Self::new(files, given, clouds) }
    }
}

/// It needs a stack of [`STACK`].
pub fn evaluate(tree: Rc<Tree>, files: &dyn Files, given: &Given, clouds: Clouds) -> Evaluation {
    Evaluator::at_root(tree, files, given, clouds).evaluation()
}

/// Without `.`, and without the `..` that undo a folder.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidy.file_name().is_some() {
            tidy.pop();
        } else if part != Component::ParentDir || !tidy.has_root() {
            tidy.push(part);
        }
    }
    tidy
}

/// From one folder to another. Both must be tidy, and start at the same place.
pub fn way(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}
