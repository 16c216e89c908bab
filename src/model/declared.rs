//! A row of `lint --grants`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Address, Claim, Condition, Grant, Member, Role, Scope, StateName, symbol};

/// A grant that code declares. What the code does not tell is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DeclaredGrant {
    pub state: StateName,
    pub address: Address,
    pub scope: Option<Scope>,
    pub role: Option<Role>,
    pub role_name: Option<String>,
    pub member: Option<Member>,
    #[schema(value_type = Option<Condition>)]
    pub condition: Option<Arc<Condition>>,
    /// The fields that are null as they are not known. Any other null means that there is none.
    pub unknown: Vec<String>,
}

impl DeclaredGrant {
    pub fn new(state: &StateName, scope: &Scope, claim: &Claim, grant: &Grant) -> Self {
        let mut unknown = Vec::new();
        let mut is_known = |field: &str, is_open: bool| {
            unknown.extend(is_open.then(|| field.to_owned()));
            !is_open
        };
        // Where a role is an id, code often has only its name.
        let has_only_a_name = claim.role_name().is_some_and(|name| grant.role == Role::standing_in_for(name));
        Self {
            state: state.clone(),
            address: claim.address.clone(),
            scope: is_known("scope", symbol::is_in(scope.as_str())).then(|| scope.clone()),
            role: is_known("role", symbol::is_in(grant.role.as_str()) || has_only_a_name).then(|| grant.role.clone()),
            role_name: claim.role_name().filter(|name| !symbol::is_in(name)).map(str::to_owned),
            member: is_known("member", symbol::is_in(grant.member.as_str())).then(|| grant.member.clone()),
            condition: is_known("condition", grant.texts().skip(2).any(symbol::is_in))
                .then(|| grant.condition.clone())
                .flatten(),
            unknown,
        }
    }
}
