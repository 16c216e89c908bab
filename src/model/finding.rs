use serde::{Deserialize, Serialize};
use strum::{Display, VariantNames};

use super::{Actor, Address, Block, Code, Grant, Resource, Scope, StateName, Time, digest};

text_type! {
    /// Twelve hex digits that last as long as the finding's cause does.
    FindingId
}

impl FindingId {
    pub fn of_key(key: &str) -> Self {
        Self(digest(key)[..12].into())
    }

    pub fn new(id: &str) -> Self {
        Self(id.into())
    }
}

/// An enum that reads and prints in snake case, in JSON and out of it.
macro_rules! word_type {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantNames, utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            /// Through serde, whose error lists the valid words.
            fn from_str(word: &str) -> Result<Self, Self::Err> {
                Self::deserialize(serde::de::value::StrDeserializer::new(word))
            }
        }
    };
}

word_type! {
    /// In the order in which rules get to explain a grant.
    Kind { Oscillation, Conflict, DeletedPrincipal, Missing, Unexpected, Revoked, Duplicate, Unmanaged, UnstableKey, ModuleFanout }
}

word_type! {
    /// Where the grants of one finding differ in cause, the first of these names it.
    Cause {
        PolicyVsPolicy,
        PolicyVsBinding,
        PolicyVsMember,
        BindingVsBinding,
        BindingVsMember,
        MemberVsRemove,
        OutsideAdds,
        PerpetualReplace,
        OutsideRemoves,
        OutsideOnly,
        ScopeGone,
        RecreatedOutside,
        DestroyRacesCreate,
        NewOwner,
        Swept,
        Agent,
        Appeared,
        IgnoredChange,
        PartialKey,
        CountIndex,
    }
}

word_type! {
    Severity { Low, Medium, High }
}

word_type! {
    Status {
        Open,
        Resolved,
        /// Another finding now covers it.
        Merged,
        /// Its state or scope is no longer watched.
        Unwatched,
        /// An `[[ignore]]` matches it.
        Ignored,
    }
}

word_type! {
    /// What a resource does to a finding's grants.
    Side { Removes, Both, Declares }
}

word_type! {
    /// Whether a plan is to blame for a finding.
    Effect { Introduced, Existing }
}

impl Kind {
    /// It shows in the states alone, with no live read.
    pub fn is_from_states(self) -> bool {
        matches!(self, Self::Conflict | Self::Duplicate) || self.is_about_code()
    }

    pub fn is_about_code(self) -> bool {
        matches!(self, Self::UnstableKey | Self::ModuleFanout)
    }

    pub fn is_fight(self) -> bool {
        matches!(self, Self::Oscillation | Self::Conflict)
    }
}

impl Cause {
    pub fn is_between_resources(self) -> bool {
        self <= Self::MemberVsRemove
    }
}

/// One cause, reported once. This is the public JSON: add fields, never rename or remove one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Finding {
    pub id: FindingId,
    pub kind: Kind,
    pub cause: Option<Cause>,
    pub fight: bool,
    pub severity: Severity,
    pub status: Status,
    pub summary: String,
    pub scope: Scope,
    pub grants: Vec<FindingGrant>,
    pub resources: Vec<FindingResource>,
    pub actors: Vec<Actor>,
    pub fix: Fix,
    pub caveat: Option<String>,
    pub first_seen: Time,
    pub last_seen: Time,
    #[serde(default)]
    pub mute: Option<Mute>,
    /// Its page. Only in alerts, and only with `public_url`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Only from `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Mute {
    pub reason: String,
    pub until: Time,
}

impl Finding {
    /// Lowest for the worst: by severity, and fights first.
    pub fn rank(&self) -> i64 {
        (Severity::High as i64 - self.severity as i64) * 2 + i64::from(!self.fight)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FindingGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    /// Where the role is an id, what people call it.
    pub role_name: Option<String>,
    /// None for a scope never read.
    pub present: Option<bool>,
    pub adds: usize,
    pub removes: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FindingResource {
    #[serde(flatten)]
    pub resource: Resource,
    pub side: Side,
    pub location: Option<Location>,
    pub source: Option<Excerpt>,
}

/// The block at a resource's location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Excerpt {
    /// The folder to which the location's file is relative.
    pub root: String,
    pub end_line: usize,
    /// Its first lines.
    pub text: String,
    /// Other blocks that refer to it.
    pub referrers: Vec<Location>,
}

impl Excerpt {
    pub fn of(code: &Code, address: &Address) -> Option<Self> {
        let Block { end_line, text, referrers, .. } = code.block(address)?.clone();
        Some(Self { root: code.root.clone(), end_line, text, referrers })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Edit {
    pub state: StateName,
    /// To run before the apply.
    pub commands: Vec<String>,
    /// The blocks to delete.
    pub delete: Vec<Address>,
    /// To add.
    pub hcl: String,
    /// What else to change by hand.
    pub steps: Vec<String>,
}

impl FixOption {
    pub fn new(id: &str, summary: &str, edits: Vec<Edit>) -> Self {
        let commands = edits.iter().flat_map(|edit| edit.commands.clone()).collect();
        Self { id: id.into(), summary: summary.into(), commands, edits }
    }
}

impl Edit {
    pub fn of(state: &StateName) -> Self {
        Self { state: state.clone(), commands: Vec::new(), delete: Vec::new(), hcl: String::new(), steps: Vec::new() }
    }
}
