use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Address, Condition, Flaw, Grant, Member, Role};

text_type! {
    /// The name under which the config watches a state.
    StateName
}

impl StateName {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Resource {
    pub state: StateName,
    pub address: Address,
}

impl Resource {
    pub fn rename_state(&mut self, old: &StateName, new: &StateName) {
        if self.state == *old {
            self.state = new.clone();
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (state {})", self.address, self.state)
    }
}

/// Widest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimKind {
    Policy,
    Binding,
    Member,
    Remove,
}

/// Where a claim removes whatever it does not declare. Widest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Territory {
    Scope,
    Role(Role, Option<Arc<Condition>>),
    /// Under any condition: the provider looks at the role alone.
    Member(Role, Member),
}

impl Territory {
    pub fn role_of(grant: &Grant) -> Self {
        Self::Role(grant.role.clone(), grant.condition.clone())
    }

    /// Every territory that covers a grant.
    pub fn over(grant: &Grant) -> [Self; 3] {
        let member = Self::Member(grant.role.clone(), grant.member.clone());
        [Self::Scope, Self::role_of(grant), member]
    }

    pub fn covers(&self, grant: &Grant) -> bool {
        match self {
            Self::Scope => true,
            Self::Role(role, condition) => (role, condition) == (&grant.role, &grant.condition),
            Self::Member(role, member) => (role, member) == (&grant.role, &grant.member),
        }
    }
}

/// What one resource instance says about the grants of one scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub address: Address,
    pub kind: ClaimKind,
    /// Sorted, without repeats.
    pub declares: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub territory: Option<Territory>,
    /// An old object that only waits to be destroyed. It explains a grant, and insists on nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deposed: bool,
    /// An owner whose source ignores changes to its members, so that it removes nothing.
    #[serde(skip)]
    pub lenient: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Box<Assignment>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Box<Spelling>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Box<Flaw>>,
}

/// For a grant that is an object of its own in the cloud.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Assignment {
    /// None in a plan that creates it.
    pub name: Option<String>,
    pub role_name: Option<String>,
}

/// How an owner is written, so that a fix can write its members the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spelling {
    /// The arguments that name its scope.
    pub target: BTreeMap<String, String>,
    /// Unless it is the default one.
    pub provider: Option<String>,
}

impl Claim {
    pub fn new(address: Address, kind: ClaimKind, mut declares: Vec<Grant>, territory: Option<Territory>) -> Self {
        declares.sort();
        declares.dedup();
        Self {
            address,
            kind,
            declares,
            territory,
            deposed: false,
            lenient: false,
            assignment: None,
            spelling: None,
            flaw: None,
        }
    }

    pub fn assignment_name(&self) -> Option<&str> {
        self.assignment.as_ref()?.name.as_deref()
    }

    pub fn role_name(&self) -> Option<&str> {
        self.assignment.as_ref()?.role_name.as_deref()
    }

    pub fn declares(&self, grant: &Grant) -> bool {
        self.declares.binary_search(grant).is_ok()
    }

    pub fn covers(&self, grant: &Grant) -> bool {
        self.territory.as_ref().is_some_and(|territory| territory.covers(grant))
    }

    pub fn removes(&self, grant: &Grant) -> bool {
        self.covers(grant) && !self.declares(grant)
    }

    /// Whether destroying it revokes the grant. An owner empties its territory, of others' grants too.
    pub fn takes_with_it(&self, grant: &Grant) -> bool {
        self.declares(grant) || (self.covers(grant) && self.kind != ClaimKind::Remove)
    }

    /// An empty binding or a `member_remove`: taking grants away is its purpose.
    pub fn exists_to_remove(&self) -> bool {
        self.territory.is_some() && self.declares.is_empty()
    }
}
