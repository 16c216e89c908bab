//! The lines of code that a finding is about, for the tools that annotate them.

use std::path::{Path, PathBuf};

use crate::model::{Finding, Resource};

pub struct Place<'a> {
    pub resource: &'a Resource,
    /// Relative to `here` if it lies under that.
    pub file: PathBuf,
    pub line: usize,
    pub end_line: usize,
}

/// The user's own calls of modules come first. A resource whose code is not at hand has no place.
pub fn places<'a>(finding: &'a Finding, here: &Path) -> Vec<Place<'a>> {
    let mut resources: Vec<_> = finding.resources.iter().collect();
    resources.sort_by_key(|involved| involved.call.is_none());
    let each = resources.into_iter().flat_map(|involved| {
        let place = |root: &str, file: &str, line, end_line| {
            let path: PathBuf = Path::new(root).join(file).components().collect();
            let file = crate::evaluate::tidy(path.strip_prefix(here).unwrap_or(&path));
            Place { resource: &involved.resource, file, line, end_line }
        };
        let call = involved.call.as_ref().map(|call| place(&call.root, &call.file, call.line, call.line));
        let block = involved.location.as_ref().zip(involved.source.as_ref());
        call.into_iter().chain(block.map(|(at, source)| place(&source.root, &at.file, at.line, source.end_line)))
    });
    each.collect()
}
