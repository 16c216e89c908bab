//! The `[[slack]]`, `[[webhook]]` and `[[alertmanager]]` tables of the config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::model::{Filter, Severity};
use crate::net::Secret;

/// A `[[slack]]`, `[[webhook]]` or `[[alertmanager]]`.
#[derive(Deserialize)]
#[serde(try_from = "Keys")]
pub struct DestinationTable {
    pub name: String,
    pub url: Secret,
    /// Only a webhook is signed.
    pub secret: Option<Secret>,
    pub route: Filter,
    /// It hears of each lock-out in a fight, and not only of each member's first.
    pub every_lock_out: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    name: Option<String>,
    url: Option<SecretString>,
    url_env: Option<String>,
    url_file: Option<PathBuf>,
    secret_env: Option<String>,
    secret_file: Option<PathBuf>,
    r#match: Option<Filter>,
    #[serde(default)]
    every_lock_out: bool,
}

impl TryFrom<Keys> for DestinationTable {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        Ok(Self {
            name: keys.name.unwrap_or("default".into()),
            url: Secret::of("url", keys.url, keys.url_env, keys.url_file)?
                .ok_or("a destination needs `url`, `url_env` or `url_file`")?,
            secret: Secret::of("secret", None, keys.secret_env, keys.secret_file)?,
            // Choosing a project should not let its low findings in too.
            route: keys.r#match.unwrap_or_default().understood(crate::cloud::CLOUDS).or_at_least(Severity::Medium),
            every_lock_out: keys.every_lock_out,
        })
    }
}

impl DestinationTable {
    /// Makes its files' paths relative to the config's folder.
    pub fn settle(&mut self, folder: &Path) {
        self.secret.iter_mut().chain([&mut self.url]).for_each(|secret| secret.settle(folder));
    }
}

/// The settings that all destinations share.
#[derive(Clone)]
pub struct Settings {
    pub public_url: Option<Url>,
    /// A source that has failed for this long is news.
    pub failing_after: Duration,
}

impl Settings {
    /// The address of a page under `/ui/`.
    pub fn link(&self, page: &str) -> Option<String> {
        self.public_url.as_ref().map(|url| format!("{}/ui/{page}", url.origin().ascii_serialization()))
    }
}
