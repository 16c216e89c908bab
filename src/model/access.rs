//! Who gains and who loses, once some plans are applied.

use serde::{Deserialize, Serialize};

use super::{Grant, Hit, MemberName, Resource, Scope};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Access {
    pub gains: Vec<AccessChange>,
    pub loses: Vec<AccessChange>,
    /// The resources that grant something which is known only after the apply.
    pub unknown: Vec<Resource>,
    /// The resources that change, and that give or take access in a way that is not followed.
    #[serde(default)]
    pub not_followed: Vec<Resource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct AccessChange {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    /// Where the role is an id, what people call it.
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// No plan shows this change, as when a new owner removes the members that it does not list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// For a document: what it says that the one in its place does not, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// Only for a loss.
    #[serde(flatten)]
    pub hit: Hit,
}

impl Access {
    pub fn extend(&mut self, other: Self) {
        self.gains.extend(other.gains);
        self.loses.extend(other.loses);
        self.unknown.extend(other.unknown);
    }
}
