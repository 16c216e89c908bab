//! Terraform's `http` backend, which GitLab speaks too.

use percent_encoding::percent_decode_str;
use reqwest::header::{ETAG, IF_NONE_MATCH, LOCATION};
use reqwest::{RequestBuilder, Response, StatusCode};
use secrecy::ExposeSecret;
use url::Url;

use super::Fetched;
use super::download::download_answer;
use crate::net::Secret;
use crate::net::{self, Failure, Http};

const REDIRECTS: usize = 5;

#[derive(Clone)]
pub struct Address {
    /// Without its user and password, though its query may be a signature.
    pub(super) url: Url,
    username: String,
    pub(super) password: Option<Secret>,
}

impl Address {
    pub fn new(mut url: Url, username: Option<String>, password: Option<Secret>) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let username = username.unwrap_or_else(|| decoded(url.username()));
        let password = password.or(url.password().map(|password| Secret::Inline(decoded(password).into())));
        // These fail only for URLs with no host.
        let _ = (url.set_username(""), url.set_password(None));
        Self { url, username, password }
    }
}

pub async fn fetch(http: &Http, address: &Address, stamp: Option<String>, largest: u64) -> Result<Fetched, Failure> {
    let password = address.password.as_ref().map(Secret::fetch).transpose().map_err(Failure::lasting)?;
    let sign = |request: RequestBuilder| match &password {
        None if address.username.is_empty() => request,
        password => request.basic_auth(&address.username, password.as_ref().map(|password| password.expose_secret())),
    };
    net::retry(|| async {
        let response = get(http, address.url.clone(), &address.url, stamp.as_deref(), &sign).await?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(Fetched::Unchanged);
        }
        let stamp = response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).map(str::to_owned);
        Ok(Fetched::State { bytes: download_answer(response, largest).await?, stamp, version: None })
    })
    .await
}

/// Follows redirects. Only the first request is signed, and only if it goes to `home`'s origin.
pub async fn get(
    http: &Http,
    mut url: Url,
    home: &Url,
    stamp: Option<&str>,
    sign: &impl Fn(RequestBuilder) -> RequestBuilder,
) -> Result<Response, Failure> {
    for hop in 0..=REDIRECTS {
        let mut request = http.client()?.get(url.clone());
        if let Some(stamp) = stamp {
            request = request.header(IF_NONE_MATCH, stamp);
        }
        let response = if hop == 0 && url.origin() == home.origin() { sign(request) } else { request }.send().await?;
        let location = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
        url = match (response.status(), location) {
            (status, _) if status.is_success() || status == StatusCode::NOT_MODIFIED => return Ok(response),
            (status, Some(next)) if status.is_redirection() && (next.scheme() == "https" || url.scheme() == "http") => {
                next
            }
            // An error page may echo a signed URL, so its body is not kept.
            _ if hop == 0 => return Err(net::refusal(response, |_| None).await),
            _ => {
                return Err(net::refusal(response, |_| None)
                    .await
                    .advise("this was after a redirect, which gets no credentials"));
            }
        };
    }
    Err(Failure::lasting("too many redirects"))
}
