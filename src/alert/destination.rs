//! From a table of the config to a destination that can be sent to.

use anyhow::bail;
use secrecy::ExposeSecret;
use url::Url;

use super::alertmanager::Alertmanager;
use super::notifier::Notifier;
use super::slack::Slack;
use super::webhook::{Signer, Webhook};
use super::{DestinationTable, Route, Settings};
use crate::net::{Failure, Http};

/// The kinds of destination, each named as its table is.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    Slack,
    Webhook,
    Alertmanager,
}

impl Service {
    /// What a destination was told is kept under this name.
    pub fn name_of(self, table: &DestinationTable) -> String {
        format!("{self}:{}", table.name)
    }
}

/// It has no `Debug`, as its URL may be a secret.
pub struct Destination {
    pub route: Route,
    pub(super) notifier: Box<dyn Notifier>,
}

impl Destination {
    /// Fetches its secrets now, so that a missing one stops the start and not the first alert.
    pub fn new(service: Service, table: &DestinationTable, settings: &Settings, http: &Http) -> anyhow::Result<Self> {
        let url = match Url::parse(table.url.fetch()?.expose_secret()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => bail!("its address is not a URL that starts with https:// or http://"),
        };
        let http = http.clone();
        let notifier: Box<dyn Notifier> = match service {
            Service::Slack => Box::new(Slack { http, url, page: settings.link("") }),
            Service::Alertmanager => Box::new(Alertmanager { http, url }),
            Service::Webhook => {
                let signer = table.secret.as_ref().map(|secret| Signer::new(&secret.fetch()?)).transpose()?;
                Box::new(Webhook { http, url, signer })
            }
        };
        let (destination, filter) = (service.name_of(table), table.route.clone());
        Ok(Self { route: Route { destination, filter, every_lock_out: table.every_lock_out }, notifier })
    }

    pub async fn send_test(&self) -> Result<(), Failure> {
        self.notifier.test().await
    }
}
