//! Access that is not a member's own grant: through a group, from a scope above, or in what a role holds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Cloud, Grant, Member, MemberName, Names, Role, Scope};

/// Where a group's members are listed: they are those who hold this role on this scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    pub scope: Scope,
    pub role: Role,
}

/// Where a custom role's contents are: in the document that this member holds on this scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    pub scope: Scope,
    pub member: Member,
}

/// One step on the way from a grant to someone who holds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(untagged)]
pub enum Via {
    /// The grant was made on this scope, which lies above.
    Scope { scope: Scope },
    Group {
        member: Member,
        #[serde(flatten)]
        who: MemberName,
    },
}

/// Whom the loss of a grant really hits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Hit {
    /// Only where the member is a group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_size: Option<GroupSize>,
    /// The other ways in which the member still holds the role there. An empty one stands for a grant of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_holds: Vec<Vec<Via>>,
}

/// With the members of the groups in it, each counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GroupSize {
    pub people: usize,
    /// Such as service accounts.
    pub others: usize,
    /// False if it, or a group in it, cannot be read. Then there may be more.
    pub is_whole: bool,
}

/// What another scope is to the one whose grants need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mention {
    Group,
    Role,
    /// The name of the one shows that it lies in the other.
    Outer,
}

impl Mention {
    /// The other scopes that are needed to tell what these grants come to.
    pub fn all_of<'a>(
        scope: &Scope,
        grants: impl Iterator<Item = &'a Grant>,
        names: &Names,
        cloud: &dyn Cloud,
    ) -> BTreeSet<(Scope, Self)> {
        let (mut all, mut last_role) = (BTreeSet::new(), None);
        for grant in grants {
            all.extend(cloud.group(scope, &grant.member, names).map(|group| (group.scope, Self::Group)));
            if last_role.replace(&grant.role) != Some(&grant.role) {
                all.extend(cloud.definition(scope, &grant.role, names).map(|role| (role.scope, Self::Role)));
            }
        }
        let is_read_apart = |outer: &Scope| cloud.reader_of(outer) != cloud.reader_of(scope);
        all.extend(cloud.outer_scopes(scope).into_iter().filter(is_read_apart).map(|outer| (outer, Self::Outer)));
        all.retain(|(other, _)| other != scope);
        all
    }
}
