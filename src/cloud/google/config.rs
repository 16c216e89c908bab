//! The `[gcp]` table of the config.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::scope::scope;
use super::{Auth, Google, project_scope};
use crate::cloud::{Reader, Table};
use crate::model::{Glob, Scope};
use crate::net::Http;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub projects: Vec<String>,
    folders: Vec<Number>,
    organizations: Vec<Number>,
    exclude: Vec<Glob>,
    #[serde(deserialize_with = "crate::net::endpoint")]
    pub endpoint: String,
    pub reads_per_minute: NonZeroU32,
    pub audit: bool,
    pub log_reads_per_minute: NonZeroU32,
}

/// People write a folder as 123, "123" or "folders/123".
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Number(u64);

impl TryFrom<toml::Value> for Number {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.rsplit('/')
            .next()
            .and_then(|number| number.parse().ok())
            .map(Self)
            .ok_or("expected the number of a folder or an organization")
    }
}

impl Table for Config {
    fn reader(&self, http: Http, token: Option<&str>) -> Box<dyn Reader> {
        Box::new(Google::new(self, http, token.map_or_else(Auth::for_policies, Auth::with_token)))
    }

    fn listed_scopes(&self) -> Vec<Scope> {
        let projects = self.projects.iter().map(|project| project_scope(project.trim_start_matches("projects/")));
        let roots = self.discovery_roots().into_iter().filter(|root| !self.excludes(root));
        projects.chain(roots.map(|root| scope("cloudresourcemanager", &root))).collect()
    }

    fn discovery_roots(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|number| format!("folders/{}", number.0));
        folders.chain(self.organizations.iter().map(|number| format!("organizations/{}", number.0))).collect()
    }

    fn discovered_scope(&self, project: &str) -> Option<Scope> {
        (!self.excludes(project)).then(|| project_scope(project))
    }

    fn reads_at_once(&self) -> Option<usize> {
        Some(self.reads_per_minute.get() as usize / 30)
    }
}

impl Config {
    /// Takes a project's id, or `folders/N`.
    pub fn excludes(&self, name: &str) -> bool {
        let spellings = [name.to_owned(), format!("projects/{name}")];
        self.exclude.iter().any(|glob| {
            spellings.iter().any(|name| glob.matches(name)) || glob.pattern() == *name.trim_start_matches("folders/")
        })
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            projects: Vec::new(),
            folders: Vec::new(),
            organizations: Vec::new(),
            exclude: Vec::new(),
            endpoint: "https://{service}.googleapis.com".into(),
            reads_per_minute: const { NonZeroU32::new(300).unwrap() },
            audit: true,
            log_reads_per_minute: const { NonZeroU32::new(60).unwrap() },
        }
    }
}
