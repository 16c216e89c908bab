use secrecy::SecretString;
use serde::Deserialize;

use super::Secret;
use crate::model::{Matcher, Severity};

#[derive(Deserialize)]
#[serde(try_from = "SlackTable")]
pub struct Slack {
    pub name: String,
    pub url: Secret,
    pub route: Matcher,
}

#[derive(Deserialize)]
#[serde(try_from = "WebhookTable")]
pub struct Webhook {
    pub name: String,
    pub url: Secret,
    pub secret: Option<Secret>,
    pub route: Matcher,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SlackTable {
    name: Option<String>,
    url: Option<SecretString>,
    url_env: Option<String>,
    r#match: Option<Matcher>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WebhookTable {
    name: Option<String>,
    url: Option<SecretString>,
    url_env: Option<String>,
    secret_env: Option<String>,
    r#match: Option<Matcher>,
}

const NO_ADDRESS: &str = "a destination needs `url` or `url_env`";

/// Choosing a project should not let its low findings in too.
fn route(matcher: Option<Matcher>) -> Matcher {
    matcher.unwrap_or_default().or_at_least(Severity::Medium)
}

impl TryFrom<SlackTable> for Slack {
    type Error = String;

    fn try_from(table: SlackTable) -> Result<Self, String> {
        Ok(Self {
            name: table.name.unwrap_or("default".into()),
            url: Secret::of("url", table.url, table.url_env)?.ok_or(NO_ADDRESS)?,
            route: route(table.r#match),
        })
    }
}

impl TryFrom<WebhookTable> for Webhook {
    type Error = String;

    fn try_from(table: WebhookTable) -> Result<Self, String> {
        Ok(Self {
            name: table.name.unwrap_or("default".into()),
            url: Secret::of("url", table.url, table.url_env)?.ok_or(NO_ADDRESS)?,
            secret: Secret::of("secret", None, table.secret_env)?,
            route: route(table.r#match),
        })
    }
}
