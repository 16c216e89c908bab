use std::path::PathBuf;

use secrecy::SecretString;
use serde::Deserialize;

use super::Secret;
use crate::model::{Matcher, Severity};

/// A `[[slack]]`, `[[webhook]]` or `[[alertmanager]]`.
#[derive(Deserialize)]
#[serde(try_from = "Table")]
pub struct Destination {
    pub name: String,
    pub url: Secret,
    /// Only a webhook is signed.
    pub secret: Option<Secret>,
    pub route: Matcher,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    name: Option<String>,
    url: Option<SecretString>,
    url_env: Option<String>,
    url_file: Option<PathBuf>,
    secret_env: Option<String>,
    secret_file: Option<PathBuf>,
    r#match: Option<Matcher>,
}

impl TryFrom<Table> for Destination {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        Ok(Self {
            name: table.name.unwrap_or("default".into()),
            url: Secret::of("url", table.url, table.url_env, table.url_file)?
                .ok_or("a destination needs `url`, `url_env` or `url_file`")?,
            secret: Secret::of("secret", None, table.secret_env, table.secret_file)?,
            // Choosing a project should not let its low findings in too.
            route: table.r#match.unwrap_or_default().or_at_least(Severity::Medium),
        })
    }
}
