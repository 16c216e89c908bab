//! A token from the environment, or else Application Default Credentials.

use std::time::Duration;

use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::net::Failure;

pub const TOKEN: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
/// A bucket's policy cannot be read with any narrower scope. The identity's roles make it read-only.
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TIMEOUT: Duration = Duration::from_secs(15);
/// Ten thousand scopes should not each wait to learn that there are no credentials.
const RETRY_AFTER: Duration = Duration::from_secs(30);

pub enum Auth {
    Token(SecretString),
    /// Built on first use, because building them already calls out.
    Default(Mutex<Option<Result<Credentials, (Instant, Failure)>>>),
}

impl Auth {
    pub fn new(token: Option<SecretString>) -> Self {
        token.map_or_else(|| Self::Default(Mutex::default()), Self::Token)
    }

    pub async fn headers(&self) -> Result<HeaderMap, Failure> {
        let mut built = match self {
            Self::Token(token) => return bearer(token),
            Self::Default(built) => built.lock().await,
        };
        let credentials = match built.take() {
            Some(Ok(credentials)) => Ok(credentials),
            Some(Err((at, failure))) if at.elapsed() < RETRY_AFTER => {
                *built = Some(Err((at, failure.clone())));
                return Err(failure);
            }
            _ => Builder::default().with_scopes([SCOPE]).build().map_err(|error| error.to_string()),
        };
        let headers = match &credentials {
            Ok(credentials) => headers_of(credentials).await,
            Err(why) => Err(why.clone()),
        };
        let advice = format!("run `gcloud auth application-default login`, set {TOKEN}, or pass --offline");
        let headers = headers.map_err(|why| Failure::lasting(format!("no Google credentials ({why}); {advice}")));
        // After a lasting error the library gives up for good, so the next try builds anew.
        *built = match &headers {
            Ok(_) => credentials.ok().map(Ok),
            Err(failure) => Some(Err((Instant::now(), failure.clone()))),
        };
        headers
    }

    /// Drops a token that was refused. Says whether another can be had.
    pub async fn renew(&self) -> bool {
        let Self::Default(built) = self else { return false };
        built.lock().await.take_if(|built| built.is_ok());
        true
    }
}

async fn headers_of(credentials: &Credentials) -> Result<HeaderMap, String> {
    match tokio::time::timeout(TIMEOUT, credentials.headers(Default::default())).await {
        Ok(Ok(CacheableResource::New { data, .. })) => Ok(data),
        Ok(Err(error)) => Err(error.to_string()),
        Ok(Ok(CacheableResource::NotModified)) | Err(_) => Err("no token came in time".to_owned()),
    }
}

fn bearer(token: &SecretString) -> Result<HeaderMap, Failure> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
        .or(Err(Failure::lasting(format!("{TOKEN} holds characters that no token has"))))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}
