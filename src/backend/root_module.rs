//! A root module on disk, and the modules that it calls. A file or a module that cannot be read costs only itself.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Deserialize;

use super::calls::{self, Fed};
use super::unit::{self, UNIT_FILE};
use crate::cloud::DIALECTS;
use crate::model::{Address, Block, Code, Layout, Location};
use crate::sync::lock;
use crate::terraform::{CodeFile, Definitions, Names, Syntax, Value, parse_code};

pub const LARGEST_FILE: u64 = 16 << 20;
const MOST_MODULES: usize = 5000;

/// Keeps what it has parsed, as many states share modules and few files change.
#[derive(Default)]
pub struct CodeCache(Mutex<HashMap<PathBuf, (Stamp, Arc<CodeFile>)>>);

type Passed<'a> = BTreeMap<&'a str, Value>;
type Stamp = (Option<SystemTime>, u64);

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

impl Manifest {
    fn read(folder: &Path) -> Self {
        let bytes = std::fs::read(folder.join(".terraform/modules/modules.json")).unwrap_or_default();
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct RootModule {
    pub code: Code,
    /// What was left unread, and why.
    pub gaps: Vec<String>,
    /// Those that could be read.
    pub files: HashSet<String>,
    pub unread_overrides: Vec<PathBuf>,
    /// Of the modules that it is made of, with no link in them.
    pub folders: HashSet<PathBuf>,
}

impl RootModule {
    /// Keeps the blocks that an earlier read found in what cannot be read now.
    pub fn fill_gaps_from(&mut self, earlier: Code) {
        for (address, block) in earlier.blocks {
            let folder = Path::new(&block.location.file).parent();
            let is_overridden_unseen = self.unread_overrides.iter().any(|file| file.parent() == folder);
            if !self.code.lacks(&address) && !self.files.contains(&block.location.file) {
                self.code.blocks.entry(address).or_insert(block);
            } else if let Some(now) =
                self.code.blocks.get_mut(&address).filter(|now| is_overridden_unseen && now.ignores.is_empty())
            {
                now.ignores = block.ignores;
            }
        }
    }
}

struct Walk<'a> {
    cache: &'a CodeCache,
    root: &'a Path,
    manifest: Manifest,
    /// The folder in which Terraform runs, relative to the root. The manifest's paths start there.
    working: PathBuf,
    read: RootModule,
    /// The folders of the modules that led here.
    callers: Vec<PathBuf>,
    modules: usize,
}

impl CodeCache {
    /// The error says why the root module cannot be used at all.
    pub fn read(&self, root: &Path) -> Result<RootModule, String> {
        let mut walk = Walk {
            cache: self,
            root,
            manifest: Manifest::read(root),
            working: PathBuf::new(),
            read: RootModule::default(),
            callers: Vec::new(),
            modules: 0,
        };
        walk.read.code.root = root.display().to_string();
        if root.join(UNIT_FILE).is_file() {
            walk.unit()?;
        } else {
            walk.module(Path::new(""), &[], None)?;
        }
        Ok(walk.read)
    }

    fn file(&self, path: &Path) -> Result<Arc<CodeFile>, String> {
        let parsed = || lock(&self.0);
        let metadata = std::fs::metadata(path).map_err(|why| why.to_string())?;
        if metadata.len() > LARGEST_FILE {
            return Err(format!("it is larger than the limit of {} MB", LARGEST_FILE >> 20));
        }
        let stamp = (metadata.modified().ok(), metadata.len());
        if let Some((_, file)) = parsed().get(path).filter(|(known, _)| *known == stamp) {
            return Ok(file.clone());
        }
        let syntax = match path.extension().and_then(|end| end.to_str()) {
            Some("json") => Syntax::Json,
            Some("hcl") => Syntax::Terragrunt,
            _ => Syntax::Hcl,
        };
        let file = Arc::new(parse_code(&std::fs::read(path).map_err(|why| why.to_string())?, syntax, DIALECTS)?);
        parsed().insert(path.to_owned(), (stamp, file.clone()));
        Ok(file)
    }
}

impl Walk<'_> {
    fn unit(&mut self) -> Result<(), String> {
        let file = self.cache.file(&self.root.join(UNIT_FILE)).map_err(|why| format!("{UNIT_FILE}: {why}"))?;
        let Some(call) = file.calls.first() else { return Ok(()) };
        if call.source.is_none() && file_names(self.root).is_ok() {
            self.read.code.layout = Layout::Terragrunt;
            return self.module(Path::new(""), &[], None).map(drop);
        }
        self.read.code.layout = Layout::Unit;
        self.working = unit::working_folder(self.root).unwrap_or_default();
        self.manifest = Manifest::read(&self.root.join(&self.working));
        let fed = unit::module_folder(self.root, call.source.as_deref(), &self.working)
            .and_then(|folder| self.module(&folder, &[], None))
            .map_err(|why| self.leave(String::new(), why));
        let call = calls::described(UNIT_FILE, call, fed.ok().as_ref(), &Definitions::new(&[&file]));
        self.read.code.calls.insert(Address::new(""), call);
        Ok(())
    }

    /// `folder` is relative to the root module, and `calls` names the calls that led to it. `passed` is what the last one gives.
    fn module(&mut self, folder: &Path, calls: &[&str], passed: Option<&Passed>) -> Result<Fed, String> {
        let prefix: String = calls.iter().map(|name| format!("module.{name}.")).collect();
        let real = self
            .root
            .join(folder)
            .join(".")
            .canonicalize()
            .map_err(|why| format!("{}: {why}", self.root.join(folder).display()))?;
        self.modules += 1;
        if self.callers.contains(&real) {
            return Err(format!("{} calls itself", prefix.trim_end_matches('.')));
        } else if self.modules > MOST_MODULES {
            return Err(format!("it calls more than {MOST_MODULES} modules"));
        }
        self.read.folders.insert(real.clone());
        let mut files = Vec::new();
        for name in file_names(&real)? {
            let shown = folder.join(&name).display().to_string();
            match self.cache.file(&real.join(&name)) {
                Ok(file) => files.push((file, shown)),
                Err(why) => {
                    self.leave(prefix.clone(), format!("{shown}: {why}"));
                    self.read.unread_overrides.extend(is_override(&name).then(|| shown.into()));
                }
            }
        }
        let parsed: Vec<_> = files.iter().map(|(file, _)| file.as_ref()).collect();
        let (names, definitions) = (Names::new(&parsed, passed), Definitions::new(&parsed));
        let mut fed = calls::fed_in(&parsed, &prefix, &definitions);
        self.add_blocks(&files, &prefix, &names);
        self.callers.push(real);
        // An override file comes last, and may give a call another source or other arguments.
        let mut inner: BTreeMap<&str, (&str, Passed)> = BTreeMap::new();
        for call in files.iter().flat_map(|(file, _)| &file.calls) {
            let (source, passed) = inner.entry(&call.name).or_default();
            *source = call.source.as_deref().unwrap_or(source);
            passed.extend(call.passes(&names));
        }
        for (name, (source, passed)) in &inner {
            let below = self.call(folder, &[calls, &[name]].concat(), source, passed);
            let below = below.map_err(|why| self.leave(format!("{prefix}module.{name}."), why)).ok();
            let mut written = files.iter().flat_map(|(file, shown)| file.calls.iter().map(move |call| (call, shown)));
            let Some((call, shown)) = written.find(|(call, _)| call.name == *name) else { continue };
            if !is_downloaded(folder) && below.as_ref().is_none_or(|below| below.values().any(|feed| feed.grants)) {
                let described = calls::described(shown, call, below.as_ref(), &definitions);
                self.read.code.calls.insert(Address::new(&format!("{prefix}module.{name}")), described);
            }
            fed.extend(calls::fed_through(call, below.unwrap_or_default(), &definitions));
        }
        self.callers.pop();
        Ok(fed)
    }

    fn call(&mut self, from: &Path, calls: &[&str], source: &str, passed: &Passed) -> Result<Fed, String> {
        if source.starts_with("./") || source.starts_with("../") {
            return self.module(&tidy(&from.join(source)), calls, Some(passed));
        }
        match self.manifest.modules.iter().find(|module| module.key == calls.join(".")) {
            Some(downloaded) => self.module(&self.working.join(&downloaded.dir), calls, Some(passed)),
            None => Err(format!("module.{} is not downloaded; `terraform get` does that", calls.join(".module."))),
        }
    }

    fn leave(&mut self, prefix: String, why: String) {
        self.read.code.unread.push(prefix);
        if !self.read.gaps.contains(&why) {
            self.read.gaps.push(why);
        }
    }

    fn add_blocks(&mut self, files: &[(Arc<CodeFile>, String)], prefix: &str, names: &Names) {
        let address = |name: &str| Address::new(&format!("{prefix}{name}"));
        for (file, shown) in files {
            self.read.files.insert(shown.clone());
            for (name, block) in file.resources.iter().map(|resource| (&resource.name, resource.given(names))) {
                let first = || Block { location: Location { file: shown.clone(), ..block.location }, ..block.clone() };
                // A later block of the same name is an override, whose arguments take the place of the first one's.
                let kept = self.read.code.blocks.entry(address(name)).or_insert_with(first);
                kept.arguments.extend(block.arguments.clone());
                kept.unsure.retain(|name| !block.sets.contains(name));
                kept.unsure.extend(block.unsure.clone());
                kept.sets.extend(block.sets.clone());
                if !block.ignores.is_empty() {
                    kept.ignores.clone_from(&block.ignores);
                }
            }
        }
        for (file, shown) in files {
            for (name, line) in &file.mentions {
                if let Some(block) = self.read.code.blocks.get_mut(&address(name)) {
                    block.referrers.push(Location { file: shown.clone(), line: *line });
                }
            }
        }
    }
}

/// Whether the path leads into what Terraform or Terragrunt has fetched.
pub fn is_downloaded(path: &Path) -> bool {
    path.iter().any(|part| part == ".terraform" || part == unit::CACHE)
}

fn is_override(file_name: &str) -> bool {
    file_name.starts_with("override.") || file_name.contains("_override.")
}

/// Override files come last, and a `.tofu` file takes the place of the `.tf` of its name.
pub fn file_names(folder: &Path) -> Result<Vec<String>, String> {
    let entries = std::fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|why| format!("{}: {why}", folder.display()))?;
    let mut files = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.path().is_file()) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let plain = name.strip_suffix(".json");
        let Some((stem, kind @ ("tf" | "tofu"))) = plain.unwrap_or(&name).rsplit_once('.') else { continue };
        let key = (is_override(&name), stem.to_owned(), plain.is_some());
        if !name.starts_with('.') && (kind == "tofu" || !files.contains_key(&key)) {
            files.insert(key, name);
        }
    }
    // An empty checkout must not pass for code from which every block was deleted.
    if files.is_empty() {
        return Err(format!("{} has no .tf file", folder.display()));
    }
    Ok(files.into_values().collect())
}

/// Without `.`, and without the `..` that undo a folder.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidy.file_name().is_some() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}
