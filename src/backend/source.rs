//! A root module on disk, and the modules that it calls.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Deserialize;

use crate::model::{Address, Code, Location};
use crate::sync::lock;
use crate::terraform::{SourceFile, parse_source};

const LARGEST_FILE: u64 = 16 << 20;
const MOST_MODULES: usize = 5000;

/// Keeps what it has parsed, as many states share modules and few files change.
#[derive(Default)]
pub struct Sources(Mutex<HashMap<PathBuf, (Stamp, Arc<SourceFile>)>>);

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

struct Walk<'a> {
    sources: &'a Sources,
    root: &'a Path,
    manifest: Manifest,
    code: Code,
    /// What was left unread, and why.
    gaps: Vec<String>,
    /// The folders of the modules that led here.
    callers: Vec<PathBuf>,
    modules: usize,
}

impl Sources {
    /// The code with its gaps; or why it cannot be used at all.
    pub fn read(&self, root: &Path) -> Result<(Code, Vec<String>), String> {
        let manifest = std::fs::read(root.join(".terraform/modules/modules.json")).unwrap_or_default();
        let manifest = serde_json::from_slice(&manifest).unwrap_or_default();
        let code = Code { root: root.display().to_string(), ..Code::default() };
        let mut walk = Walk { sources: self, root, manifest, code, gaps: Vec::new(), callers: Vec::new(), modules: 0 };
        walk.module(Path::new(""), &[])?;
        Ok((walk.code, walk.gaps))
    }

    fn file(&self, path: &Path) -> Result<Arc<SourceFile>, String> {
        let parsed = || lock(&self.0);
        let metadata = std::fs::metadata(path).map_err(|why| why.to_string())?;
        if metadata.len() > LARGEST_FILE {
            return Err(format!("it is larger than the limit of {} MB", LARGEST_FILE >> 20));
        }
        let stamp = (metadata.modified().ok(), metadata.len());
        if let Some((_, file)) = parsed().get(path).filter(|(known, _)| *known == stamp) {
            return Ok(file.clone());
        }
        let file = Arc::new(parse_source(&std::fs::read(path).map_err(|why| why.to_string())?)?);
        parsed().insert(path.to_owned(), (stamp, file.clone()));
        Ok(file)
    }
}

impl Walk<'_> {
    /// `folder` is relative to the root module, and `calls` names the calls that led to it.
    fn module(&mut self, folder: &Path, calls: &[&str]) -> Result<(), String> {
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
        let mut files = Vec::new();
        for name in self.file_names(&real, &prefix)? {
            let shown = folder.join(&name).display().to_string();
            files.push((self.sources.file(&real.join(name)).map_err(|why| format!("{shown}: {why}"))?, shown));
        }
        self.add_blocks(&files, &prefix);
        self.callers.push(real);
        for (name, source) in files.iter().flat_map(|(file, _)| &file.calls) {
            let calls = [calls, &[name.as_str()]].concat();
            let downloaded = self.manifest.modules.iter().find(|module| module.key == calls.join("."));
            let is_local = source.starts_with("./") || source.starts_with("../");
            match if is_local { Some(tidy(&folder.join(source))) } else { downloaded.map(|module| module.dir.clone()) }
            {
                Some(called) => self.module(&called, &calls)?,
                None => self.leave(
                    format!("{prefix}module.{name}."),
                    format!("{prefix}module.{name} is not downloaded; `terraform get` does that"),
                ),
            }
        }
        self.callers.pop();
        Ok(())
    }

    fn leave(&mut self, prefix: String, why: String) {
        self.code.unread.push(prefix);
        self.gaps.push(why);
    }

    /// Override files come last, and a `.tofu` file takes the place of the `.tf` of its name.
    fn file_names(&mut self, folder: &Path, prefix: &str) -> Result<Vec<String>, String> {
        let entries = std::fs::read_dir(folder)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|why| format!("{}: {why}", folder.display()))?;
        let mut all: Vec<_> = entries
            .iter()
            .filter(|entry| entry.path().is_file())
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        all.retain(|name| !name.starts_with('.'));
        all.sort_by_key(|name| (name.contains("override."), name.clone()));
        let mut names = Vec::new();
        for name in &all {
            if name.ends_with(".tf.json") || name.ends_with(".tofu.json") {
                self.leave(prefix.to_owned(), format!("{name} is in JSON syntax, which is not read"));
            } else if name.ends_with(".tofu")
                || name.strip_suffix(".tf").is_some_and(|stem| !all.contains(&format!("{stem}.tofu")))
            {
                names.push(name.clone());
            }
        }
        // An empty checkout must not pass for code from which every block was deleted.
        if names.is_empty() && !self.code.unread.iter().any(|unread| unread == prefix) {
            return Err(format!("{} has no .tf file", folder.display()));
        }
        Ok(names)
    }

    fn add_blocks(&mut self, files: &[(Arc<SourceFile>, String)], prefix: &str) {
        let address = |name: &str| Address::new(&format!("{prefix}{name}"));
        for (file, shown) in files {
            for (name, block) in &file.resources {
                let kept = self.code.blocks.entry(address(name)).or_insert_with(|| crate::model::Block {
                    location: Location { file: shown.clone(), ..block.location },
                    ..block.clone()
                });
                if !block.ignores.is_empty() {
                    kept.ignores.clone_from(&block.ignores);
                }
            }
        }
        for (file, shown) in files {
            for (name, line) in &file.mentions {
                if let Some(block) = self.code.blocks.get_mut(&address(name)) {
                    block.referrers.push(Location { file: shown.clone(), line: *line });
                }
            }
        }
    }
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
