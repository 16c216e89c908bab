//! What a cloud tells of a principal beside its grants, and the tools other than Terraform that make principals.

use serde::{Deserialize, Serialize};

use super::{Home, Member, Role};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Profile {
    pub path: String,
    /// Each as `KEY=VALUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The policy that limits what its others give. It gives nothing itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boundary: Option<Role>,
}

/// A member of a finding's grants, as it was last read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Holder {
    pub member: Member,
    #[serde(flatten)]
    pub profile: Profile,
}

word_type! {
    /// A tool that keeps roles of its own.
    Tool { Cdk, ControlTower, Stacksets, Organizations, Cloudformation }
}

impl Tool {
    pub fn label(self) -> &'static str {
        match self {
            Self::Cdk => "the CDK",
            Self::ControlTower => "Control Tower",
            Self::Stacksets => "StackSets",
            Self::Organizations => "Organizations",
            Self::Cloudformation => "CloudFormation",
        }
    }
}

/// A role with the name or the tags that a tool gives its own.
#[derive(Clone, Copy)]
pub struct Stock {
    pub tool: Tool,
    /// It lets in only those whom the tool's own does. Anyone can copy a name.
    pub is_genuine: bool,
    pub may_be_admin: bool,
}

/// What a preset takes: a grant that is shown to be a tool's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Preset {
    pub tool: Tool,
    /// The accounts that its role lets in, and that are not watched.
    pub trusts: Vec<Home>,
}
