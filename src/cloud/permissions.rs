//! A custom role's contents, as a document: the permissions that it gives, less those that it makes an exception of.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{
    Address, Behaviour, Claim, ClaimKind, Condition, Documents, Glob, Grant, Member, Reach, Role, Scope, Statement,
    Territory, at_most,
};

/// The role under which a custom role holds its own document.
const ROLE: &str = "permissions";
const NAMED_IN_BRIEF: usize = 3;
/// Each lets its holder give itself any other.
const MAKE_OWNERS: [&str; 4] = [
    "resourcemanager.projects.setIamPolicy",
    "resourcemanager.folders.setIamPolicy",
    "resourcemanager.organizations.setIamPolicy",
    "microsoft.authorization/roleassignments/write",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Permissions {
    /// Where the role is an id, what people call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub allow: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub except: BTreeSet<String>,
}

impl Permissions {
    fn of(document: &Condition) -> Self {
        serde_json::from_str(&document.expression).unwrap_or_default()
    }

    /// `holder` stands for the custom role.
    pub fn grant(&self, holder: &Member) -> Grant {
        let document = Condition::document(serde_json::to_string(self).expect("permissions are plain data"));
        Grant { role: Role::new(ROLE), condition: Some(Arc::new(document)), member: holder.clone() }
    }

    /// For a resource that writes the whole role, from this argument. With None, it leaves the role giving nothing.
    pub fn claim(contents: Option<Self>, address: &Address, holder: &Member, argument: &str) -> Claim {
        let (declares, territory) =
            (Vec::from_iter(contents.map(|own| own.grant(holder))), Territory::Member(Role::new(ROLE), holder.clone()));
        Claim::new(address.clone(), ClaimKind::Document, declares, Some(territory))
            .with_behaviour(Behaviour::of_owner(&[argument]))
    }
}

/// By itself, or by a pattern with a `*`.
fn has(all: &BTreeSet<String>, permission: &str) -> bool {
    all.contains(permission) || all.iter().any(|own| own.contains('*') && Glob::from(own).matches(permission))
}

pub struct PermissionLists;

impl Documents for PermissionLists {
    fn name(&self, _: &Scope, grant: &Grant) -> String {
        let name = grant.document().and_then(|document| Permissions::of(document).name);
        format!("the custom role {}", name.unwrap_or_else(|| grant.member.to_string()))
    }

    fn only_in(&self, one: &Condition, other: Option<&Condition>) -> Vec<Statement> {
        let (own, other) = (Permissions::of(one), other.map(Permissions::of).unwrap_or_default());
        let less = |all: &BTreeSet<String>, others| all.iter().filter(|own| !has(others, own)).cloned().collect();
        let (allowed, excepted): (BTreeSet<_>, _) = (less(&own.allow, &other.allow), less(&own.except, &other.except));
        let is_admin = MAKE_OWNERS.iter().any(|permission| has(&allowed, permission) && !has(&own.except, permission));
        let statement = |verb: &str, permissions: BTreeSet<String>, is_deny: bool| {
            let permissions = Vec::from_iter(permissions);
            (!permissions.is_empty()).then(|| Statement {
                text: format!("{verb} {}", permissions.join(", ")),
                brief: format!("{verb} {}", at_most(NAMED_IN_BRIEF, permissions).join(", ")),
                is_deny,
                members: Vec::new(),
                reach: if is_admin && !is_deny { Reach::Admin } else { Reach::Limited },
            })
        };
        [statement("Allow", allowed, false), statement("Except", excepted, true)].into_iter().flatten().collect()
    }
}
