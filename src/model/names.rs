//! What people call the roles and the members that are ids. The id stays the identity.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Actor, Cloud, Grant, Member, Role, Scope};

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub roles: HashMap<Role, String>,
    pub members: HashMap<Member, Principal>,
    /// By a scope, and the project that some of its agents serve.
    pub other_agents: HashMap<(Scope, Scope), AgentHome>,
    /// Those that are known to be the customer's own, each with whether it is deleted or disabled.
    pub custom_roles: HashMap<Role, bool>,
}

/// What is known of a project whose agents have grants outside of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AgentHome {
    Unwatched,
    /// The cloud does not tell which project has that number.
    Untold,
}

/// What is known of a member that is an id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Principal {
    pub name: MemberName,
    /// The directory no longer knows it.
    pub is_deleted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct MemberName {
    /// Where the member is an id, what people call it.
    #[serde(default)]
    pub member_name: Option<String>,
    /// Such as "group" or "managed identity".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member_type: Option<String>,
}

/// What a directory answers about an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Found(MemberName),
    Absent,
    /// Too few were asked for to show that this is the right directory.
    AbsentAlone,
    /// So are all the others that were asked for, so this may be another tenant's directory.
    AbsentWithAll,
}

impl MemberName {
    pub const NONE: Self = Self { member_name: None, member_type: None };

    pub fn new(name: Option<&str>, r#type: &str) -> Self {
        Self { member_name: name.map(str::to_owned), member_type: Some(r#type.to_owned()) }
    }

    /// "deploy (service principal)". `id` stands in for a name that is not known.
    pub fn label(&self, id: &str) -> String {
        let r#type = self.member_type.as_ref().map(|r#type| format!(" ({type})"));
        format!("{}{}", self.member_name.as_deref().unwrap_or(id), r#type.unwrap_or_default())
    }
}

impl Names {
    pub fn of<'a>(&'a self, scope: &'a Scope, grant: &'a Grant, cloud: &dyn Cloud) -> super::NamedGrant<'a> {
        let (role_name, who) = (self.role(grant, cloud), self.member(&grant.member, cloud));
        super::NamedGrant { scope, grant, role_name, who, lets_in: &[], profile: None }
    }

    pub fn role<'a>(&'a self, grant: &'a Grant, cloud: &dyn Cloud) -> Option<&'a str> {
        self.roles.get(&grant.role).map(String::as_str).or(cloud.role_name(&grant.role))
    }

    /// Such a role gives nothing, though its grants stay in the policies.
    pub fn is_void(&self, role: &Role) -> bool {
        self.custom_roles.get(role) == Some(&true)
    }

    pub fn principal(&self, member: &Member, cloud: &dyn Cloud) -> Option<&Principal> {
        if self.members.is_empty() { None } else { self.members.get(&cloud.principal_id(member)?) }
    }

    pub fn named_actor(&self, actor: &Actor, cloud: &dyn Cloud) -> Actor {
        let known = self.member(&Member::from_canonical(&actor.principal.to_lowercase()), cloud);
        Actor { name: known.member_name.clone(), ..actor.clone() }
    }

    pub fn member(&self, member: &Member, cloud: &dyn Cloud) -> &MemberName {
        self.principal(member, cloud).map_or(&MemberName::NONE, |principal| &principal.name)
    }
}
