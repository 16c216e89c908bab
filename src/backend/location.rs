use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::Pattern;

/// Where one state is; or, with a pattern, the folder under which many are.
#[derive(Clone, Debug)]
pub struct Location {
    pub place: Place,
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Debug)]
pub enum Place {
    File(PathBuf),
}

impl FromStr for Location {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("file", url));
        let (path, pattern) = Pattern::split(rest)?;
        let place = match scheme.to_lowercase().as_str() {
            "file" if !rest.is_empty() => Place::File(path.into()),
            _ => return Err("expected the path of a state file".into()),
        };
        Ok(Self { place, pattern })
    }
}

impl Location {
    pub fn settle(&mut self, folder: &Path) {
        let Place::File(path) = &mut self.place;
        *path = folder.join(&path);
    }
}

impl Place {
    /// The same for every spelling of one place.
    pub fn identity(&self) -> String {
        let Self::File(path) = self;
        path.canonicalize().as_ref().unwrap_or(path).display().to_string()
    }

    /// A state that a listing of this place found.
    pub fn join(&self, found: &str) -> Self {
        let Self::File(folder) = self;
        Self::File(folder.join(found))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::File(path) = self;
        path.display().fmt(f)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.pattern.as_ref().map_or("", Pattern::as_str))
    }
}
