//! A token or a key from the variables that Terraform takes, or else Application Default Credentials.

use std::time::Duration;

use anyhow::{Context, bail};
use axum::http::Extensions;
use google_cloud_auth::credentials::{
    Builder, CacheableResource, Credentials, CredentialsProvider, EntityTag, external_account,
    external_account_authorized_user, impersonated, service_account, user_account,
};
use google_cloud_auth::errors::CredentialsError;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::net::{Failure, content_or_file, flag, variable};

const TOKEN: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
/// A bucket's policy cannot be read with any narrower scope. The identity's roles make it read-only.
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
pub const QUOTA_PROJECT: &str = "x-goog-user-project";
const TIMEOUT: Duration = Duration::from_secs(15);
/// Ten thousand scopes should not each wait to learn that there are no credentials.
const RETRY_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Auth {
    given: Option<SecretString>,
    /// A credentials file's path, or its content.
    key: Option<SecretString>,
    impersonate: Option<String>,
    /// The project that pays for the calls, and whose quota they use.
    quota_project: Option<HeaderValue>,
    /// Built on first use, because building them already calls out.
    built: Mutex<Option<Result<Credentials, (Instant, Failure)>>>,
}

impl Auth {
    pub fn with_token(token: &str) -> Self {
        Self { given: Some(token.into()), ..Self::default() }
    }

    pub fn for_policies() -> Self {
        // These two are the provider's, and its backend does not take them.
        let billing = variable(&["GOOGLE_BILLING_PROJECT"]).filter(|_| flag("USER_PROJECT_OVERRIDE") == Some(true));
        Self::from_variables("GOOGLE", billing)
    }

    pub fn for_states() -> Self {
        Self::from_variables("GOOGLE_BACKEND", None)
    }

    fn from_variables(prefix: &str, billing_project: Option<String>) -> Self {
        let either = |name: &str| variable(&[&format!("{prefix}_{name}"), &format!("GOOGLE_{name}")]);
        let key = either("CREDENTIALS").or_else(|| variable(&["GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"]));
        let quota_project = billing_project.or_else(|| variable(&["GOOGLE_CLOUD_QUOTA_PROJECT"]));
        Self {
            given: variable(&[TOKEN]).map(Into::into),
            key: key.map(Into::into),
            impersonate: either("IMPERSONATE_SERVICE_ACCOUNT"),
            quota_project: quota_project.and_then(|project| project.try_into().ok()),
            built: Mutex::default(),
        }
    }

    pub fn quota_project(&self) -> Option<&HeaderValue> {
        self.quota_project.as_ref()
    }

    pub async fn headers(&self) -> Result<HeaderMap, Failure> {
        let mut headers = match (&self.given, &self.impersonate) {
            (Some(token), None) => bearer(token)?,
            _ => self.headers_of_credentials().await?,
        };
        if let Some(project) = &self.quota_project {
            headers.insert(QUOTA_PROJECT, project.clone());
        }
        Ok(headers)
    }

    async fn headers_of_credentials(&self) -> Result<HeaderMap, Failure> {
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
                let advice = match &self.impersonate {
                    Some(account) => format!("acting as {account} needs roles/iam.serviceAccountTokenCreator on it"),
                    None => format!("run `gcloud auth application-default login`, set {TOKEN}, or pass --offline"),
                };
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
        self.given.is_none() || self.impersonate.is_some()
    }

    fn build(&self) -> anyhow::Result<Credentials> {
        let source = match (&self.given, &self.key) {
            (Some(token), _) => GivenToken(bearer(token)?).into(),
            (None, Some(key)) => of_key(key.expose_secret())?,
            (None, None) => Builder::default().with_scopes([SCOPE]).build()?,
        };
        Ok(match &self.impersonate {
            Some(account) => {
                impersonated::Builder::from_source_credentials(source).with_target_principal(account).build()?
            }
            None => source,
        })
    }
}

/// A token from the environment, as the library takes it for the source of an impersonation.
#[derive(Debug)]
struct GivenToken(HeaderMap);

impl CredentialsProvider for GivenToken {
    async fn headers(&self, _: Extensions) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        Ok(CacheableResource::New { entity_tag: EntityTag::new(), data: self.0.clone() })
    }

    async fn universe_domain(&self) -> Option<String> {
        None
    }
}

/// The library takes the file as untyped JSON.
fn of_key(key: &str) -> anyhow::Result<Credentials> {
    let json: serde_json::Value = serde_json::from_str(content_or_file(key)?.expose_secret())
        .context("GOOGLE_CREDENTIALS is neither JSON nor a file of JSON")?;
    Ok(match json["type"].as_str() {
        Some("service_account") => service_account::Builder::new(json).build()?,
        Some("authorized_user") => user_account::Builder::new(json).build()?,
        Some("external_account") => external_account::Builder::new(json).with_scopes([SCOPE]).build()?,
        Some("external_account_authorized_user") => external_account_authorized_user::Builder::new(json).build()?,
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
