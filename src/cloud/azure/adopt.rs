//! The resources that take over a role assignment, a vault's access policy or a group's member.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::claims::AZURERM;
use super::client::{API_VERSION, AUTHORIZATION, Azure};
use super::group;
use super::names::{self, group_of, vault_of};
use crate::cloud::reader::BRIEF;
use crate::model::{Adoption, Grant, NewResource, Scope};
use crate::net::Failure;
use crate::terraform::quoted;

#[derive(Deserialize)]
struct Assignment {
    id: String,
    properties: Properties,
}

/// The provider replaces an assignment if the code differs from Azure in any of these.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    scope: String,
    role_definition_id: String,
    principal_id: String,
    description: Option<String>,
    condition: Option<String>,
    condition_version: Option<String>,
    delegated_managed_identity_resource_id: Option<String>,
}

impl Azure {
    pub async fn adopt(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        match (vault_of(scope), group_of(scope)) {
            (Some(vault), _) => self.adopt_entries(vault, grants).await,
            (_, Some(id)) => {
                Ok(grants.iter().map(|grant| Adoption::of(grant, Ok(group::member_resource(id, grant)))).collect())
            }
            _ => self.adopt_assignments(scope, grants).await,
        }
    }

    /// One resource has all of a holder's permissions, however few of them were asked for.
    async fn adopt_entries(&self, vault: &str, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        let vault = self.get_vault(vault).await?;
        let mut by_holder = BTreeMap::<_, Vec<_>>::new();
        for entry in vault.properties.access_policies.iter().flatten() {
            by_holder.entry(entry.holder()).or_default().push(entry);
        }
        let all = by_holder.values().filter_map(|entries| {
            let (first, others) = entries.split_first()?;
            let grants = BTreeSet::from_iter(entries.iter().flat_map(|entry| entry.grants()));
            Some(Adoption { grants: Vec::from_iter(grants), resource: Ok(first.as_resource(others, &vault.id)) })
        });
        Ok(all.filter(|adoption| adoption.grants.iter().any(|grant| grants.contains(&grant))).collect())
    }

    async fn adopt_assignments(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        let url = self.url(
            scope.as_str(),
            &format!("{AUTHORIZATION}/roleAssignments"),
            &[API_VERSION, ("$filter", "atScope()")],
        )?;
        let mut live: Vec<Assignment> = self.list(BRIEF, url).await.whole()?;
        live.retain(|assignment| names::scope(&assignment.properties.scope) == *scope);
        let resource = |grant: &Grant| live.iter().find(|own| own.grant() == *grant).map(Assignment::as_resource);
        Ok(grants.iter().map(|grant| Adoption::of(grant, resource(grant).ok_or(Adoption::GONE))).collect())
    }
}

impl Assignment {
    fn grant(&self) -> Grant {
        let Properties { role_definition_id, principal_id, condition, .. } = &self.properties;
        names::grant(role_definition_id, principal_id, condition.as_deref())
    }

    fn as_resource(&self) -> NewResource {
        let own = &self.properties;
        let texts = [
            ("scope", Some(&own.scope)),
            ("role_definition_id", Some(&own.role_definition_id)),
            ("principal_id", Some(&own.principal_id)),
            ("description", own.description.as_ref()),
            ("condition", own.condition.as_ref()),
            ("condition_version", own.condition_version.as_ref()),
            ("delegated_managed_identity_resource_id", own.delegated_managed_identity_resource_id.as_ref()),
        ];
        let arguments =
            texts.into_iter().filter_map(|(name, text)| Some((name, quoted(text.filter(|text| !text.is_empty())?))));
        NewResource::imported(AZURERM, self.id.clone(), arguments.collect())
    }
}
