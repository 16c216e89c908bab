//! The management groups above a subscription.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::client::Azure;
use super::names::{group_of, is_root, scope, subscription_of, vault_of};
use crate::cloud::reader::ancestry_of;
use crate::cloud::{Ancestry, Reading};
use crate::model::Scope;
use crate::net::Failure;

const MANAGEMENT_GROUPS: &str = "/providers/microsoft.management/managementgroups/";

#[derive(Deserialize)]
struct Entities {
    value: Vec<Entity>,
}

#[derive(Deserialize)]
struct Entity {
    name: String,
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    /// The tenant's root group comes first.
    parent_name_chain: Option<Vec<String>>,
}

pub fn is_management_group(scope: &Scope) -> bool {
    scope.as_str().starts_with(MANAGEMENT_GROUPS)
}

pub fn is_subscription(scope: &Scope) -> bool {
    subscription_of(scope).is_some_and(|id| scope.as_str().len() == "/subscriptions/".len() + id.len())
}

/// An id is made of pairs of segments, and each pair but a provider's ends the id of something that holds it. A vault's
/// access policies inherit nothing.
pub fn outer_scopes(inner: &Scope) -> Vec<Scope> {
    if subscription_of(inner).is_none() || vault_of(inner).or(group_of(inner)).is_some() {
        return Vec::new();
    }
    let ids = inner.as_str().match_indices('/').skip(2).step_by(2).map(|(end, _)| &inner.as_str()[..end]);
    let ids = Vec::from_iter(ids.filter(|id| id.rsplit('/').nth(1) != Some("providers")));
    ids.into_iter().rev().map(Scope::from_canonical).collect()
}

impl Azure {
    pub async fn ancestry_of(&self, inner: &Scope) -> Result<Ancestry, Failure> {
        match self.chain_above(inner).await {
            Err(failure) if failure.is_final_answer() => self.inherited_scopes(inner).await,
            chain => Ok(ancestry_of(&[vec![inner.clone()], chain?, vec![scope("/")]].concat())),
        }
    }

    /// The nearest comes first.
    async fn chain_above(&self, inner: &Scope) -> Result<Vec<Scope>, Failure> {
        let name = inner.as_str().rsplit('/').next().unwrap_or_default();
        let filter = format!("name eq '{}'", name.replace('\'', "''"));
        let query = [("api-version", "2023-04-01"), ("$filter", &filter)];
        let url = self.url("", "providers/Microsoft.Management/getEntities", &query)?;
        let Entities { value } = self.post(&url).await?;
        let entity = value.into_iter().find(|entity| entity.name.eq_ignore_ascii_case(name));
        let chain = entity.ok_or(Failure::lasting("Azure does not list it"))?.properties.parent_name_chain;
        Ok(chain.iter().flatten().rev().map(|name| scope(&format!("{MANAGEMENT_GROUPS}{name}"))).collect())
    }

    /// With no permission on the management groups, those that hand an assignment down still show. Their order does not.
    async fn inherited_scopes(&self, inner: &Scope) -> Result<Ancestry, Failure> {
        let assignments = self.assignments(inner, true).await?;
        let mut above: BTreeSet<_> = assignments.iter().filter_map(|assignment| assignment.scope()).collect();
        above.retain(|own| own != inner && is_management_group(own));
        Ok(vec![(inner.clone(), above.into_iter().chain([scope("/")]).collect())])
    }

    /// If none of a management group's assignments shows, the subscription may have left it.
    pub async fn read_inherited(&self, outer: &Scope, heir: &Scope) -> Option<Reading> {
        if !is_root(outer) && !is_management_group(outer) {
            return None;
        }
        let reading = self.read_assignments(outer, heir).await.ok()?;
        (is_root(outer) || reading.policies.as_ref().is_some_and(|policies| !policies.is_empty())).then_some(reading)
    }
}
