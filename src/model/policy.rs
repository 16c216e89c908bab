use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Condition, Grant, Member, Role};

/// The members of one role under one condition, as Google and Terraform write them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub role: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Arc<Condition>>,
    pub members: Option<Vec<String>>,
}

/// Every grant on one scope. Its JSON is that of a Google policy, in canonical order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Bindings", into = "Bindings")]
pub struct Policy {
    pub grants: BTreeSet<Grant>,
}

#[derive(Serialize, Deserialize)]
struct Bindings {
    bindings: Option<Vec<Binding>>,
}

/// What differs between two reads of a scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub added: Vec<Grant>,
    pub removed: Vec<Grant>,
}

impl Binding {
    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        let role = Role::new(&self.role);
        let condition = self.condition.clone().filter(|c| **c != Condition::default());
        self.members.iter().flatten().map(move |member| Grant {
            role: role.clone(),
            condition: condition.clone(),
            member: Member::new(member),
        })
    }
}

impl Delta {
    /// Removals first.
    pub fn each(&self) -> impl Iterator<Item = (Action, &Grant)> {
        let removed = self.removed.iter().map(|grant| (Action::Removed, grant));
        removed.chain(self.added.iter().map(|grant| (Action::Added, grant)))
    }
}

impl Policy {
    pub fn since(&self, earlier: &Self) -> Delta {
        Delta {
            added: self.grants.difference(&earlier.grants).cloned().collect(),
            removed: earlier.grants.difference(&self.grants).cloned().collect(),
        }
    }
}

impl FromIterator<Grant> for Policy {
    fn from_iter<T: IntoIterator<Item = Grant>>(grants: T) -> Self {
        Self { grants: grants.into_iter().collect() }
    }
}

impl From<Bindings> for Policy {
    fn from(policy: Bindings) -> Self {
        policy.bindings.iter().flatten().flat_map(Binding::grants).collect()
    }
}

impl From<Policy> for Bindings {
    fn from(policy: Policy) -> Self {
        let grants = Vec::from_iter(policy.grants);
        let bindings = grants.chunk_by(|a, b| (&a.role, &a.condition) == (&b.role, &b.condition)).map(|same| Binding {
            role: same[0].role.to_string(),
            condition: same[0].condition.clone(),
            members: Some(same.iter().map(|grant| grant.member.to_string()).collect()),
        });
        Self { bindings: Some(bindings.collect()) }
    }
}
