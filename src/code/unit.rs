//! Where the module of a Terragrunt unit lies on disk. The paths are relative to the unit.

use std::path::{Path, PathBuf};

use super::disk::Disk;
use crate::evaluate::{Files, UNIT_FILE, tidy, way};

pub const CACHE: &str = ".terragrunt-cache";
/// Two folders named by hashes, and then the module's own path in its repository.
const DEEPEST: usize = 10;

/// Terragrunt copies the unit's file beside the module that it runs. Of several such copies, this is the newest.
pub fn working_folder(disk: &Disk) -> Option<PathBuf> {
    let unit = Some(disk.root()).filter(|_| disk.exists(CACHE.as_ref()))?;
    let entries = walkdir::WalkDir::new(unit.join(CACHE)).max_depth(DEEPEST).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != ".terraform" && entry.file_name() != ".git");
    // A repository of modules can have units of its own, and Terragrunt has not run in those.
    let copies = entries.flatten().filter(|entry| {
        entry.file_name() == UNIT_FILE && entry.path().with_file_name(".terragrunt-module-manifest").exists()
    });
    let newest = copies.max_by_key(|entry| entry.metadata().ok().and_then(|metadata| metadata.modified().ok()))?;
    Some(newest.path().parent()?.strip_prefix(unit).ok()?.to_owned())
}

/// The module itself where it is local, or else Terragrunt's copy in `working`.
pub fn module_folder(unit: &Path, source: Option<&str>, working: &Path) -> Result<PathBuf, String> {
    let local = source.filter(|source| !source.is_empty()).map(|source| way(unit, &tidy(&unit.join(source))));
    let cached = Some(working.to_owned()).filter(|working| !working.as_os_str().is_empty());
    local
        .filter(|folder| unit.join(folder).is_dir())
        .or(cached)
        .ok_or_else(|| "the unit's module is not downloaded; `terragrunt init` does that".to_owned())
}
