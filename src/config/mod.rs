//! The config file. Every key is optional but a state's `url`, a repository's `path` and a destination's address.
//!
//! Each table is defined by the module that uses it, and this one only puts them together. No error quotes the file.

mod load;
mod schedule;

use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, COOKIE, HeaderName, PROXY_AUTHORIZATION};
use serde::{Deserialize, Deserializer};
use url::Url;

pub use schedule::{Schedule, Schedules};

use crate::alert::{self, DestinationTable, Service};
use crate::backend::{self, Repository, StateEntry};
use crate::cloud::Tables;
use crate::detect::Settings;
use crate::model::Ignores;
use crate::model::Scope;
use crate::store::Database;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: Database,
    pub listen: SocketAddr,
    pub auth: Auth,
    /// The header in which a trusted proxy names the user.
    #[serde(deserialize_with = "header_name")]
    pub user_header: Option<HeaderName>,
    #[serde(deserialize_with = "public_url")]
    pub public_url: Option<Url>,
    #[serde(deserialize_with = "duration")]
    pub failing_after: Duration,
    #[serde(deserialize_with = "some_duration")]
    pub retention: Duration,
    pub max_state_mb: NonZeroU32,
    pub concurrent_reads: Option<NonZeroUsize>,
    /// Whether groups, custom roles and the scopes above the watched ones are read.
    pub effective: bool,
    /// Whether the old versions of states are read, unless a state's own table says.
    pub history: bool,
    pub schedule: Schedules,
    pub detect: Detect,
    #[serde(rename = "state")]
    pub states: Vec<StateEntry>,
    #[serde(rename = "repository")]
    pub repositories: Vec<Repository>,
    /// Its tables stand at the top of the file, beside the others.
    #[serde(skip)]
    pub clouds: Tables,
    pub slack: Vec<DestinationTable>,
    pub webhook: Vec<DestinationTable>,
    pub alertmanager: Vec<DestinationTable>,
    #[serde(rename = "ignore")]
    #[serde(deserialize_with = "ignores")]
    pub ignores: Arc<Ignores>,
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
            user_header: None,
            public_url: None,
            concurrent_reads: None,
            failing_after: Duration::from_mins(15),
            retention: Duration::from_hours(400 * 24),
            max_state_mb: const { NonZeroU32::new(1024).unwrap() },
            effective: true,
            history: true,
            schedule: Schedules::default(),
            detect: Detect::default(),
            states: Vec::new(),
            repositories: Vec::new(),
            clouds: Tables::default(),
            slack: Vec::new(),
            webhook: Vec::new(),
            alertmanager: Vec::new(),
            ignores: Arc::default(),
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

fn header_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<HeaderName>, D::Error> {
    // These carry a secret, which must not be stored as a name.
    let name = String::deserialize(from)?
        .parse()
        .ok()
        .filter(|name| ![AUTHORIZATION, PROXY_AUTHORIZATION, COOKIE].contains(name));
    name.map(Some).ok_or(serde::de::Error::custom(
        "expected the name of a header that has a user's name, such as \"X-Forwarded-Email\"",
    ))
}

fn public_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    let url = Url::deserialize(from)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && url.path() == "/" && url.password().is_none());
    url.map(Some)
        .ok_or(serde::de::Error::custom("expected a URL with no path, such as \"https://flapwatch.example.com\""))
}

fn ignores<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Arc<Ignores>, D::Error> {
    let ignores = Ignores::new(Vec::deserialize(from)?, crate::cloud::CLOUDS);
    match (1..).zip(&ignores.all).find_map(|(number, ignore)| Some((number, ignore.fault()?))) {
        Some((number, fault)) => Err(serde::de::Error::custom(format!("number {number}: {fault}"))),
        None => Ok(Arc::new(ignores)),
    }
}

impl Config {
    pub fn destinations(&self) -> impl Iterator<Item = (Service, &DestinationTable)> {
        let tables = [
            (Service::Slack, &self.slack),
            (Service::Webhook, &self.webhook),
            (Service::Alertmanager, &self.alertmanager),
        ];
        tables.into_iter().flat_map(|(service, tables)| tables.iter().map(move |table| (service, table)))
    }

    pub fn alerts(&self) -> alert::Settings {
        alert::Settings { public_url: self.public_url.clone(), failing_after: self.failing_after }
    }

    pub fn backends(&self, http: &crate::net::Http) -> backend::Backends {
        backend::Backends::new(self.max_state_mb.get(), &self.clouds, http)
    }

    pub fn reads_history_of(&self, state: &backend::Found) -> bool {
        state.history.unwrap_or(self.history)
    }

    pub fn watches_no_state(&self) -> bool {
        self.states.is_empty() && self.repositories.is_empty()
    }

    pub fn watches_nothing(&self) -> bool {
        let discovers = self.clouds.all().iter().any(|table| !table.discovery_roots().is_empty());
        self.watches_no_state() && self.listed_scopes().is_empty() && !discovers
    }

    /// The scopes to watch whether or not a state names them.
    pub fn listed_scopes(&self) -> Vec<Scope> {
        self.clouds.all().iter().flat_map(|table| table.listed_scopes()).collect()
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
