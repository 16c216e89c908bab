//! What AKS grants by itself on a cluster's node resource group.

use serde::Deserialize;

use super::names::{MANAGED_IDENTITY, member, scope};
use crate::model::{Address, Claim, ClaimKind, Grant, Member, MemberName, Role, Scope};

pub const CLUSTER: &str = "azurerm_kubernetes_cluster";
const CONTRIBUTOR: &str = "b24988ac-6180-42a0-ab88-20f7382dd24c";

#[derive(Deserialize)]
struct Cluster {
    node_resource_group_id: Option<String>,
    identity: Option<Vec<Identity>>,
}

#[derive(Deserialize)]
struct Identity {
    principal_id: Option<String>,
    identity_ids: Option<Vec<String>>,
}

/// None where the attributes do not show both the group and the identity, as in the plan of a new cluster.
pub fn claim(address: Address, attributes: &str) -> Option<(Scope, Claim)> {
    let Cluster { node_resource_group_id, identity } = serde_json::from_str(attributes).ok()?;
    let Identity { principal_id, identity_ids } = identity?.pop()?;
    // Of an identity that the user assigns, the cluster has only the resource id, which ends in its name.
    let assigned = identity_ids
        .iter()
        .flatten()
        .filter_map(|id| id.rsplit('/').next())
        .map(|name| Member::standing_in_for(&MemberName::new(Some(name), MANAGED_IDENTITY)));
    let members = principal_id.filter(|id| !id.is_empty()).map(|id| member(&id)).into_iter().chain(assigned);
    let agents = members.map(|member| Grant { role: Role::new(CONTRIBUTOR), condition: None, member }).collect();
    let claim =
        Some(Claim { agents, ..Claim::new(address, ClaimKind::Member, Vec::new(), None) }).filter(Claim::is_passive)?;
    Some((scope(&node_resource_group_id.filter(|id| !id.is_empty())?), claim))
}
