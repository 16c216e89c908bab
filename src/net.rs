//! What every HTTP call shares: one client, limits, retries, and errors that hold no URL.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode};
use url::Url;

/// For a connection, and for each stretch of silence on it.
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(2);
/// A policy holds 1,500 members at most, and a page of a list a few megabytes.
const LARGEST_ANSWER: u64 = 64 << 20;
pub const MOST_PAGES: usize = 5000;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    pub status: Option<StatusCode>,
    pub transient: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn lasting(message: impl ToString) -> Self {
        Self { message: message.to_string(), status: None, transient: false, retry_after: None }
    }

    pub fn passing(message: impl ToString) -> Self {
        Self { transient: true, ..Self::lasting(message) }
    }

    /// An answer that is no success. `explain` finds the service's own words in its body.
    pub async fn of(response: Response, explain: impl FnOnce(&[u8]) -> Option<String>) -> Self {
        let status = response.status();
        let wait = [RETRY_AFTER.as_str(), "x-ratelimit-reset"].iter().find_map(|name| response.headers().get(*name));
        let retry_after = wait.and_then(|value| Duration::try_from_secs_f64(value.to_str().ok()?.parse().ok()?).ok());
        let words = explain(&body(response, 1 << 20).await.unwrap_or_default());
        let words = words.map(|words| format!(": {}", words.chars().take(600).collect::<String>()));
        Self {
            message: format!("HTTP {status}{}", words.unwrap_or_default()),
            status: Some(status),
            transient: status.is_server_error() || matches!(status.as_u16(), 408 | 429),
            retry_after,
        }
    }

    pub fn endless() -> Self {
        Self::lasting(format!("the list does not end after {MOST_PAGES} pages"))
    }

    pub fn unless_within(bytes: u64, limit: u64) -> Result<(), Self> {
        if bytes > limit {
            Err(Self::lasting(format!("it is larger than the limit of {} MB", limit >> 20)))
        } else {
            Ok(())
        }
    }

    pub fn advise(self, advice: &str) -> Self {
        Self { message: format!("{}; {advice}", self.message.trim_end_matches('.')), ..self }
    }

    /// A 404 without the service's own error body is a proxy or a wrong endpoint speaking.
    pub fn is_gone(&self) -> bool {
        self.is(404) && self.message.contains(": ")
    }

    pub fn is(&self, status: u16) -> bool {
        self.status.is_some_and(|own| own == status)
    }
}

/// A URL may be a secret, as Slack's is.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::passing("timed out");
        }
        Self::passing(format!("{:#}", anyhow::Error::from(error.without_url())))
    }
}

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
pub async fn send(request: RequestBuilder, explain: impl FnOnce(&[u8]) -> Option<String>) -> Result<Response, Failure> {
    let response = request.send().await?;
    if response.status().is_success() { Ok(response) } else { Err(Failure::of(response, explain).await) }
}

pub async fn body(mut response: Response, limit: u64) -> Result<Vec<u8>, Failure> {
    Failure::unless_within(response.content_length().unwrap_or(0), limit)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        Failure::unless_within((bytes.len() + chunk.len()) as u64, limit)?;
        bytes.extend(chunk);
    }
    Ok(bytes)
}

pub async fn json<T: serde::de::DeserializeOwned>(response: Response) -> Result<T, Failure> {
    serde_json::from_slice(&body(response, LARGEST_ANSWER).await?).map_err(|error| {
        Failure::passing(format!(
            "the answer is not the expected JSON (line {}, column {})",
            error.line(),
            error.column()
        ))
    })
}

/// Up to four attempts, with backoff, at whatever may pass.
pub async fn retry<T, F: Future<Output = Result<T, Failure>>>(attempt: impl FnMut() -> F) -> Result<T, Failure> {
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(3).with_jitter();
    let wait = |failure: &Failure, delay: Option<Duration>| {
        delay.map(|delay| failure.retry_after.map_or(delay, |asked| asked.min(LONGEST_RETRY_AFTER)))
    };
    attempt.retry(backoff).when(|failure| failure.transient).adjust(wait).await
}
