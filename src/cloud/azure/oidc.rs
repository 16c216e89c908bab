//! Logging in with a token from another issuer: a file, a variable, Azure Pipelines or GitHub Actions.

use std::sync::Arc;

use anyhow::Context;
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::ClientMethodOptions;
use azure_identity::{
    AzurePipelinesCredential, AzurePipelinesCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions,
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::credential::needed;
use crate::net::{self, Http, Secret, variable};

pub const TOKEN_FILE: &[&str] = &["ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"];
const SERVICE_CONNECTION: &[&str] = &[
    "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
    "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
    "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
];
const REQUEST_URL: &[&str] = &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL"];
const REQUEST_TOKEN: &[&str] = &["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"];

/// Where the other issuer's token is. It is fetched for each login, as it runs out within minutes.
#[derive(Debug)]
enum Issuer {
    Given(Secret),
    GitHub { url: SecretString, token: SecretString },
}

pub fn credential(
    tenant: String,
    client: String,
    options: ClientAssertionCredentialOptions,
) -> anyhow::Result<Arc<dyn TokenCredential>> {
    let issuer = if let Some(path) = variable(TOKEN_FILE) {
        Issuer::Given(Secret::File(path.into()))
    } else if let Some(token) = variable(&["ARM_OIDC_TOKEN"]) {
        Issuer::Given(Secret::Inline(token.into()))
    } else if let Some(connection) = variable(SERVICE_CONNECTION) {
        let options = Some(AzurePipelinesCredentialOptions { credential_options: options });
        return Ok(AzurePipelinesCredential::new(tenant, client, &connection, needed(REQUEST_TOKEN)?, options)?);
    } else {
        let url = variable(REQUEST_URL).context(
            "ARM_OIDC_TOKEN and ARM_OIDC_TOKEN_FILE_PATH are not set; on GitHub, the job needs `id-token: write`",
        )?;
        Issuer::GitHub { url: url.into(), token: needed(REQUEST_TOKEN)?.into() }
    };
    Ok(ClientAssertionCredential::new(tenant, client, issuer, Some(options))?)
}

impl Issuer {
    async fn token(&self) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            value: String,
        }
        let (url, token) = match self {
            Self::Given(secret) => return Ok(secret.fetch()?.expose_secret().to_owned()),
            Self::GitHub { url, token } => (url.expose_secret(), token.expose_secret()),
        };
        let http = Http::default();
        let ask = || async {
            let request = http.client()?.get(url).query(&[("audience", "api://AzureADTokenExchange")]);
            net::json::<Answer>(net::send(request.bearer_auth(token), |_| None).await?).await
        };
        Ok(net::retry(ask).await.map_err(|failure| failure.at("asking GitHub for a token"))?.value)
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Issuer {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        self.token().await.map_err(|error| azure_core::Error::with_message(ErrorKind::Credential, format!("{error:#}")))
    }
}
