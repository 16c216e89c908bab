//! A token from the environment, or else the credential that the config or the `ARM_*` variables choose.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use azure_core::cloud::CloudConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::http::ClientOptions;
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertionCredentialOptions, ClientSecretCredential,
    ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::config::{Config, Credential};
use crate::net::{Failure, variable};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The CLI starts a process for each token, and a missing identity takes long to show.
const REUSE: Duration = Duration::from_secs(30);

const CLIENT: &[&str] = &["ARM_CLIENT_ID", "AZURE_CLIENT_ID"];
const TENANT: &[&str] = &["ARM_TENANT_ID", "AZURE_TENANT_ID"];
const SECRET: &[&str] = &["ARM_CLIENT_SECRET", "AZURE_CLIENT_SECRET"];
const TOKEN_FILE: &[&str] = &["ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"];

pub struct Auth {
    given: Option<SecretString>,
    config: Config,
    audience: String,
    /// Built on first use, as some call out when they are.
    credential: OnceLock<Result<Arc<dyn TokenCredential>, String>>,
    last: Mutex<Option<(Instant, Result<SecretString, Failure>)>>,
}

impl Auth {
    fn new(config: &Config, audience: &str, given: Option<String>) -> Self {
        let (given, audience) = (given.map(Into::into), format!("{audience}/.default"));
        Self { given, config: config.clone(), audience, credential: OnceLock::new(), last: Mutex::default() }
    }

    pub fn with_token(config: &Config, token: &str) -> Self {
        Self::new(config, &config.endpoint, Some(token.into()))
    }

    pub fn for_assignments(config: &Config) -> Self {
        Self::new(config, &config.endpoint, variable(&["AZURE_ACCESS_TOKEN"]))
    }

    pub fn for_states(config: &Config) -> Self {
        Self::new(config, "https://storage.azure.com", variable(&["AZURE_STORAGE_TOKEN", "AZURE_ACCESS_TOKEN"]))
    }

    pub async fn token(&self) -> Result<String, Failure> {
        if let Some(token) = &self.given {
            return Ok(token.expose_secret().to_owned());
        }
        let mut last = self.last.lock().await;
        let (at, token) = match last.take() {
            Some((at, token)) if at.elapsed() < REUSE => (at, token),
            _ => {
                let token = self.fetch().await;
                (Instant::now(), token)
            }
        };
        *last = Some((at, token.clone()));
        Ok(token?.expose_secret().to_owned())
    }

    async fn fetch(&self) -> Result<SecretString, Failure> {
        let kind = self.config.credential.unwrap_or_else(credential_of_environment);
        let fetch = async {
            let credential =
                self.credential.get_or_init(|| self.build(kind).map_err(|error| error.to_string())).clone()?;
            let token = tokio::time::timeout(TIMEOUT, credential.get_token(&[&self.audience], None)).await;
            Ok(token.or(Err("no token came in time"))?.map_err(|error| error.to_string())?.token.secret().into())
        };
        fetch.await.map_err(|why: String| {
            let advice = "set `[azure] credential` (\"cli\" uses `az login`) or AZURE_ACCESS_TOKEN, or pass --offline";
            Failure::lasting(format!("no Azure credentials of the kind \"{kind}\" ({why}); {advice}"))
        })
    }

    fn build(&self, kind: Credential) -> anyhow::Result<Arc<dyn TokenCredential>> {
        let needed = |names: &[&str]| variable(names).with_context(|| format!("{} is not set", names[0]));
        let cloud = match self.config.endpoint.as_str() {
            endpoint if endpoint.ends_with(".usgovcloudapi.net") => Some(CloudConfiguration::AzureGovernment),
            endpoint if endpoint.ends_with(".chinacloudapi.cn") => Some(CloudConfiguration::AzureChina),
            _ => None,
        };
        let client_options = ClientOptions { cloud: cloud.map(Arc::new), ..ClientOptions::default() };
        Ok(match kind {
            Credential::Secret => {
                let options = Some(ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&needed(TENANT)?, needed(CLIENT)?, needed(SECRET)?.into(), options)?
            }
            Credential::Workload => WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                credential_options: ClientAssertionCredentialOptions { client_options },
                client_id: Some(needed(CLIENT)?),
                tenant_id: Some(needed(TENANT)?),
                token_file_path: Some(needed(TOKEN_FILE)?.into()),
            }))?,
            Credential::Managed => ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id: variable(CLIENT).map(UserAssignedId::ClientId),
                client_options,
            }))?,
            Credential::Cli => AzureCliCredential::new(Some(AzureCliCredentialOptions {
                tenant_id: variable(TENANT),
                ..Default::default()
            }))?,
        })
    }
}

fn credential_of_environment() -> Credential {
    if variable(SECRET).is_some() {
        Credential::Secret
    } else if variable(TOKEN_FILE).is_some() {
        Credential::Workload
    } else if variable(&["ARM_USE_CLI"]).is_some_and(|flag| flag == "true") {
        Credential::Cli
    } else {
        Credential::Managed
    }
}
