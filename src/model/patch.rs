//! What `fix --write` needs to make an edit, beyond the blocks that the edit deletes and adds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Address, Condition, Grant};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Patch {
    /// A block that the edit deletes and adds again is changed by these instead, so that its comments stay.
    pub changes: Vec<CodeChange>,
    pub expects: Vec<Expected>,
    /// Why the edit has to be made by hand.
    pub obstacle: Option<String>,
    /// Those of the edit's steps that are only for people to know, and so are told after a write too.
    pub notes: Vec<String>,
    /// Each new resource, after the one whose place it takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heirs: Vec<(Address, Address)>,
    /// The grants that the edited code may stop declaring, as a state with no edit declares them or nothing can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_to_others: Vec<Grant>,
    /// The source serves other states too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_source: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CodeChange {
    pub place: Place,
    pub operation: Operation,
}

/// A block of the root module, or a part of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Place {
    /// A resource or a module, with its key if one instance is meant. It is empty for the `inputs` of a Terragrunt unit.
    pub block: Address,
    pub argument: Option<String>,
    /// Where the argument is a map or a list with one entry for each instance.
    pub entry: Option<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Key(String),
    /// An object with this `role`, and this `title` for its condition.
    Titled {
        role: String,
        title: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Strings for a list.
    AddItems(Vec<String>),
    RemoveItem(String),
    /// The value is HCL.
    AddEntry {
        key: String,
        value: String,
    },
    RemoveEntry,
    /// The block no longer makes the instance that the place names.
    RemoveInstance,
    /// The value is HCL.
    Set(String),
}

/// What the state says of a resource that an edit changes. Code that says otherwise has changed since the last apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Expected {
    /// The resource's instance. Its argument is the one list that is meant, where it has several.
    pub place: Place,
    /// Every role, member and condition's title that the code may give it.
    pub names: BTreeSet<String>,
    /// The role and the member of each grant that the code must give it.
    pub needs: Vec<[String; 2]>,
    /// The argument that names the scope, and its value.
    pub scope: Option<[String; 2]>,
    /// How many grants it may have in all.
    pub most_items: usize,
    /// The condition of its grants.
    pub condition: Option<Condition>,
}

impl Place {
    pub fn block(block: &Address) -> Self {
        Self { block: block.clone(), argument: None, entry: None }
    }

    pub fn argument(block: &Address, argument: &str) -> Self {
        Self { argument: Some(argument.to_owned()), ..Self::block(block) }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.entry {
            Some(Entry::Key(key)) => write!(f, "the entry {key:?} in ")?,
            Some(Entry::Titled { role, title }) => write!(f, "the entry for {role} titled {title:?} in ")?,
            None => {}
        }
        match (&self.argument, self.block.as_str()) {
            (Some(argument), "") => write!(f, "the input `{argument}`"),
            (Some(argument), block) => write!(f, "`{argument}` of {block}"),
            (None, "") => f.write_str("`inputs`"),
            (None, block) => f.write_str(block),
        }
    }
}
