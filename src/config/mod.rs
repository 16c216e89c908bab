//! The config file. Every key is optional but a state's `url` and a destination's address.

mod clouds;
mod database;
mod destination;
mod ignore;
mod schedule;
mod secret;
mod state;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Deserializer};
use url::Url;

pub use clouds::{Azure, Credential, Gcp};
pub use database::Database;
pub use destination::Destination;
pub use ignore::Ignore;
pub use schedule::{Schedule, Schedules};
pub use secret::{Secret, variable};
pub use state::StateEntry;

use crate::detect::Settings;
use crate::model::Scope;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: Database,
    pub listen: SocketAddr,
    pub auth: Auth,
    #[serde(deserialize_with = "public_url")]
    pub public_url: Option<Url>,
    #[serde(deserialize_with = "duration")]
    pub failing_after: Duration,
    #[serde(deserialize_with = "some_duration")]
    pub retention: Duration,
    pub max_state_mb: NonZeroU32,
    pub concurrent_reads: Option<NonZeroUsize>,
    pub schedule: Schedules,
    pub detect: Detect,
    #[serde(rename = "state")]
    pub states: Vec<StateEntry>,
    pub gcp: Gcp,
    pub azure: Azure,
    pub slack: Vec<Destination>,
    pub webhook: Vec<Destination>,
    pub alertmanager: Vec<Destination>,
    #[serde(rename = "ignore")]
    pub ignores: Vec<Ignore>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    /// A token, or else loopback only.
    #[default]
    Token,
    /// A proxy does the checking.
    None,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detect {
    #[serde(deserialize_with = "some_duration")]
    pub window: Duration,
    pub min_cycles: NonZeroUsize,
    #[serde(deserialize_with = "some_duration")]
    pub resolve_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub confirm_after: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            database: Database::Sqlite("flapwatch.db".into()),
            listen: ([127, 0, 0, 1], 8080).into(),
            auth: Auth::default(),
            public_url: None,
            concurrent_reads: None,
            failing_after: Duration::from_mins(15),
            retention: Duration::from_hours(400 * 24),
            max_state_mb: const { NonZeroU32::new(1024).unwrap() },
            schedule: Schedules::default(),
            detect: Detect::default(),
            states: Vec::new(),
            gcp: Gcp::default(),
            azure: Azure::default(),
            slack: Vec::new(),
            webhook: Vec::new(),
            alertmanager: Vec::new(),
            ignores: Vec::new(),
        }
    }
}

impl Default for Detect {
    fn default() -> Self {
        Self {
            window: Duration::from_hours(30 * 24),
            min_cycles: const { NonZeroUsize::new(2).unwrap() },
            resolve_after: Duration::from_hours(7 * 24),
            confirm_after: Duration::from_mins(2),
        }
    }
}

impl Detect {
    pub fn settings(&self) -> Settings {
        let Self { window, min_cycles, resolve_after, confirm_after } = *self;
        Settings { window, min_cycles: min_cycles.get(), resolve_after, confirm_after }
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    const LONGEST: Duration = Duration::from_hours(100 * 366 * 24);
    match humantime::parse_duration(&String::deserialize(from)?) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        _ => {
            Err(serde::de::Error::custom("expected a duration of up to 100 years, such as \"90s\", \"2m\" or \"30d\""))
        }
    }
}

fn some_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Some(duration(from)?).filter(|d| !d.is_zero()).ok_or(serde::de::Error::custom("this duration cannot be zero"))
}

fn public_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    let url = Url::deserialize(from)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && url.path() == "/" && url.password().is_none());
    url.map(Some)
        .ok_or(serde::de::Error::custom("expected a URL with no path, such as \"https://flapwatch.example.com\""))
}

impl Config {
    /// The address of a page under `/ui/`.
    pub fn link(&self, page: &str) -> Option<String> {
        self.public_url.as_ref().map(|url| format!("{}/ui/{page}", url.origin().ascii_serialization()))
    }

    /// Relative paths in the file are relative to its folder.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read the config {}", path.display()))?;
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        // toml's own message quotes the line, and a secret with it.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            anyhow!("{}, line {}: {}", path.display(), before.matches('\n').count() + 1, error.message())
        })?;
        let folder: PathBuf = path.parent().map(Path::to_owned).unwrap_or_default();
        config.database.settle(&folder);
        config.states.iter_mut().for_each(|state| state.settle(&folder));
        for destination in [&mut config.slack, &mut config.webhook, &mut config.alertmanager].into_iter().flatten() {
            destination.secret.iter_mut().chain([&mut destination.url]).for_each(|secret| secret.settle(&folder));
        }
        config.check().with_context(|| path.display().to_string())?;
        Ok(config)
    }

    pub fn check(&self) -> anyhow::Result<()> {
        distinct("[[state]]", self.states.iter().map(StateEntry::name))?;
        for (table, all) in
            [("[[slack]]", &self.slack), ("[[webhook]]", &self.webhook), ("[[alertmanager]]", &self.alertmanager)]
        {
            distinct(table, all.iter().map(|destination| destination.name.as_str()))?;
        }
        if self.slack.iter().chain(&self.alertmanager).any(|destination| destination.secret.is_some()) {
            bail!("only a [[webhook]] takes a secret");
        }
        Ok(())
    }

    pub fn watches_nothing(&self) -> bool {
        self.states.is_empty() && self.listed_scopes().is_empty() && self.gcp.roots().is_empty()
    }

    /// The scopes to watch whether or not a state names them.
    pub fn listed_scopes(&self) -> Vec<Scope> {
        let projects =
            self.gcp.projects.iter().map(|project| Scope::google_project(project.trim_start_matches("projects/")));
        projects.chain(self.azure.subscriptions.iter().map(|id| Scope::azure_subscription(id))).collect()
    }
}

fn distinct<'a>(table: &str, mut names: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => bail!("two {table} tables are named `{name}`; give each a `name` of its own"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_example_loads() {
        let config = super::Config::load("config/flapwatch.example.toml".as_ref()).unwrap();
        assert!(!config.watches_nothing());
    }
}
