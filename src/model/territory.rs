//! Where a claim removes whatever it does not declare.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Condition, Grant, Member, Role};

/// A territory by role and one by principal cross at one grant, and neither is the wider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Territory {
    Scope,
    Role(Role, Option<Arc<Condition>>),
    /// One principal's roles of one class; see [`Role::class`].
    Principal(Member, String),
    /// All that one principal holds.
    Holder(Member),
    /// Under any condition: the provider looks at the role alone.
    Member(Role, Member),
}

impl Territory {
    pub fn role_of(grant: &Grant) -> Self {
        Self::Role(grant.role.clone(), grant.condition.clone())
    }

    pub fn principal_of(grant: &Grant) -> Self {
        Self::Principal(grant.member.clone(), grant.role.class().to_owned())
    }

    /// Every territory that covers a grant.
    pub fn over(grant: &Grant) -> [Self; 5] {
        let member = Self::Member(grant.role.clone(), grant.member.clone());
        [Self::Scope, Self::role_of(grant), Self::Holder(grant.member.clone()), Self::principal_of(grant), member]
    }

    /// The same grant with this territory's role, condition or member in place of its own.
    pub fn place(&self, grant: &Grant) -> Grant {
        match self.clone() {
            Self::Scope => grant.clone(),
            Self::Role(role, condition) => Grant { role, condition, ..grant.clone() },
            Self::Principal(member, _) | Self::Holder(member) => Grant { member, ..grant.clone() },
            Self::Member(role, member) => Grant { role, member, ..grant.clone() },
        }
    }

    /// A grant with nothing in it but what this names.
    pub fn as_grant(&self) -> Grant {
        self.place(&Grant { role: Role::new(""), condition: None, member: Member::from_canonical("") })
    }

    pub fn covers(&self, grant: &Grant) -> bool {
        match self {
            Self::Scope => true,
            Self::Role(role, condition) => (role, condition) == (&grant.role, &grant.condition),
            Self::Principal(member, class) => *member == grant.member && class == grant.role.class(),
            Self::Holder(member) => *member == grant.member,
            Self::Member(role, member) => (role, member) == (&grant.role, &grant.member),
        }
    }

    /// Of the territories over a contested grant, the lowest names the fight. Each grant is placed by itself, so a chain
    /// of crossings does not fuse a whole scope into one finding.
    pub fn precedence(&self) -> u8 {
        match self {
            Self::Scope => 0,
            Self::Role(..) => 1,
            Self::Holder(_) | Self::Principal(..) => 2,
            Self::Member(..) => 3,
        }
    }
}
