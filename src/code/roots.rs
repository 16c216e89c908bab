//! The folders that may be root modules or Terragrunt units. Which of them others call shows only when they are read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::modules::code_files;
use crate::evaluate::{UNIT_FILE, tidy};
use crate::model::NotChecked;

const DEEPEST: usize = 20;
/// Each example is a world of its own, and they would seem to fight each other.
const EXAMPLES: [&str; 2] = ["example", "examples"];

#[derive(Default)]
pub struct Candidates {
    /// Each by the path that was given for it. Those that are likely to call the others come first.
    pub folders: Vec<PathBuf>,
    pub not_checked: Vec<NotChecked>,
}

pub fn candidates(start: &Path) -> Result<Candidates, String> {
    if !start.metadata().map_err(|why| format!("{}: {why}", start.display()))?.is_dir() {
        return Err(format!("{} is a file; give its folder", start.display()));
    }
    let (mut folders, mut not_checked) = (BTreeSet::new(), Vec::new());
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
                if entry.depth() > 0 && (name == UNIT_FILE || !code_files([name], folder).is_empty()) {
                    folders.insert(folder.to_owned());
                }
            }
            Err(error) => not_checked.push(NotChecked::new("folders that cannot be read", 1, &error.to_string())),
        }
    }
    let examples = folders.extract_if(.., |folder| has_part(folder, start, &EXAMPLES)).count();
    not_checked.extend((examples > 0).then(|| {
        NotChecked::new("examples", examples, "they are no part of the estate; name a folder of them to lint it")
    }));
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by_key(|folder| (is_among_modules(folder, start), folder.iter().count()));
    let shown = |folder: PathBuf| Some(tidy(&folder)).filter(|own| !own.as_os_str().is_empty()).unwrap_or(".".into());
    Ok(Candidates { folders: folders.into_iter().map(shown).collect(), not_checked })
}

/// Only the part of its path below `start` counts, so that it does not matter from where `lint` is run.
pub fn is_among_modules(folder: &Path, start: &Path) -> bool {
    has_part(folder, start, &["modules"])
}

fn has_part(folder: &Path, start: &Path, names: &[&str]) -> bool {
    let is_named = |part| names.iter().any(|name| part == *name);
    tidy(folder).strip_prefix(tidy(start)).is_ok_and(|rest| rest.iter().any(is_named))
}
