//! Google Cloud's JSON APIs.

mod audit;
mod auth;
mod family;
mod made_up;
mod names;
mod pattern;
mod policy;
mod project;

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

pub use auth::Auth;
pub use family::{Ask, Family};
pub use made_up::former_names;
pub use names::{Naming, Target, scope_of, scope_of_object};
pub use policy::{can_read, optional_read};

use super::pace::{Pace, Paces, per_minute, within_a_minute};
use crate::model::{Scope, Time};
use crate::net::{self, Failure, Http};
use crate::{clock, config};

pub struct Gcp {
    config: config::Gcp,
    http: Http,
    auth: Auth,
    pub(super) paces: Paces,
}

impl Gcp {
    pub fn new(config: &config::Gcp, http: Http, auth: Auth) -> Self {
        Self { config: config.clone(), http, auth, paces: Paces::default() }
    }

    pub fn log_of(&self, scope: &Scope) -> Option<String> {
        audit::log_of(scope).filter(|_| self.config.audit)
    }

    fn pace(&self, service: &str) -> Arc<Pace> {
        let quota = match service {
            audit::SERVICE => within_a_minute(self.config.log_reads_per_minute),
            _ => per_minute(self.config.reads_per_minute),
        };
        self.paces.of(service, quota)
    }

    /// The answer, and when the attempt that got it began.
    async fn call<T: DeserializeOwned>(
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
            match net::send(request(self.http.client()?, url.clone()).headers(headers).timeout(timeout), explain).await
            {
                Ok(response) => Ok((net::json(response).await?, at)),
                Err(failure) if failure.is(401) => {
                    let failure = failure.advise("the token has expired or is wrong");
                    Err(Failure { transient: self.auth.renew().await, ..failure })
                }
                Err(failure) if failure.is(429) || failure.message.contains("Quota exceeded for quota metric") => {
                    pace.throttled(&failure);
                    Err(Failure { transient: true, ..failure })
                }
                Err(failure) if failure.status.is_none() => Err(failure.advise(&format!("at {}", url.authority()))),
                Err(failure) => Err(failure),
            }
        })
        .await
    }
}

fn explain(body: &[u8]) -> Option<String> {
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
    Some(reason.map_or(message.clone(), |reason| format!("{message} ({reason})")))
}
