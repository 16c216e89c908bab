//! Google Cloud's JSON APIs.

mod auth;
mod policy;
mod project;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use reqwest::{Client, RequestBuilder};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

pub use auth::TOKEN;
pub use policy::can_read;

use super::pace::Pace;
use crate::model::Time;
use crate::net::{self, Failure, Http};
use crate::{clock, config};
use auth::Auth;

pub struct Gcp {
    config: config::Gcp,
    http: Http,
    auth: Auth,
    /// Each service has a quota of its own.
    paces: Mutex<HashMap<String, Arc<Pace>>>,
}

impl Gcp {
    pub fn new(config: &config::Gcp, http: Http, token: Option<SecretString>) -> Self {
        Self { config: config.clone(), http, auth: Auth::new(token), paces: Mutex::default() }
    }

    fn pace(&self, service: &str) -> Arc<Pace> {
        let mut paces = self.paces.lock().expect("nothing panics under this lock");
        let new = || Arc::new(Pace::per_minute(self.config.reads_per_minute));
        paces.entry(service.to_owned()).or_insert_with(new).clone()
    }

    /// The answer, and when the attempt that got it began.
    async fn call<T: DeserializeOwned>(
        &self,
        service: &str,
        path: &str,
        request: impl Fn(&Client, Url) -> RequestBuilder,
    ) -> Result<(T, Time), Failure> {
        let mut url = Url::parse(&self.config.endpoint.replace("{service}", service)).map_err(Failure::lasting)?;
        url.path_segments_mut().or(Err(Failure::lasting("bad endpoint")))?.pop_if_empty().extend(path.split('/'));
        let pace = self.pace(service);
        net::retry(|| async {
            let headers = self.auth.headers().await?;
            pace.wait().await;
            let at = clock::now();
            match net::send(request(self.http.client()?, url.clone()).headers(headers), explain).await {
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
