//! The library's credentials, from the variables that Terraform's provider and backend take.

use std::sync::Arc;

use anyhow::Context;
use azure_core::credentials::TokenCredential;
use azure_core::http::ClientOptions;
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertionCredential, ClientAssertionCredentialOptions,
    ClientSecretCredential, ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId,
};
use secrecy::ExposeSecret;

use super::certificate::{self, Certificate};
use super::config::Credential;
use super::{Environment, oidc};
use crate::net::{Secret, flag, variable};

pub const CLIENT: &[&str] = &["ARM_CLIENT_ID", "AZURE_CLIENT_ID"];
const TENANT: &[&str] = &["ARM_TENANT_ID", "AZURE_TENANT_ID"];
const SECRET: &[&str] = &["ARM_CLIENT_SECRET", "AZURE_CLIENT_SECRET"];

impl Credential {
    /// The one that the variables ask for, in Terraform's order.
    pub fn of_variables() -> Option<Self> {
        if variable(certificate::VARIABLES).is_some() {
            Some(Self::Certificate)
        } else if variable(SECRET).or_else(|| variable(&["ARM_CLIENT_SECRET_FILE_PATH"])).is_some() {
            Some(Self::Secret)
        } else if flag("ARM_USE_OIDC") == Some(true) || variable(oidc::TOKEN_FILE).is_some() {
            Some(Self::Workload)
        } else if flag("ARM_USE_MSI") == Some(true) {
            Some(Self::Managed)
        } else {
            flag("ARM_USE_CLI").map(|uses_cli| if uses_cli { Self::Cli } else { Self::Managed })
        }
    }

    pub fn build(self, environment: Environment) -> anyhow::Result<Arc<dyn TokenCredential>> {
        let client_options = ClientOptions { cloud: environment.logins().map(Arc::new), ..ClientOptions::default() };
        Ok(match self {
            Self::Certificate => {
                let (tenant, client) = (needed(TENANT)?, needed(CLIENT)?);
                let certificate = Certificate::of_variables(&client, environment.token_url(&tenant))?;
                let options = Some(ClientAssertionCredentialOptions { client_options });
                ClientAssertionCredential::new(tenant, client, certificate, options)?
            }
            Self::Secret => {
                let options = Some(ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&needed(TENANT)?, needed(CLIENT)?, needed(SECRET)?.into(), options)?
            }
            Self::Workload => {
                oidc::credential(needed(TENANT)?, needed(CLIENT)?, ClientAssertionCredentialOptions { client_options })?
            }
            Self::Managed => ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id: variable(CLIENT).map(UserAssignedId::ClientId),
                client_options,
            }))?,
            Self::Cli => AzureCliCredential::new(Some(AzureCliCredentialOptions {
                tenant_id: variable(TENANT),
                ..Default::default()
            }))?,
        })
    }
}

/// The first of these variables that is set, or the file that the first one names with `_FILE_PATH` after it.
pub fn needed(names: &[&str]) -> anyhow::Result<String> {
    if let Some(value) = variable(names) {
        return Ok(value);
    }
    let path = variable(&[&format!("{}_FILE_PATH", names[0])]).with_context(|| format!("{} is not set", names[0]))?;
    Ok(Secret::File(path.into()).fetch()?.expose_secret().to_owned())
}
