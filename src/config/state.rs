use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::backend::{Location, Pattern};

/// One `[[state]]`: a state, or a pattern that finds many.
#[derive(Clone, Deserialize)]
#[serde(try_from = "StateTable")]
pub struct StateEntry {
    name: Option<String>,
    /// The URL as written, less any secret in it.
    shown: String,
    pub location: Location,
    pub exclude: Vec<Pattern>,
    pub source: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct StateTable {
    name: Option<String>,
    url: String,
    #[serde(default)]
    exclude: Vec<String>,
    source: Option<PathBuf>,
}

impl TryFrom<StateTable> for StateEntry {
    type Error = String;

    fn try_from(table: StateTable) -> Result<Self, String> {
        let location: Location = table.url.parse()?;
        Ok(Self {
            name: table.name.filter(|name| !name.is_empty()),
            shown: location.to_string(),
            location,
            exclude: table.exclude.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<_, _>>()?,
            source: table.source,
        })
    }
}

impl StateEntry {
    pub fn of_url(name: Option<&str>, url: &str) -> Result<Self, String> {
        StateTable { name: name.map(str::to_owned), url: url.to_owned(), ..StateTable::default() }.try_into()
    }

    pub fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.shown)
    }

    /// The name of a state that the pattern found.
    pub fn name_of(&self, matched: &str) -> String {
        self.name.as_ref().map_or(matched.to_owned(), |name| format!("{name}/{matched}"))
    }

    pub(super) fn settle(&mut self, folder: &Path) {
        self.location.settle(folder);
        self.source = self.source.take().map(|source| folder.join(source));
    }
}
