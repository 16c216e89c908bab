use anyhow::{Context, bail};
use secrecy::ExposeSecret;
use url::Url;

use super::webhook::Signer;
use crate::config::{Config, Secret};
use crate::model::Matcher;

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
    let slack = config
        .slack
        .iter()
        .map(|slack| destination(format!("slack:{}", slack.name), &slack.route, &slack.url, || Ok(Protocol::Slack)));
    let webhooks = config.webhook.iter().map(|webhook| {
        let signer = || webhook.secret.as_ref().map(|secret| Signer::new(&secret.fetch()?)).transpose();
        destination(format!("webhook:{}", webhook.name), &webhook.route, &webhook.url, || {
            Ok(Protocol::Webhook(signer()?))
        })
    });
    slack.chain(webhooks).collect()
}

fn destination(
    name: String,
    matcher: &Matcher,
    url: &Secret,
    protocol: impl FnOnce() -> anyhow::Result<Protocol>,
) -> anyhow::Result<Destination> {
    let parts = || match Url::parse(url.fetch()?.expose_secret()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok((url, protocol()?)),
        _ => bail!("its address is not a URL that starts with https:// or http://"),
    };
    let (url, protocol) = parts().with_context(|| format!("destination {name}"))?;
    Ok(Destination { route: Route { destination: name, matcher: matcher.clone() }, url, protocol })
}
