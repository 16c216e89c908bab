//! A token or a key from the variables that Terraform takes, or else Application Default Credentials.

use std::time::Duration;

use anyhow::{Context, bail};
use google_cloud_auth::credentials::{
    Builder, CacheableResource, Credentials, external_account, impersonated, service_account, user_account,
};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::net::Failure;
use crate::net::variable;

const TOKEN: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
/// A bucket's policy cannot be read with any narrower scope. The identity's roles make it read-only.
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TIMEOUT: Duration = Duration::from_secs(15);
/// Ten thousand scopes should not each wait to learn that there are no credentials.
const RETRY_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Auth {
    given: Option<SecretString>,
    /// A credentials file's path, or its content.
    key: Option<SecretString>,
    impersonate: Option<String>,
    /// Built on first use, because building them already calls out.
    built: Mutex<Option<Result<Credentials, (Instant, Failure)>>>,
}

impl Auth {
    pub fn with_token(token: &str) -> Self {
        Self { given: Some(token.into()), ..Self::default() }
    }

    pub fn for_policies() -> Self {
        Self::from_variables("GOOGLE")
    }

    pub fn for_states() -> Self {
        Self::from_variables("GOOGLE_BACKEND")
    }

    fn from_variables(prefix: &str) -> Self {
        let either = |name: &str| variable(&[&format!("{prefix}_{name}"), &format!("GOOGLE_{name}")]);
        let (given, key) = (variable(&[TOKEN]).map(Into::into), either("CREDENTIALS").map(Into::into));
        Self { given, key, impersonate: either("IMPERSONATE_SERVICE_ACCOUNT"), built: Mutex::default() }
    }

    pub async fn headers(&self) -> Result<HeaderMap, Failure> {
        if let Some(token) = &self.given {
            return bearer(token);
        }
        let mut built = self.built.lock().await;
        let credentials = match built.as_ref() {
            Some(Ok(credentials)) => Ok(credentials.clone()),
            Some(Err((at, failure))) if at.elapsed() < RETRY_AFTER => return Err(failure.clone()),
            _ => self.build(),
        };
        let answer = async {
            anyhow::Ok((headers_of(credentials.as_ref().map_err(|why| anyhow::anyhow!("{why}"))?).await?, credentials?))
        };
        let (headers, credentials) = match answer.await {
            Ok((headers, credentials)) => (Ok(headers), Ok(credentials)),
            // After a lasting error the library gives up for good, so the next try builds anew.
            Err(why) => {
                let advice = format!("run `gcloud auth application-default login`, set {TOKEN}, or pass --offline");
                let failure = Failure::lasting(format!("no Google credentials ({why}); {advice}"));
                (Err(failure.clone()), Err((Instant::now(), failure)))
            }
        };
        *built = Some(credentials);
        headers
    }

    pub async fn token(&self) -> Result<String, Failure> {
        let headers = self.headers().await?;
        let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        token.map(str::to_owned).ok_or(Failure::lasting("the Google credentials give no bearer token"))
    }

    /// Drops a token that was refused. Says whether another can be had.
    pub async fn renew(&self) -> bool {
        self.built.lock().await.take_if(|built| built.is_ok());
        self.given.is_none()
    }

    fn build(&self) -> anyhow::Result<Credentials> {
        let source = match &self.key {
            Some(key) => of_key(key.expose_secret())?,
            None => Builder::default().with_scopes([SCOPE]).build()?,
        };
        Ok(match &self.impersonate {
            Some(account) => {
                impersonated::Builder::from_source_credentials(source).with_target_principal(account).build()?
            }
            None => source,
        })
    }
}

/// The library takes the file as untyped JSON.
fn of_key(key: &str) -> anyhow::Result<Credentials> {
    let text = if key.starts_with('{') { Ok(key.to_owned()) } else { std::fs::read_to_string(key) };
    let json: serde_json::Value =
        serde_json::from_str(&text.context("GOOGLE_CREDENTIALS is neither JSON nor a file")?)?;
    Ok(match json["type"].as_str() {
        Some("service_account") => service_account::Builder::new(json).build()?,
        Some("authorized_user") => user_account::Builder::new(json).build()?,
        Some("external_account") => external_account::Builder::new(json).with_scopes([SCOPE]).build()?,
        Some("impersonated_service_account") => impersonated::Builder::new(json).build()?,
        _ => bail!("GOOGLE_CREDENTIALS is of an unknown type"),
    })
}

async fn headers_of(credentials: &Credentials) -> anyhow::Result<HeaderMap> {
    match tokio::time::timeout(TIMEOUT, credentials.headers(Default::default())).await {
        Ok(Ok(CacheableResource::New { data, .. })) => Ok(data),
        Ok(Err(error)) => Err(error.into()),
        Ok(Ok(CacheableResource::NotModified)) | Err(_) => bail!("no token came in time"),
    }
}

fn bearer(token: &SecretString) -> Result<HeaderMap, Failure> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
        .or(Err(Failure::lasting(format!("{TOKEN} holds characters that no token has"))))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}
