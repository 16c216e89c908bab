//! Alertmanager forgets an alert that is not repeated, so besides the letters it gets reminders of what is firing.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::{Message, News};
use crate::clock;
use crate::config::Config;
use crate::model::{Finding, FindingId, SourceError, SourceId, Status, Time};
use crate::net::{self, Failure, Http};
use crate::report::lines;
use crate::store::outbox::Letter;
use crate::store::{self, Db, finding, source, told};

pub const REMIND: Duration = Duration::from_mins(1);
/// Long enough to outlast a restart of the daemon.
const LASTS: Duration = Duration::from_mins(10);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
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
        let project = finding.scope.project_or_subscription().unwrap_or_default();
        let labels = [
            ("alertname", if finding.fight { "IamFight" } else { "IamDrift" }.to_owned()),
            ("id", finding.id.to_string()),
            ("severity", finding.severity.to_string()),
            ("scope", finding.scope.to_string()),
            ("project", project.to_owned()),
        ];
        let actors = finding.actors.iter().map(lines::actor).collect::<Vec<_>>().join(", ");
        let annotations = [
            ("kind", finding.kind.to_string()),
            ("summary", finding.summary),
            ("description", finding.fix.summary),
            ("actors", actors),
        ];
        Self {
            labels: labels.into(),
            annotations: annotations.into(),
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
            annotations: [("summary", error.message)].into(),
            starts_at: clock::now().min(ends_at),
            ends_at,
            generator_url: None,
        }
    }
}

pub async fn send(http: &Http, url: &Url, letters: &[Letter]) -> Result<(), Failure> {
    let (now, mut alerts) = (clock::now(), Vec::new());
    for letter in letters {
        alerts.push(match serde_json::from_str::<Message>(&letter.body).map_err(Failure::lasting)?.news {
            News::Opened(finding) | News::Worsened(finding) => Alert::of_finding(finding, now + LASTS),
            News::Resolved(finding) => Alert::of_finding(finding, now),
            News::Failing(error) => Alert::of_source(error, now + LASTS),
            News::Recovered(error) => Alert::of_source(error, now),
        });
    }
    post(http, url, &alerts).await
}

/// All that this destination was told of, and that still holds.
pub async fn firing(db: &mut Db, config: &Config, destination: &str) -> store::Result<Vec<Alert>> {
    let (ends_at, mut alerts) = (clock::now() + LASTS, Vec::new());
    for subject in told::to(db, destination).await? {
        if let Some(id) = SourceId::parse(&subject) {
            alerts.push(Alert::of_source(SourceError::of(&id, source::health(db, &id).await?), ends_at));
        } else if let Some(finding) = finding::get(db, &FindingId::new(&subject))
            .await?
            .filter(|own| own.status == Status::Open && own.mute.is_none())
        {
            alerts.push(Alert::of_finding(
                Finding { url: config.link(&format!("findings/{subject}")), ..finding },
                ends_at,
            ));
        }
    }
    Ok(alerts)
}

pub async fn post(http: &Http, url: &Url, alerts: &[Alert]) -> Result<(), Failure> {
    let url = net::url(url.as_str().trim_end_matches("/api/v2/alerts"), ["api", "v2", "alerts"])?;
    net::send(http.client()?.post(url).timeout(Duration::from_secs(15)).json(alerts), |_| None).await.map(drop)
}
