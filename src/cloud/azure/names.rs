//! Azure's ids. None has a stable letter case, so scopes, roles and principals are all kept in lower case.

use std::sync::Arc;

use crate::model::{Condition, Grant, Member, Role, Scope};

pub const ACCESS_POLICIES: &str = "/accesspolicies";
pub const VAULTS: &str = "/providers/microsoft.keyvault";
pub const MANAGED_IDENTITY: &str = "managed identity";
const GROUPS: &str = "//graph.microsoft.com/groups/";

/// From a resource id, with any doubled or trailing slash.
pub fn scope(id: &str) -> Scope {
    let parts: Vec<_> = id.split('/').filter(|part| !part.is_empty()).collect();
    Scope::from_canonical(&format!("/{}", parts.join("/").to_lowercase()))
}

pub fn subscription_scope(id: &str) -> Scope {
    scope(&format!("/subscriptions/{}", id.rsplit('/').next().unwrap_or_default()))
}

pub fn subscription_of(scope: &Scope) -> Option<&str> {
    scope.as_str().strip_prefix("/subscriptions/")?.split('/').next()
}

/// The scope above every management group.
pub fn is_root(scope: &Scope) -> bool {
    scope.as_str() == "/"
}

/// For the scope of a vault's access policies, the vault's id.
pub fn vault_of(scope: &Scope) -> Option<&str> {
    let vault = scope.as_str().strip_suffix(ACCESS_POLICIES)?;
    vault.rsplit_once('/')?.0.strip_suffix("/vaults")?.ends_with(VAULTS).then_some(vault)
}

pub fn group_scope(id: &str) -> Scope {
    Scope::from_canonical(&format!("{GROUPS}{}", id.trim_start_matches("/groups/").to_lowercase()))
}

pub fn group_of(scope: &Scope) -> Option<&str> {
    scope.as_str().strip_prefix(GROUPS)
}

/// One listing reads a subscription and all that is under it. Any other scope is read by itself.
pub fn reader_of(scope: &Scope) -> Option<Scope> {
    match subscription_of(scope) {
        _ if vault_of(scope).or(group_of(scope)).is_some() => Some(scope.clone()),
        Some(id) => Some(subscription_scope(id)),
        None => (is_root(scope) || scope.as_str().starts_with("/providers/")).then(|| scope.clone()),
    }
}

pub fn member(principal_id: &str) -> Member {
    Member::from_canonical(&principal_id.to_lowercase())
}

/// A role's id comes with or without a subscription before it.
pub fn grant(role_id: &str, principal_id: &str, condition: Option<&str>) -> Grant {
    let expression = condition.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    Grant {
        role: Role::new(&role_id.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase()),
        condition: (!expression.is_empty()).then(|| Arc::new(Condition { expression, ..Condition::default() })),
        member: member(principal_id),
    }
}
