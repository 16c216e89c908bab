//! A `[[state]]` table of the config.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::location::{Location, Options};
use super::{Pattern, Place};
use crate::cloud::aws;
use crate::code::Root;
use crate::model::{Home, StateName};
use crate::net::{Secret, checked_endpoint};

/// One `[[state]]`: a state, or a pattern that finds many.
#[derive(Clone, Deserialize)]
#[serde(try_from = "StateTable")]
pub struct StateEntry {
    name: Option<String>,
    /// The URL as written, less any secret in it.
    shown: String,
    pub location: Location,
    pub exclude: Vec<Pattern>,
    source: Option<PathBuf>,
    var_files: Vec<PathBuf>,
    /// The account of the resources that do not show theirs.
    pub home: Option<Home>,
    /// Whether its old versions are read. Left out, the top of the config says.
    pub history: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct StateTable {
    name: Option<String>,
    url: String,
    #[serde(default)]
    exclude: Vec<String>,
    source: Option<PathBuf>,
    #[serde(default)]
    var_files: Vec<PathBuf>,
    endpoint: Option<String>,
    region: Option<String>,
    dynamodb_table: Option<String>,
    aws_account: Option<String>,
    history: Option<bool>,
    username: Option<String>,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
}

impl TryFrom<StateTable> for StateEntry {
    type Error = String;

    fn try_from(table: StateTable) -> Result<Self, String> {
        let options = Options {
            endpoint: table.endpoint.as_deref().map(checked_endpoint).transpose()?,
            region: table.region,
            lock_table: table.dynamodb_table,
            username: table.username,
            password: Secret::of("password", None, table.password_env, table.password_file)?,
        };
        if table.source.is_none() && !table.var_files.is_empty() {
            return Err("`var_files` needs a `source`".into());
        }
        let location = Location::parse(&table.url, options)?;
        Ok(Self {
            name: table.name.filter(|name| !name.is_empty()),
            shown: location.to_string(),
            location,
            exclude: table.exclude.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<_, _>>()?,
            source: table.source,
            var_files: table.var_files,
            history: table.history,
            home: table.aws_account.as_deref().map(aws::home).transpose()?,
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

    /// Whether a listing of this would find a state at that place.
    pub fn would_find(&self, place: &Place) -> bool {
        let (folder, place) = (self.location.place.to_string(), place.to_string());
        let matched = || self.location.pattern.as_ref()?.matched(place.strip_prefix(&folder)?.trim_start_matches('/'));
        matched().is_some_and(|matched| !self.exclude.iter().any(|exclude| exclude.is_match_or_above(matched)))
    }

    /// The source of a state that this entry found elsewhere, going by the state's name.
    pub fn source_of_state(&self, state: &StateName) -> Option<Root> {
        match state.as_str().strip_prefix(self.name())? {
            "" => self.source_of("", None),
            rest => {
                let label = rest.strip_prefix('/').filter(|_| self.location.pattern.is_some())?;
                let (matched, workspace) =
                    label.split_once(':').map_or((label, None), |(matched, workspace)| (matched, Some(workspace)));
                self.source_of(matched, workspace)
            }
        }
    }

    pub fn set_source(&mut self, source: PathBuf) {
        self.source = Some(source);
    }

    /// The root module of a state that the pattern found.
    pub fn source_of(&self, matched: &str, workspace: Option<&str>) -> Option<Root> {
        // A key in a bucket is somebody else's text, and must not lead out of the folder.
        let leads_out = matched.split('/').chain(workspace.unwrap_or_default().split('/')).any(|part| part == "..");
        let filled = |path: &PathBuf| {
            PathBuf::from(
                path.to_string_lossy()
                    .replace("{match}", matched)
                    .replace("{workspace}", workspace.unwrap_or("default")),
            )
        };
        let folder = filled(self.source.as_ref().filter(|_| !leads_out)?);
        // As with Terraform, they start at the root module.
        let var_files = self.var_files.iter().map(|file| folder.join(filled(file))).collect();
        Some(Root { folder, var_files, workspace: workspace.map(str::to_owned), ..Root::default() })
    }

    pub fn settle(&mut self, folder: &Path) {
        self.location.settle(folder);
        self.source = self.source.take().map(|source| folder.join(source));
    }
}
