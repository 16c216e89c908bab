//! States on disk.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Utc};
use walkdir::WalkDir;

use super::download::read_state;
use super::{Fetched, Listed, Lock, Pattern, Version, Versions};
use crate::model::FailureKind;
use crate::net::Failure;

/// A file can change twice within one tick of a coarse file system's clock.
const SETTLED: Duration = Duration::from_secs(2);
const WORKSPACES: &str = "terraform.tfstate.d";

pub fn list(folder: &Path, pattern: &Pattern) -> Result<Vec<Listed>, Failure> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter().filter_entry(|entry| {
        let within = entry.depth() <= pattern.depth() || entry.path().iter().any(|part| part == WORKSPACES);
        within && entry.file_name() != ".terraform" && entry.file_name() != ".git"
    });
    let mut listing = Vec::new();
    for entry in walk {
        let file = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) => match error.path() {
                // A link that leads nowhere or in a circle hides no state. If it matches, its read says so.
                Some(link) if error.depth() > 0 && link.is_symlink() => link.to_owned(),
                path => {
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    return Err(Failure::lasting(format!(
                        "cannot list the folder {}: {cause}",
                        path.unwrap_or(folder).display()
                    )));
                }
            },
        };
        let path = file.strip_prefix(folder).unwrap_or(&file).to_string_lossy().into_owned();
        let key = path.clone();
        let other = path.split_once(&format!("{WORKSPACES}/")).filter(|_| !pattern.as_str().contains(WORKSPACES));
        listing.push(match other.and_then(|(root, rest)| Some((root, rest.split_once('/')?))) {
            Some((root, (workspace, name))) => {
                Listed { path: format!("{root}{name}"), workspace: Some(workspace.into()), key }
            }
            None => Listed { path, workspace: None, key },
        });
    }
    Ok(listing)
}

pub fn fetch(path: &Path, known: Option<&str>, largest: u64) -> Result<Fetched, Failure> {
    let metadata = std::fs::metadata(path).map_err(Failure::lasting)?;
    if metadata.is_dir() {
        return Err(Failure::lasting("it is a folder; name a state in it, or use a pattern such as **/*.tfstate"));
    }
    Failure::unless_within(metadata.len(), largest)?;
    let modified = metadata.modified().map_err(Failure::lasting)?;
    let stamp = stamp(&metadata, modified);
    if known == Some(&stamp) {
        return Ok(Fetched::Unchanged);
    }
    let settled = modified.elapsed().is_ok_and(|age| age > SETTLED);
    // Only where Terraform has run is a file's time that of an apply, and not of a copy or a checkout.
    let is_in_place = backup_of(path).is_file() || path.with_file_name(".terraform").is_dir();
    let version = is_in_place.then(|| stamp.clone());
    Ok(Fetched::State { bytes: read(path, largest)?, stamp: settled.then_some(stamp), version })
}

pub fn read(path: &Path, largest: u64) -> Result<Vec<u8>, Failure> {
    read_state(File::open(path).map_err(Failure::lasting)?, largest)
}

fn stamp(metadata: &Metadata, modified: SystemTime) -> String {
    format!("{:?}/{}", modified.duration_since(UNIX_EPOCH).unwrap_or_default(), metadata.len())
}

/// It has the state from before the last apply that changed it.
fn backup_of(state: &Path) -> PathBuf {
    state.with_added_extension("backup")
}

/// The backup was copied during the last apply, so its own time is not that of its write.
pub fn versions(state: &Path) -> Result<Versions, Failure> {
    let version = |path: &Path, is_timed: bool| {
        let metadata = std::fs::metadata(path).map_err(Failure::lasting)?;
        let modified = metadata.modified().map_err(Failure::lasting)?;
        let id = format!("{}{}", if is_timed { "" } else { "backup " }, stamp(&metadata, modified));
        Ok::<_, Failure>(Version {
            handle: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            is_timed,
            is_partial: Some(false),
            ..Version::timed(id, DateTime::<Utc>::from(modified).into(), metadata.len())
        })
    };
    let versions = [version(state, true)?].into_iter().chain(version(&backup_of(state), false)).collect();
    Ok(Versions { versions, ..Versions::default() })
}

pub async fn lock(state: &Path) -> Result<Option<Lock>, Failure> {
    let Some(name) = state.file_name().and_then(|name| name.to_str()) else { return Ok(None) };
    match tokio::fs::read(state.with_file_name(format!(".{name}.lock.info"))).await {
        Ok(json) => Ok(Lock::parse(&json)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Failure::new(FailureKind::Refused, error)),
        Err(error) => Err(Failure::lasting(error)),
    }
}
