//! A root module on disk, and the modules that it calls. A file or a module that cannot be read costs only itself.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;

use super::disk::Disk;
use super::unit;
use crate::cloud::CLOUDS;
use crate::evaluate::{Declared, Files, Module, Tree, tidy};
use crate::model::{Address, Block, Code, Location};
use crate::terraform::{Syntax, described, mentions, parse_code};

const MOST_MODULES: usize = 5000;
const DEEPEST_CALL: usize = 50;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Downloaded>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Downloaded {
    key: String,
    dir: PathBuf,
}

/// What the files show without being evaluated.
#[derive(Default)]
pub struct Parsed {
    pub code: Code,
    /// What was left unread, and why.
    pub gaps: Vec<String>,
    /// Those that could be read.
    pub files: HashSet<String>,
    pub unread_overrides: Vec<PathBuf>,
    /// Of the modules that it is made of, with no link in them.
    pub folders: HashSet<PathBuf>,
    /// Those of them that it calls, and that have a backend of their own.
    pub other_roots: HashSet<PathBuf>,
}

/// A module's folder, which is read once however many call it.
struct Folder {
    module: Rc<Module>,
    blocks: BTreeMap<String, Block>,
    gaps: Vec<String>,
}

pub struct Walk<'a> {
    disk: &'a Disk<'a>,
    /// Whether a well-known module that is not downloaded is taken to be as usual.
    uses_stand_ins: bool,
    /// Where each module was downloaded to, by the names of the calls that lead to it.
    downloaded: HashMap<String, PathBuf>,
    pub parsed: Parsed,
    folders: HashMap<PathBuf, Rc<Folder>>,
    /// The folders of the modules that led here.
    callers: Vec<PathBuf>,
    calls: usize,
}

impl Parsed {
    /// Keeps the blocks that an earlier read found in what cannot be read now.
    pub fn fill_gaps_from(&mut self, earlier: &Code) {
        for (address, block) in &earlier.blocks {
            let folder = Path::new(&block.location.file).parent();
            let is_overridden_unseen = self.unread_overrides.iter().any(|file| file.parent() == folder);
            if !self.code.lacks(address) && !self.files.contains(&block.location.file) {
                self.code.blocks.entry(address.clone()).or_insert(block.clone());
            } else if let Some(now) =
                self.code.blocks.get_mut(address).filter(|now| is_overridden_unseen && now.ignores.is_empty())
            {
                now.ignores.clone_from(&block.ignores);
            }
        }
    }

    pub fn leave(&mut self, prefix: String, why: String) {
        self.code.unread.push(prefix);
        if !self.gaps.contains(&why) {
            self.gaps.push(why);
        }
    }
}

impl<'a> Walk<'a> {
    /// `working` is the folder in which Terraform runs. The paths of what it downloads start there.
    pub fn new(disk: &'a Disk<'a>, working: &Path, uses_stand_ins: bool) -> Self {
        let (bytes, _) = disk.read(&working.join(".terraform/modules/modules.json")).unwrap_or_default();
        let manifest: Manifest = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
        let downloaded = manifest.modules.into_iter().map(|module| (module.key, working.join(module.dir))).collect();
        Self {
            disk,
            uses_stand_ins,
            downloaded,
            parsed: Parsed::default(),
            folders: HashMap::new(),
            callers: Vec::new(),
            calls: 0,
        }
    }

    /// `folder` is relative to the root module, and `calls` names the calls that led to it. `more` are files that are not on disk.
    pub fn module(&mut self, folder: &Path, calls: &[&str], more: &[(String, Option<String>)]) -> Result<Tree, String> {
        let prefix: String = calls.iter().map(|name| format!("module.{name}.")).collect();
        let real = self.disk.add_module(folder).map_err(|why| format!("{}: {why}", self.shown(folder)))?;
        self.calls += 1;
        if self.callers.contains(&real) {
            return Err(format!("{} calls itself", prefix.trim_end_matches('.')));
        } else if self.calls > MOST_MODULES {
            return Err(format!("it calls more than {MOST_MODULES} modules"));
        } else if calls.len() > DEEPEST_CALL {
            return Err(format!("module.{} calls modules deeper than the limit of {DEEPEST_CALL}", calls[0]));
        }
        let read = match self.folders.get(folder) {
            Some(read) => read.clone(),
            None => Rc::new(self.folder(folder, more)?),
        };
        self.folders.insert(folder.to_owned(), read.clone());
        self.parsed.folders.insert(real.clone());
        self.parsed.other_roots.extend((read.module.backend.is_some() && !calls.is_empty()).then(|| real.clone()));
        self.callers.push(real);
        let tree = self.tree(&read, calls);
        self.callers.pop();
        Ok(tree)
    }

    fn shown(&self, folder: &Path) -> String {
        tidy(&Path::new(&self.parsed.code.root).join(folder)).display().to_string()
    }

    fn tree(&mut self, read: &Folder, calls: &[&str]) -> Tree {
        let prefix: String = calls.iter().map(|name| format!("module.{name}.")).collect();
        read.gaps.iter().for_each(|why| self.parsed.leave(prefix.clone(), why.clone()));
        let blocks = read.blocks.iter().map(|(name, block)| (Address::new(&format!("{prefix}{name}")), block.clone()));
        self.parsed.code.blocks.extend(blocks);
        let mut tree = Tree { module: read.module.clone(), calls: BTreeMap::new() };
        for (name, call) in read.module.calls() {
            // OpenTofu takes an expression here, which only the manifest can resolve.
            let source = call.block.argument("source").and_then(|source| source.as_text()).unwrap_or_default();
            match self.call(&read.module.folder, &[calls, &[call.block.label(0)]].concat(), source) {
                Ok(called) => drop(tree.calls.insert(name.clone(), called.into())),
                Err(why) => self.parsed.leave(format!("{prefix}{name}."), why),
            }
        }
        tree
    }

    fn call(&mut self, from: &Path, calls: &[&str], source: &str) -> Result<Tree, String> {
        if source.starts_with("./") || source.starts_with("../") {
            return self.module(&tidy(&from.join(source)), calls, &[]);
        }
        match self.downloaded.get(&calls.join(".")).cloned() {
            Some(folder) => self.module(&folder, calls, &[]),
            None => self
                .stand_in(source)
                .ok_or(format!("module.{} is not downloaded; `terraform get` does that", calls.join(".module."))),
        }
    }

    pub fn stand_in(&self, source: &str) -> Option<Tree> {
        let mut providers = CLOUDS.0.iter().filter_map(|cloud| cloud.provider()).filter(|_| self.uses_stand_ins);
        let file = parse_code(providers.find_map(|provider| provider.stand_in_module(source))?.as_bytes(), Syntax::Hcl)
            .ok()?;
        let mut module = Module::new(PathBuf::new());
        module.add_file(source, &file.into());
        // Its blocks are in no file of the user's, so findings show only the call.
        Some(Tree { module: module.into(), calls: BTreeMap::new() })
    }

    fn folder(&mut self, folder: &Path, more: &[(String, Option<String>)]) -> Result<Folder, String> {
        let names = self.disk.names(folder).map_err(|why| format!("{}: {why}", self.shown(folder)))?;
        let is_generated = |name: &String| more.iter().any(|(own, _)| own == name);
        let mut names =
            code_files(names.into_iter().filter(|name| !is_generated(name)), &self.disk.root().join(folder));
        // An empty checkout must not pass for code from which every block was deleted.
        if names.is_empty() {
            return Err(format!("{} has no .tf file", self.shown(folder)));
        }
        names.extend(more.iter().map(|(name, _)| name.clone()).filter(|name| name.ends_with(".tf")));
        names.sort_by_key(|name| (is_override(name), name.clone()));
        let (mut module, mut gaps) = (Module::new(folder.to_owned()), Vec::new());
        for name in names {
            let shown = folder.join(&name).display().to_string();
            let file = match more.iter().find(|(own, _)| *own == name) {
                Some((_, Some(text))) => parse_code(text.as_bytes(), Syntax::Hcl).map(Into::into),
                Some((_, None)) => Err("what `generate` writes into it is not known".into()),
                None => self.disk.parsed(&folder.join(&name)),
            };
            let file = file.and_then(|file| match module.repeated_in(&file).filter(|_| !is_override(&name)) {
                Some(line) => Err(format!("line {line} declares a block again, which Terraform refuses")),
                None => Ok(file),
            });
            match file {
                Ok(file) => {
                    module.add_file(&shown, &file);
                    self.parsed.files.extend((!is_generated(&name)).then_some(shown));
                }
                Err(why) => {
                    gaps.push(format!("{shown}: {why}"));
                    module.is_whole = false;
                    if is_override(&name) {
                        module.unread_override = Some(shown.as_str().into());
                        self.parsed.unread_overrides.push(shown.into());
                    }
                }
            }
        }
        Ok(Folder { blocks: blocks(&module), module: module.into(), gaps })
    }
}

/// Each resource of a cloud, by `TYPE.NAME`.
fn blocks(module: &Module) -> BTreeMap<String, Block> {
    let is_of_a_cloud =
        |own: &Declared| own.block.keyword == "resource" && CLOUDS.provider_of(own.block.label(0)).is_some();
    let mut blocks = BTreeMap::new();
    for (name, declared) in module.blocks.iter().filter(|(_, declared)| is_of_a_cloud(declared)) {
        let file = module.files.iter().find(|(own, _)| *own == declared.file);
        blocks.extend(file.map(|(shown, file)| (name.clone(), described(&declared.block, file, shown, CLOUDS))));
    }
    for (shown, file) in &module.files {
        for block in file.body.blocks.iter().filter(|block| !["moved", "removed"].contains(&block.keyword.as_str())) {
            for name in mentions(block, file, CLOUDS) {
                blocks.entry(name).and_modify(|own: &mut Block| {
                    own.referrers.push(Location { file: shown.to_string(), line: block.line })
                });
            }
        }
    }
    blocks
}

/// Whether the path leads into what Terraform or Terragrunt has fetched.
pub fn is_downloaded(path: &Path) -> bool {
    path.iter().any(|part| part == ".terraform" || part == unit::CACHE)
}

fn is_override(file_name: &str) -> bool {
    file_name.starts_with("override.") || file_name.contains("_override.")
}

/// Those that Terraform reads. Override files come last, and a `.tofu` file takes the place of the `.tf` of its name.
pub fn code_files(names: impl IntoIterator<Item = String>, folder: &Path) -> Vec<String> {
    let mut files = BTreeMap::new();
    for name in names {
        let plain = name.strip_suffix(".json");
        let Some((stem, kind @ ("tf" | "tofu"))) = plain.unwrap_or(&name).rsplit_once('.') else { continue };
        let key = (is_override(&name), stem.to_owned(), plain.is_some());
        if !name.starts_with('.') && (kind == "tofu" || !files.contains_key(&key)) && folder.join(&name).is_file() {
            files.insert(key, name);
        }
    }
    files.into_values().collect()
}
