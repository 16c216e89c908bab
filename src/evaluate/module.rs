//! A module's blocks by name, with its override files merged in, and the tree of the modules that it calls.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use crate::model::Location;
use crate::terraform::tree::{Argument, Block, Form};
use crate::terraform::{CodeFile, PlannedModule};

#[derive(Default)]
pub struct Module {
    /// From the root module's.
    pub folder: PathBuf,
    pub variables: BTreeMap<String, Declared>,
    /// Each with its place among the arguments of its `locals` block.
    pub locals: BTreeMap<Arc<str>, (Declared, usize)>,
    pub outputs: BTreeMap<String, Declared>,
    /// By the name that refers to each: `TYPE.NAME`, `data.TYPE.NAME` or `module.NAME`.
    pub blocks: BTreeMap<String, Declared>,
    /// By `NAME` or `NAME.ALIAS`.
    pub providers: BTreeMap<String, Declared>,
    /// The `from` and the `to` of each `moved`.
    pub moves: Vec<(String, String)>,
    /// The `from` of each `removed` that destroys nothing.
    pub forgotten: Vec<String>,
    /// The `terraform` block that has its backend, as only a root module does.
    pub backend: Option<Declared>,
    /// All of its files could be read.
    pub is_whole: bool,
    /// An override file that could not be read, and so may change any block.
    pub unread_override: Option<Rc<str>>,
    /// Each with what to call it.
    pub files: Vec<(Rc<str>, Arc<CodeFile>)>,
}

#[derive(Clone)]
pub struct Declared {
    pub file: Rc<str>,
    pub block: Arc<Block>,
    /// The reason after `flapwatch:ignore`.
    pub excuse: Option<Rc<str>>,
}

#[derive(Default)]
pub struct Tree {
    pub module: Rc<Module>,
    /// By `module.NAME`. A module that could not be read is not here.
    pub calls: BTreeMap<String, Rc<Tree>>,
}

impl Tree {
    /// From what a plan tells of its code.
    pub fn of_plan(planned: &PlannedModule) -> Self {
        let mut module = Module::new(PathBuf::new());
        for block in &planned.blocks {
            module.add(Declared { file: "the plan".into(), block: block.clone(), excuse: None });
        }
        let calls =
            planned.calls.iter().map(|(name, called)| (format!("module.{name}"), Rc::new(Self::of_plan(called))));
        Self { module: module.into(), calls: calls.collect() }
    }
}

impl Declared {
    pub fn location(&self) -> Location {
        Location { file: self.file.to_string(), line: self.block.line }
    }

    /// Whether the argument is written out as this.
    pub fn says(&self, argument: &str, flag: bool) -> bool {
        self.block.argument(argument).is_some_and(|value| matches!(value.form, Form::Bool(own) if own == flag))
    }
}

impl Module {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, is_whole: true, ..Self::default() }
    }

    /// Override files come last. `name` is what to call the file.
    pub fn add_file(&mut self, name: &str, file: &Arc<CodeFile>) {
        let name: Rc<str> = name.into();
        self.files.push((name.clone(), file.clone()));
        for block in &file.body.blocks {
            self.add(Declared { file: name.clone(), block: block.clone(), excuse: file.excuse(block).map(Into::into) });
        }
    }

    /// The line of a resource or a call in this file that the module has already. Only an override file may repeat one.
    pub fn repeated_in(&self, file: &CodeFile) -> Option<usize> {
        let mut names = HashSet::new();
        let is_repeat = |block: &&Arc<Block>| {
            block_name(block).is_some_and(|name| self.blocks.contains_key(&name) || !names.insert(name))
        };
        file.body.blocks.iter().find(is_repeat).map(|block| block.line)
    }

    fn add(&mut self, declared: Declared) {
        let block = declared.block.clone();
        let (table, name) = match block.keyword.as_str() {
            "variable" => (&mut self.variables, block.label(0).to_owned()),
            "output" => (&mut self.outputs, block.label(0).to_owned()),
            _ if let Some(name) = block_name(&block) => (&mut self.blocks, name),
            "provider" => {
                let alias = block.argument("alias").and_then(|alias| alias.as_text()).map(|alias| format!(".{alias}"));
                (&mut self.providers, format!("{}{}", block.label(0), alias.unwrap_or_default()))
            }
            "locals" => {
                let each = block.arguments.iter().enumerate();
                return self.locals.extend(each.map(|(index, local)| (local.name.clone(), (declared.clone(), index))));
            }
            "moved" => {
                let [from, to] = ["from", "to"].map(|end| block.argument(end)?.as_address());
                return self.moves.extend(from.zip(to));
            }
            "removed" => {
                let keeps = block.lifecycle("destroy").is_some_and(|destroy| matches!(destroy.form, Form::Bool(false)));
                return self
                    .forgotten
                    .extend(block.argument("from").and_then(|from| from.as_address()).filter(|_| keeps));
            }
            "terraform" => {
                let has = |name| block.blocks(name).next().is_some() || block.argument(name).is_some();
                if has("backend") || has("cloud") {
                    self.backend = Some(declared);
                }
                return;
            }
            _ => return,
        };
        table.entry(name).and_modify(|first| first.block = overridden(&first.block, &block).into()).or_insert(declared);
    }

    /// Each call's name, as in `module.NAME`.
    pub fn calls(&self) -> impl Iterator<Item = (&String, &Declared)> {
        self.blocks.iter().filter(|(_, declared)| declared.block.keyword == "module")
    }
}

/// The name that refers to a resource, a data source or a call.
fn block_name(block: &Block) -> Option<String> {
    match block.keyword.as_str() {
        "resource" => Some(block.labels.join(".")),
        "data" | "ephemeral" | "module" => Some(format!("{}.{}", block.keyword, block.labels.join("."))),
        _ => None,
    }
}

/// An override's arguments and inner blocks take the place of the first block's. Only `lifecycle` is merged.
fn overridden(first: &Block, later: &Block) -> Block {
    let is_replaced = |name: &str| {
        name != "lifecycle" && (later.argument(name).is_some() || later.blocks.iter().any(|inner| inner.sets() == name))
    };
    let mut merged = first.clone();
    merged.arguments.retain(|argument| !is_replaced(&argument.name));
    merged.blocks.retain(|inner| !is_replaced(inner.sets()));
    // Their text is in another file.
    merged.arguments.extend(later.arguments.iter().map(|argument| Argument { span: 0..0, ..argument.clone() }));
    merged.blocks.extend(later.blocks.iter().cloned());
    merged.is_json |= later.is_json;
    merged
}
