//! A `[[repository]]`: the states that the root modules in a folder name.
//!
//! A repository is untrusted. Nothing in it is run, no credential in it is kept, and no host is called on its word alone.

mod atlantis;
mod declared;
mod listing;
mod partial;
mod root;
mod settings;
mod survey;
mod workspaces;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};
use url::{Origin, Url};

pub use listing::RepositoryListing;
pub use survey::Survey;

use super::Pattern;
use crate::code::Root;
use crate::evaluate::tidy;
use crate::model::{Home, StateName, digest};
use crate::net::checked_endpoint;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    /// It goes before the names of its states.
    name: Option<String>,
    pub path: PathBuf,
    #[serde(default, deserialize_with = "patterns")]
    exclude: Vec<Pattern>,
    /// For each kind of backend, the servers that its code may name. Those get the credentials of that kind.
    #[serde(default, deserialize_with = "origins")]
    allow_endpoints: BTreeMap<String, Vec<Origin>>,
    /// For the settings that a backend's block leaves to `init`.
    #[serde(default)]
    backend_config: BTreeMap<String, String>,
    /// What Terragrunt's `get_env` gives. flapwatch's own variables are never handed to a repository.
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "home")]
    aws_account: Option<Home>,
    /// Whether the old versions of its states are read. Left out, the top of the config says.
    history: Option<bool>,
    /// The path as written.
    #[serde(skip)]
    shown: String,
}

fn patterns<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Pattern>, D::Error> {
    let texts = Vec::<String>::deserialize(from)?;
    let each = texts.iter().map(|text| Pattern::new(text.trim_start_matches("./").trim_end_matches('/')));
    each.collect::<Result<_, _>>().map_err(serde::de::Error::custom)
}

fn origins<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Vec<Origin>>, D::Error> {
    let origin = |text: &String| Url::parse(&checked_endpoint(text)?).map(|url| url.origin()).or(Err("expected a URL"));
    let each = BTreeMap::<String, Vec<String>>::deserialize(from)?.into_iter().map(|(kind, urls)| {
        settings::Settings::none(&kind).ok_or("expected a kind of backend, such as `http` or `s3`")?;
        Ok((kind, urls.iter().map(origin).collect::<Result<_, _>>()?))
    });
    each.collect::<Result<_, &str>>().map_err(serde::de::Error::custom)
}

fn home<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Home>, D::Error> {
    crate::cloud::aws::home(&String::deserialize(from)?).map(Some).map_err(serde::de::Error::custom)
}

impl Repository {
    pub fn at(path: &Path) -> Self {
        let mut repository = Self { path: path.to_owned(), ..Self::default() };
        repository.settle(Path::new(""));
        repository
    }

    pub fn settle(&mut self, folder: &Path) {
        self.shown = format!("repository {}", self.name.clone().unwrap_or(self.path.display().to_string()));
        self.path = Some(folder.join(&self.path)).filter(|path| !path.as_os_str().is_empty()).unwrap_or(".".into());
    }

    /// As a source of states.
    pub fn name(&self) -> &str {
        &self.shown
    }

    /// Differs whenever the table would find other states.
    pub fn digest(&self) -> String {
        let exclude = Vec::from_iter(self.exclude.iter().map(Pattern::as_str));
        digest(&format!("{:?}", (&self.path, exclude, &self.allow_endpoints, &self.backend_config, &self.env)))
    }

    /// `label` is a root module's path in the repository, with whatever tells its states apart.
    pub fn state_name(&self, label: &str) -> StateName {
        match &self.name {
            Some(name) if label == "." || label.starts_with(".:") => StateName::new(&label.replacen('.', name, 1)),
            Some(name) => StateName::new(&format!("{name}/{label}")),
            None => StateName::new(label),
        }
    }

    pub fn home(&self) -> Option<Home> {
        self.aws_account.clone()
    }

    pub fn excludes(&self, label: &str) -> bool {
        self.exclude.iter().any(|exclude| exclude.is_match_or_above(label))
    }

    pub fn excludes_state(&self, state: &StateName) -> bool {
        self.path_and_ending(state).is_some_and(|(path, _)| self.excludes(path))
    }

    /// Undoes `state_name`.
    fn path_and_ending<'a>(&self, state: &'a StateName) -> Option<(&'a str, Option<&'a str>)> {
        let label = match &self.name {
            Some(name) => {
                state.as_str().strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(['/', ':']))?
            }
            None => state.as_str(),
        };
        let (path, ending) = label.split_once(':').map_or((label, None), |(path, ending)| (path, Some(ending)));
        Some((path.trim_start_matches('/'), ending))
    }

    /// The root module at this path in the repository.
    pub fn root(&self, path: &str) -> Root {
        let folder = Some(tidy(&self.path.join(path))).filter(|own| !own.as_os_str().is_empty()).unwrap_or(".".into());
        Root { folder, within: Some(self.path.clone()), environment: self.env.clone(), ..Root::default() }
    }

    /// The source of a state that a daemon has found in its own copy of the repository, going by the state's name.
    pub fn source_of_state(&self, state: &StateName) -> Option<Root> {
        let (path, workspace) = self.path_and_ending(state)?;
        let root = Root { workspace: workspace.map(str::to_owned), ..self.root(path) };
        (self.holds(&root.folder) && root.folder.is_dir()).then_some(root)
    }

    /// Whether the file, with its links followed, lies in the repository. It need not exist.
    fn holds(&self, path: &Path) -> bool {
        let Ok((top, path)) = self.path.canonicalize().and_then(|top| Ok((top, std::path::absolute(path)?))) else {
            return false;
        };
        let top = top.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&top);
        let real =
            path.ancestors().find_map(|own| Some(tidy(&own.canonicalize().ok()?.join(path.strip_prefix(own).ok()?))));
        real.is_some_and(|real| real.strip_prefix(top).is_ok_and(|rest| rest.iter().all(|part| part != ".git")))
    }
}
