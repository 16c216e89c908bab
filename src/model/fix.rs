//! What to do about a finding: a sentence, and edits where they can be worked out.

use serde::{Deserialize, Serialize};

use super::{Address, Patch, StateName};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Fix {
    pub summary: String,
    pub options: Vec<FixOption>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FixOption {
    pub id: String,
    pub summary: String,
    /// Those of all the edits.
    pub commands: Vec<String>,
    /// In the order in which to apply them.
    pub edits: Vec<Edit>,
}

/// What to do in one state's root module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Edit {
    pub state: StateName,
    /// To run before the apply.
    pub commands: Vec<String>,
    /// The blocks to delete.
    pub delete: Vec<Address>,
    /// The arguments to delete, from blocks that stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delete_arguments: Vec<Argument>,
    /// To add.
    pub hcl: String,
    /// What else to change.
    pub steps: Vec<String>,
    /// For `fix --write`. Without it, the edit can only be made by hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
}

/// An argument of a resource's block, or all of its inner blocks of one name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Argument {
    pub address: Address,
    pub name: String,
}

impl FixOption {
    pub fn new(id: &str, summary: &str, edits: Vec<Edit>) -> Self {
        let commands = edits.iter().flat_map(|edit| edit.commands.clone()).collect();
        Self { id: id.into(), summary: summary.into(), commands, edits }
    }

    /// Whether `fix --write` can make it, as far as the finding shows.
    pub fn can_be_written(&self) -> bool {
        self.edits.iter().all(|edit| edit.patch.as_ref().is_some_and(|patch| patch.obstacle.is_none()))
    }
}

impl Edit {
    /// Otherwise it asks only for commands and an apply.
    pub fn changes_code(&self) -> bool {
        let has_changes = self.patch.as_ref().is_none_or(|patch| !patch.changes.is_empty() || patch.obstacle.is_some());
        has_changes || !self.delete.is_empty() || !self.delete_arguments.is_empty() || !self.hcl.is_empty()
    }

    pub fn of(state: &StateName) -> Self {
        Self { state: state.clone(), ..Self::default() }
    }
}
