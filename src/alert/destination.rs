use anyhow::{Context, bail};
use secrecy::ExposeSecret;
use url::Url;

use super::webhook::{self, Signer};
use super::{alertmanager, slack};
use crate::config::{Config, Secret};
use crate::model::Matcher;
use crate::net::{Failure, Http};

/// Which findings a destination takes.
#[derive(Clone)]
pub struct Route {
    /// Such as `slack:NAME`. What it was told is kept under this.
    pub destination: String,
    pub matcher: Matcher,
}

/// It has no `Debug`, as its URL may be a secret.
pub struct Destination {
    pub route: Route,
    pub(super) url: Url,
    pub(super) protocol: Protocol,
}

pub(super) enum Protocol {
    Slack,
    Alertmanager,
    Webhook(Option<Signer>),
}

/// Fetches every secret now, so that a missing one stops the start and not the first alert.
pub fn destinations(config: &Config) -> anyhow::Result<Vec<Destination>> {
    each_destination(config)
        .map(|(name, destination)| destination.with_context(|| format!("destination {name}")))
        .collect()
}

pub fn each_destination(config: &Config) -> impl Iterator<Item = (String, anyhow::Result<Destination>)> {
    let tables = [("slack", &config.slack), ("webhook", &config.webhook), ("alertmanager", &config.alertmanager)];
    tables.into_iter().flat_map(|(table, all)| all.iter().map(move |own| (table, own))).map(|(table, own)| {
        let protocol = match table {
            "slack" => Ok(Protocol::Slack),
            "alertmanager" => Ok(Protocol::Alertmanager),
            _ => own.secret.as_ref().map(|secret| Signer::new(&secret.fetch()?)).transpose().map(Protocol::Webhook),
        };
        let route = Route { destination: format!("{table}:{}", own.name), matcher: own.route.clone() };
        (
            route.destination.clone(),
            address(&own.url).and_then(|url| Ok(Destination { route, url, protocol: protocol? })),
        )
    })
}

fn address(secret: &Secret) -> anyhow::Result<Url> {
    match Url::parse(secret.fetch()?.expose_secret()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => bail!("its address is not a URL that starts with https:// or http://"),
    }
}

impl Destination {
    pub async fn send_test(&self, http: &Http) -> Result<(), Failure> {
        match &self.protocol {
            // An empty list pages nobody.
            Protocol::Alertmanager => alertmanager::post(http, &self.url, &[]).await,
            Protocol::Slack => slack::send_test(http, &self.url).await,
            Protocol::Webhook(signer) => webhook::send_test(http, &self.url, signer.as_ref()).await,
        }
    }
}
