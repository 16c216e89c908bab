//! A key vault's live access policies. They come from Resource Manager, and no call goes to the vault itself.

use serde::Deserialize;

use super::client::Azure;
use super::vault::Entry;
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Policy, Scope};
use crate::net::Failure;

#[derive(Deserialize)]
pub struct Vault {
    /// In Azure's own letter case.
    #[serde(default)]
    pub id: String,
    pub properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Properties {
    enable_rbac_authorization: Option<bool>,
    pub access_policies: Option<Vec<Entry>>,
}

impl Azure {
    pub async fn get_vault(&self, vault: &str) -> Result<Vault, Failure> {
        let (parent, name) = vault.rsplit_once('/').unwrap_or_default();
        self.get(BRIEF, &self.url(parent, name, &[("api-version", "2026-02-01")])?).await
    }

    pub async fn read_vault(&self, scope: &Scope, vault: &str) -> Result<Reading, Failure> {
        let at = clock::now();
        let is_gone =
            |failure: &Failure| ["ResourceNotFound", "ResourceGroupNotFound"].iter().any(|code| failure.has_code(code));
        let Properties { enable_rbac_authorization, access_policies } = match self.get_vault(vault).await {
            Err(failure) if failure.kind == FailureKind::Gone && !is_gone(&failure) => {
                return Err(Failure { kind: FailureKind::Invalid, ..failure });
            }
            vault => vault?.properties,
        };
        let policy = match enable_rbac_authorization {
            Some(true) => Policy { is_ignored: true, ..Policy::default() },
            _ => access_policies.iter().flatten().flat_map(Entry::grants).collect(),
        };
        Ok(Reading::new(at, Some(vec![(scope.clone(), policy)])))
    }
}
