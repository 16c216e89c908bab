//! States on disk.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, bail};
use walkdir::WalkDir;

use super::{Fetched, Pattern};

/// A file can change twice within one tick of a coarse file system's clock.
const SETTLED: Duration = Duration::from_secs(2);

/// The paths of the files under a folder, relative to it.
pub fn list(folder: &Path, pattern: &Pattern) -> anyhow::Result<Vec<String>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(pattern.depth()).follow_links(true);
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| ![".terraform", ".git"].iter().any(|n| entry.file_name() == *n))
    {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            // A link that leads nowhere or in a circle hides no state. If it matches, its read says so.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|p| p.is_symlink()) => {
                error.path().map(Path::to_owned).unwrap_or_default()
            }
            Err(error) => {
                let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                bail!("cannot list the folder {}: {cause}", error.path().unwrap_or(folder).display())
            }
        };
        paths.push(path.strip_prefix(folder)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    }
    Ok(paths)
}

pub fn fetch(path: &Path, known: Option<&str>) -> anyhow::Result<Fetched> {
    let metadata = std::fs::metadata(path)?;
    if metadata.is_dir() {
        bail!("it is a folder; name a state in it, or use a pattern such as **/*.tfstate");
    }
    let modified = metadata.modified().context("it has no modification time")?;
    let stamp = format!("{:?}/{}", modified.duration_since(UNIX_EPOCH).unwrap_or_default(), metadata.len());
    if known == Some(&stamp) {
        return Ok(Fetched::Unchanged);
    }
    let settled = modified.elapsed().is_ok_and(|age| age > SETTLED);
    Ok(Fetched::State { bytes: std::fs::read(path)?, stamp: settled.then_some(stamp) })
}
