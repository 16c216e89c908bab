//! The root modules and Terragrunt units below a folder. Which folders others call shows only when they are read.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::modules::code_files;
use crate::evaluate::{UNIT_FILE, tidy};
use crate::model::NotChecked;

const DEEPEST: usize = 20;
/// Each example is a world of its own, and they would seem to fight each other.
const EXAMPLES: [&str; 2] = ["example", "examples"];

const STACK_FILE: &str = "terragrunt.stack.hcl";

/// The folders that have been read, each with what came of that.
pub struct Roots<T> {
    /// Each by the path that was given for it, and with no link in it.
    read: Vec<(PathBuf, PathBuf, T)>,
    seen: HashSet<PathBuf>,
    /// Those that are a part of another.
    used: HashSet<PathBuf>,
    not_checked: Vec<NotChecked>,
}

impl<T> Default for Roots<T> {
    fn default() -> Self {
        Self { read: Vec::new(), seen: HashSet::new(), used: HashSet::new(), not_checked: Vec::new() }
    }
}

impl<T> Roots<T> {
    /// `read` also gives the folders that are a part of the one that it reads.
    pub fn add_below(&mut self, start: &Path, mut read: impl FnMut(&Path) -> (T, Vec<PathBuf>)) -> Result<(), String> {
        for folder in candidates(start, &mut self.not_checked)? {
            let real = folder.canonicalize().map_err(|why| format!("{}: {why}", folder.display()))?;
            if !self.used.contains(&real) && self.seen.insert(real.clone()) {
                let (own, uses) = read(&folder);
                self.used.extend(uses);
                self.read.push((folder, real, own));
            }
        }
        Ok(())
    }

    /// Those that no other has turned out to use.
    pub fn finish(self) -> (Vec<(PathBuf, T)>, Vec<NotChecked>) {
        let roots = self.read.into_iter().filter(|(_, real, _)| !self.used.contains(real));
        (roots.map(|(folder, _, own)| (folder, own)).collect(), self.not_checked)
    }
}

/// Those that are likely to call the others come first.
fn candidates(start: &Path, not_checked: &mut Vec<NotChecked>) -> Result<Vec<PathBuf>, String> {
    if !start.metadata().map_err(|why| format!("{}: {why}", start.display()))?.is_dir() {
        return Err(format!("{} is a file; give its folder", start.display()));
    }
    let mut folders = BTreeSet::new();
    let is_passed_over = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0 && (name.starts_with('.') || name == "node_modules")
    };
    for entry in
        walkdir::WalkDir::new(start).max_depth(DEEPEST).into_iter().filter_entry(|entry| !is_passed_over(entry))
    {
        match entry {
            Ok(entry) => {
                let (name, folder) =
                    (entry.file_name().to_string_lossy().into_owned(), entry.path().parent().unwrap_or(start));
                if name == STACK_FILE {
                    let why = "the units that it generates are not looked for; name their `.terragrunt-stack` folder";
                    not_checked.push(NotChecked::new(STACK_FILE, 1, why));
                } else if entry.depth() > 0 && (name == UNIT_FILE || !code_files([name], folder).is_empty()) {
                    folders.insert(folder.to_owned());
                }
            }
            Err(error) => not_checked.push(NotChecked::new("folders that cannot be read", 1, &error.to_string())),
        }
    }
    let examples = folders.extract_if(.., |folder| has_part(folder, start, &EXAMPLES)).count();
    not_checked.extend((examples > 0).then(|| {
        NotChecked::new("examples", examples, "they are no part of the estate; name a folder of them to have it judged")
    }));
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by_key(|folder| (is_among_modules(folder, start), folder.iter().count()));
    let shown = |folder: PathBuf| Some(tidy(&folder)).filter(|own| !own.as_os_str().is_empty()).unwrap_or(".".into());
    Ok(folders.into_iter().map(shown).collect())
}

/// Only the part of its path below `start` counts, so that it does not matter from where `lint` is run.
pub fn is_among_modules(folder: &Path, start: &Path) -> bool {
    has_part(folder, start, &["modules"])
}

fn has_part(folder: &Path, start: &Path, names: &[&str]) -> bool {
    let is_named = |part| names.iter().any(|name| part == *name);
    tidy(folder).strip_prefix(tidy(start)).is_ok_and(|rest| rest.iter().any(is_named))
}
