use anyhow::{Context, bail};
use secrecy::ExposeSecret;
use url::Url;

use super::slack;
use super::webhook::{self, Signer};
use crate::config::{Config, Secret};
use crate::model::Matcher;
use crate::net::{Failure, Http};

/// Which findings a destination takes.
#[derive(Clone)]
pub struct Route {
    /// `slack:NAME` or `webhook:NAME`. What it was told is kept under this.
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
    Webhook(Option<Signer>),
}

/// Fetches every secret now, so that a missing one stops the start and not the first alert.
pub fn destinations(config: &Config) -> anyhow::Result<Vec<Destination>> {
    each_destination(config)
        .map(|(name, destination)| destination.with_context(|| format!("destination {name}")))
        .collect()
}

pub fn each_destination(config: &Config) -> impl Iterator<Item = (String, anyhow::Result<Destination>)> {
    let slack = config
        .slack
        .iter()
        .map(|slack| (format!("slack:{}", slack.name), &slack.route, &slack.url, Ok(Protocol::Slack)));
    let webhooks = config.webhook.iter().map(|webhook| {
        let signer = webhook.secret.as_ref().map(|secret| Signer::new(&secret.fetch()?)).transpose();
        (format!("webhook:{}", webhook.name), &webhook.route, &webhook.url, signer.map(Protocol::Webhook))
    });
    slack.chain(webhooks).map(|(name, matcher, url, protocol)| {
        let route = Route { destination: name.clone(), matcher: matcher.clone() };
        (name, address(url).and_then(|url| Ok(Destination { route, url, protocol: protocol? })))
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
            Protocol::Slack => slack::send_test(http, &self.url).await,
            Protocol::Webhook(signer) => webhook::send_test(http, &self.url, signer.as_ref()).await,
        }
    }
}
