//! A root module's own files of code and of variables, for `fix --write`. These are the only files that flapwatch ever changes.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::disk::{names_in, read};
use super::modules::{code_files, is_downloaded};
use crate::evaluate::UNIT_FILE;
use crate::rewrite::SourceFile;

pub struct Source {
    /// With no link in it.
    pub folder: PathBuf,
    pub files: Vec<SourceFile>,
}

pub struct Rewritten {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

impl Source {
    /// Of the files of variables, it takes those in and below the folder. Others may serve other root modules.
    pub fn read<'a>(root: &Path, of_variables: impl Iterator<Item = &'a String>) -> Result<Self, String> {
        let folder = root.canonicalize().map_err(|why| format!("{}: {why}", root.display()))?;
        if is_downloaded(&folder) {
            return Err(format!("{} is a downloaded copy", root.display()));
        }
        let mut names = code_files(names_in(&folder).map_err(|why| format!("{}: {why}", root.display()))?, &folder);
        names.extend(folder.join(UNIT_FILE).is_file().then(|| UNIT_FILE.to_owned()));
        if names.is_empty() {
            return Err(format!("{} has no .tf file", root.display()));
        }
        let is_below = |name: &&String| {
            folder
                .join(name)
                .canonicalize()
                .is_ok_and(|real| real.strip_prefix(&folder).is_ok_and(|own| own == Path::new(name)))
        };
        names.extend(BTreeSet::from_iter(of_variables.filter(|name| *name != UNIT_FILE).filter(is_below).cloned()));
        let files = names.into_iter().map(|name| {
            let text = String::from_utf8(read(&folder.join(&name)).map_err(|why| format!("{name}: {why}"))?);
            Ok(SourceFile { text: text.map_err(|_| format!("{name} is not UTF-8"))?, name })
        });
        Ok(Self { files: files.collect::<Result<_, String>>()?, folder })
    }

    /// It refuses a file that may not be changed.
    pub fn rewritten(&self, new: SourceFile) -> Result<Rewritten, String> {
        let path = self.folder.join(&new.name);
        let metadata = path.symlink_metadata().map_err(|why| format!("{}: {why}", path.display()))?;
        if metadata.is_symlink() {
            return Err(format!("{} is a link, so the file lies elsewhere and others may use it", path.display()));
        }
        let before = self.files.iter().find(|old| old.name == new.name).map(|old| old.text.clone());
        Ok(Rewritten { path, before: before.unwrap_or_default(), after: new.text })
    }
}

impl Rewritten {
    fn gains_a_removed_block(&self) -> bool {
        let count = |text: &str| text.lines().filter(|line| line.trim_start().starts_with("removed")).count();
        count(&self.after) > count(&self.before)
    }
}

/// All of them or none. Each is written beside its file first, so that only the renames are left to fail.
///
/// A kill can still come between two renames. So the `removed` blocks go in first: Terraform refuses one whose resource
/// is still there, and would destroy a resource that is gone without one.
pub fn write_all(files: &[Rewritten]) -> Result<(), String> {
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| !file.gains_a_removed_block());
    let named = |file: &Rewritten, why| format!("{}: {why}", file.path.display());
    let staged = files.iter().map(|file| stage(file, &file.before, &file.after).map_err(|why| named(file, why)));
    for (index, (staged, file)) in staged.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&files).enumerate() {
        if let Err(failure) = staged.persist(&file.path) {
            let undo =
                |done: &Rewritten| stage(done, &done.after, &done.before)?.persist(&done.path).map_err(|why| why.error);
            let stuck = files[..index].iter().filter_map(|done| Some(named(done, undo(done).err()?)));
            return Err(stuck.fold(named(file, failure.error), |all, more| {
                format!("{all}; and this could not be put back: {more}")
            }));
        }
    }
    Ok(())
}

fn stage(file: &Rewritten, now: &str, next: &str) -> std::io::Result<NamedTempFile> {
    let metadata = file.path.metadata()?;
    // A rename would replace a read-only file all the same.
    if metadata.permissions().readonly() {
        return Err(std::io::Error::other("it is read-only"));
    } else if std::fs::read(&file.path)? != now.as_bytes() {
        return Err(std::io::Error::other("it has changed since it was read"));
    }
    let mut staged = NamedTempFile::new_in(file.path.parent().unwrap_or(Path::new(".")))?;
    staged.write_all(next.as_bytes())?;
    // A full disk may show only now, and a crash after the rename must not leave an empty file.
    staged.as_file().sync_all()?;
    staged.as_file().set_permissions(metadata.permissions())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, as in a container that edits a mounted checkout.
        let _ = fchown(staged.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    Ok(staged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_with_the_removed_block_is_written_first() {
        let file =
            |name: &str, after: &str| Rewritten { path: name.into(), before: String::new(), after: after.into() };
        let failure = write_all(&[file("absent/a.tf", ""), file("absent/b.tf", "removed {\n}\n")]).unwrap_err();
        assert!(failure.starts_with("absent/b.tf"), "{failure}");
    }
}
