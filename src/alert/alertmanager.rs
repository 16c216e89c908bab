//! Alertmanager forgets an alert that is not repeated, so besides the messages it gets reminders of what is firing.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::notifier::Notifier;
use super::{Message, News};
use crate::clock;
use crate::cloud::cloud_of;
use crate::model::{Finding, SourceError, Time, visible};
use crate::net::{self, Failure, Http};
use crate::report::lines;
use crate::store::outbox::Outgoing;

/// Long enough to outlast a restart of the daemon.
const LASTS: Duration = Duration::from_mins(10);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Alert {
    /// Its identity, so whatever changes during a fight is an annotation.
    labels: BTreeMap<&'static str, String>,
    annotations: BTreeMap<&'static str, String>,
    starts_at: Time,
    ends_at: Time,
    #[serde(rename = "generatorURL", skip_serializing_if = "Option::is_none")]
    generator_url: Option<String>,
}

impl Alert {
    fn of_finding(finding: Finding, ends_at: Time) -> Self {
        let project = cloud_of(&finding.scope).label(&finding.scope).project.unwrap_or_default();
        let labels = [
            ("alertname", if finding.fight { "IamFight" } else { "IamDrift" }.to_owned()),
            ("id", finding.id.to_string()),
            ("severity", finding.first_severity.unwrap_or(finding.severity).to_string()),
            ("scope", finding.scope.to_string()),
            ("project", project),
        ];
        let actors = finding.actors.iter().map(lines::actor).collect::<Vec<_>>().join(", ");
        let annotations = [
            ("severity", finding.severity.to_string()),
            ("kind", finding.kind.to_string()),
            ("summary", finding.summary),
            ("description", finding.fix.summary),
            ("actors", actors),
        ];
        Self {
            labels: labels.map(|(name, text)| (name, visible(&text))).into(),
            annotations: annotations.map(|(name, text)| (name, visible(&text))).into(),
            starts_at: finding.first_seen.min(ends_at),
            ends_at,
            generator_url: finding.url,
        }
    }

    fn of_source(error: SourceError, ends_at: Time) -> Self {
        let labels =
            [("alertname", "FlapwatchSourceFailing".into()), ("severity", "medium".into()), ("source", error.source)];
        Self {
            labels: labels.into(),
            annotations: [("summary", visible(&error.message))].into(),
            starts_at: clock::now().min(ends_at),
            ends_at,
            generator_url: None,
        }
    }
}

pub struct Alertmanager {
    pub http: Http,
    pub url: Url,
}

#[async_trait::async_trait]
impl Notifier for Alertmanager {
    async fn send(&self, messages: &[Outgoing]) -> Result<(), Failure> {
        self.post(Message::news_in(messages)?).await
    }

    fn remind_every(&self) -> Option<Duration> {
        Some(Duration::from_mins(1))
    }

    async fn remind(&self, standing: Vec<News>) -> Result<(), Failure> {
        self.post(standing).await
    }

    async fn test(&self) -> Result<(), Failure> {
        self.post(Vec::new()).await
    }
}

impl Alertmanager {
    async fn post(&self, news: Vec<News>) -> Result<(), Failure> {
        let now = clock::now();
        let alerts = news.into_iter().map(|news| match news {
            News::Opened(finding) | News::Worsened(finding) => Alert::of_finding(finding, now + LASTS),
            News::Resolved(finding) => Alert::of_finding(finding, now),
            News::Failing(error) => Alert::of_source(error, now + LASTS),
            News::Recovered(error) => Alert::of_source(error, now),
        });
        let url = net::url(self.url.as_str().trim_end_matches("/api/v2/alerts"), ["api", "v2", "alerts"])?;
        let request = self.http.client()?.post(url).timeout(Duration::from_secs(15)).json(&alerts.collect::<Vec<_>>());
        net::send(request, |_| None).await.map(drop)
    }
}
