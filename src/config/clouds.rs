use std::num::NonZeroU32;

use serde::{Deserialize, Deserializer};
use url::Url;

use crate::model::Glob;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gcp {
    pub projects: Vec<String>,
    folders: Vec<Number>,
    organizations: Vec<Number>,
    exclude: Vec<Glob>,
    #[serde(deserialize_with = "endpoint")]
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

impl Gcp {
    /// Where discovery starts: `folders/N` and `organizations/N`.
    pub fn roots(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|number| format!("folders/{}", number.0));
        folders.chain(self.organizations.iter().map(|number| format!("organizations/{}", number.0))).collect()
    }

    /// Takes a project's id, or `folders/N`.
    pub fn excludes(&self, name: &str) -> bool {
        let spellings = [name.to_owned(), format!("projects/{name}")];
        self.exclude
            .iter()
            .any(|glob| spellings.iter().any(|name| glob.matches(name)) || glob.is(name.trim_start_matches("folders/")))
    }
}

#[derive(Clone, Copy, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Credential {
    Managed,
    Secret,
    Workload,
    Cli,
}

impl Default for Gcp {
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

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Azure {
    pub subscriptions: Vec<String>,
    pub credential: Option<Credential>,
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: String,
    pub reads_per_minute: NonZeroU32,
    pub audit: bool,
}

impl Default for Azure {
    fn default() -> Self {
        Self {
            subscriptions: Vec::new(),
            credential: None,
            endpoint: "https://management.azure.com".into(),
            reads_per_minute: const { NonZeroU32::new(750).unwrap() },
            audit: true,
        }
    }
}

fn endpoint<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    checked_endpoint(&String::deserialize(from)?).map_err(serde::de::Error::custom)
}

pub(super) fn checked_endpoint(text: &str) -> Result<String, &'static str> {
    match Url::parse(&text.replace("{service}", "service")) {
        Ok(url) if url.password().is_some() || url.query().is_some() => {
            Err("an endpoint takes no password and no query")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.trim_end_matches('/').to_owned()),
        _ => Err("expected an endpoint that starts with https:// or http://"),
    }
}
