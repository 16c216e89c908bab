//! One call to one of Google's JSON APIs: signed, paced, and tried again where that may help.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::bucket::BucketProjects;
use super::{Auth, Config};
use crate::clock;
use crate::model::{FailureKind, Time};
use crate::net::pace::{Pace, Paces, per_minute, within_a_minute};
use crate::net::{self, Failure, Http, ServiceError};

pub const LOGGING: &str = "logging";

pub struct Google {
    pub(super) config: Config,
    http: Http,
    auth: Auth,
    pub(super) paces: Paces,
    pub(super) bucket_projects: BucketProjects,
}

impl Google {
    pub fn new(config: &Config, http: Http, auth: Auth) -> Self {
        Self {
            config: config.clone(),
            http,
            auth,
            paces: Paces::default(),
            bucket_projects: BucketProjects::new(crate::cloud::MOST_CACHED),
        }
    }

    fn pace(&self, service: &str) -> Arc<Pace> {
        let quota = match service {
            LOGGING => within_a_minute(self.config.log_reads_per_minute),
            _ => per_minute(self.config.reads_per_minute),
        };
        self.paces.of(service, quota)
    }

    /// The answer, and when the attempt that got it began.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        timeout: Duration,
        service: &str,
        path: &[impl AsRef<str>],
        request: impl Fn(&Client, Url) -> RequestBuilder,
    ) -> Result<(T, Time), Failure> {
        let url = net::url(&self.config.endpoint.replace("{service}", service), path)?;
        let pace = self.pace(service);
        net::retry(|| async {
            let headers = self.auth.headers().await?;
            pace.wait().await;
            let at = clock::now();
            let request = request(self.http.client()?, url.clone()).headers(headers).timeout(timeout);
            match pace.note(net::send(request, explain).await) {
                Ok(response) => Ok((net::json(response).await?, at)),
                Err(failure) if failure.kind == FailureKind::Unauthenticated => {
                    let failure = failure.advise("the token has expired or is wrong");
                    // With a new token, the next try may succeed.
                    let kind = if self.auth.renew().await { FailureKind::Unavailable } else { failure.kind };
                    Err(Failure { kind, ..failure })
                }
                Err(failure) if failure.status.is_none() => Err(failure.advise(&format!("at {}", url.authority()))),
                Err(failure) => Err(failure),
            }
        })
        .await
    }
}

fn explain(body: &[u8]) -> Option<ServiceError> {
    #[derive(Deserialize)]
    struct Answer {
        error: Status,
    }
    #[derive(Deserialize)]
    struct Status {
        message: String,
        #[serde(default)]
        details: Vec<Detail>,
    }
    #[derive(Deserialize)]
    struct Detail {
        reason: Option<String>,
    }
    let Status { message, details } = serde_json::from_slice::<Answer>(body).ok()?.error;
    let reason = details.into_iter().find_map(|detail| detail.reason);
    // Some services refuse with a 403 where others answer 429. The older ones give no reason, so only their words tell.
    let is_quota = match &reason {
        Some(reason) => reason == "RATE_LIMIT_EXCEEDED",
        None => message.contains("Quota exceeded for quota metric"),
    };
    let kind = is_quota.then_some(FailureKind::Throttled);
    let words = reason.as_ref().map_or(message.clone(), |reason| format!("{message} ({reason})"));
    Some(ServiceError { words, code: reason, kind })
}
