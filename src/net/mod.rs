//! What every HTTP call shares: one client, limits, pacing, retries, paging, secrets, and errors that hold no URL.
//!
//! No call follows a redirect unless its caller does, as a redirect could carry a token to another host.

mod failure;
pub mod pace;
mod secret;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response};
use serde::{Deserialize, Deserializer};
use tokio::time::Instant;
use url::Url;

use crate::model::FailureKind;

pub use failure::{Failure, ServiceError};
pub use secret::{Secret, content_or_file, flag, variable};

/// For a connection, and for each stretch of silence on it.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Quotas are by the minute, so throttling that lasts longer than this will not end by waiting.
const LONGEST_THROTTLING: Duration = Duration::from_secs(70);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(2);
/// A policy holds 1,500 members at most, and a page of a list a few megabytes.
const LARGEST_ANSWER: u64 = 64 << 20;
const MOST_PAGES: usize = 5000;

/// Built on first use, since that loads the system's certificates. It follows no redirect.
#[derive(Clone, Default)]
pub struct Http {
    client: Arc<OnceLock<Result<Client, Failure>>>,
    no_proxy: bool,
    patient: bool,
}

impl Http {
    /// For this process's own servers.
    pub fn direct() -> Self {
        Self { no_proxy: true, ..Self::default() }
    }

    /// Another, for answers that take long to begin.
    pub fn patient(&self) -> Self {
        Self { no_proxy: self.no_proxy, patient: true, client: Arc::default() }
    }

    pub fn builder(&self) -> ClientBuilder {
        let builder = Client::builder()
            .user_agent(concat!("flapwatch/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(TIMEOUT)
            .read_timeout(if self.patient { 8 * TIMEOUT } else { TIMEOUT })
            .timeout(Duration::from_mins(10));
        if self.no_proxy { builder.no_proxy() } else { builder }
    }

    pub fn client(&self) -> Result<&Client, Failure> {
        let build = || self.builder().build().map_err(|error| Failure::lasting(Failure::from(error)));
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

/// An endpoint with more segments, each of which stays one segment whatever it holds.
pub fn url(endpoint: &str, segments: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Url, Failure> {
    let mut url = Url::parse(endpoint).map_err(|why| Failure::lasting(format!("bad endpoint: {why}")))?;
    url.path_segments_mut().or(Err(Failure::lasting("bad endpoint")))?.pop_if_empty().extend(segments);
    Ok(url)
}

/// Where this machine reaches a server that listens on `address`.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}

/// Sends a request, and takes any status but a success as a failure.
pub async fn send(
    request: RequestBuilder,
    explain: impl FnOnce(&[u8]) -> Option<ServiceError>,
) -> Result<Response, Failure> {
    let response = request.send().await?;
    if response.status().is_success() { Ok(response) } else { Err(refusal(response, explain).await) }
}

/// For an answer that is no success. `explain` finds the service's own error in its body.
pub async fn refusal(response: Response, explain: impl FnOnce(&[u8]) -> Option<ServiceError>) -> Failure {
    let status = response.status();
    let wait = ["retry-after", "x-ratelimit-reset"].iter().find_map(|name| response.headers().get(*name));
    let retry_after = wait.and_then(|value| Duration::try_from_secs_f64(value.to_str().ok()?.parse().ok()?).ok());
    Failure { retry_after, ..Failure::of_answer(status, explain(&body(response, 1 << 20).await.unwrap_or_default())) }
}

async fn body(mut response: Response, limit: u64) -> Result<Vec<u8>, Failure> {
    Failure::unless_within(response.content_length().unwrap_or(0), limit)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        Failure::unless_within((bytes.len() + chunk.len()) as u64, limit)?;
        bytes.extend(chunk);
    }
    Ok(bytes)
}

pub async fn json<T: serde::de::DeserializeOwned>(response: Response) -> Result<T, Failure> {
    parse(&bytes(response).await?)
}

pub async fn bytes(response: Response) -> Result<Vec<u8>, Failure> {
    body(response, LARGEST_ANSWER).await
}

pub fn parse<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|error| {
        Failure::passing(format!(
            "the answer is not the expected JSON (line {}, column {})",
            error.line(),
            error.column()
        ))
    })
}

/// Tries again at whatever may pass: three more times, or while it is throttled, until a quota's minute is over.
pub async fn retry<T, F: Future<Output = Result<T, Failure>>>(attempt: impl FnMut() -> F) -> Result<T, Failure> {
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_jitter();
    let backoff = backoff.with_max_delay(Duration::from_secs(5)).without_max_times();
    let (start, mut faults) = (Instant::now(), 0);
    let wait = move |failure: &Failure, delay: Option<Duration>| {
        let is_worth_a_try = if failure.kind == FailureKind::Throttled {
            start.elapsed() < LONGEST_THROTTLING
        } else {
            faults += 1;
            // A service that hangs has used up its time after two tries.
            faults == 1 || (faults <= 3 && start.elapsed() < Duration::from_secs(20))
        };
        let asked = failure.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        delay.filter(|_| is_worth_a_try).map(|delay| delay.max(asked))
    };
    attempt.retry(backoff).when(Failure::may_pass).adjust(wait).await
}

/// As much of a list as could be read.
pub struct Pages<T> {
    pub items: Vec<T>,
    /// Why the rest could not.
    pub failure: Option<Failure>,
}

impl<T> Pages<T> {
    pub fn failed(failure: Failure) -> Self {
        Self { items: Vec::new(), failure: Some(failure) }
    }

    /// Every item, or the failure: never a shorter list.
    pub fn whole(self) -> Result<Vec<T>, Failure> {
        self.failure.map_or(Ok(self.items), Err)
    }
}

/// `page` gives one page's items, and where the next one is.
pub async fn pages<T, C, F>(first: C, mut page: impl FnMut(C) -> F) -> Pages<T>
where
    F: Future<Output = Result<(Vec<T>, Option<C>), Failure>>,
{
    let (mut cursor, mut items) = (first, Vec::new());
    for _ in 0..MOST_PAGES {
        let (more, next) = match page(cursor).await {
            Ok(page) => page,
            Err(failure) => return Pages { items, failure: Some(failure) },
        };
        items.extend(more);
        let Some(next) = next else { return Pages { items, failure: None } };
        cursor = next;
    }
    Pages { items, failure: Some(Failure::lasting(format!("the list does not end after {MOST_PAGES} pages"))) }
}

/// For an `endpoint` key of the config.
pub fn endpoint<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    checked_endpoint(&String::deserialize(from)?).map_err(serde::de::Error::custom)
}

pub fn checked_endpoint(text: &str) -> Result<String, &'static str> {
    match Url::parse(&text.replace("{service}", "service")) {
        Ok(url) if url.password().is_some() || url.query().is_some() => {
            Err("an endpoint takes no password and no query")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.trim_end_matches('/').to_owned()),
        _ => Err("expected an endpoint that starts with https:// or http://"),
    }
}
