//! The words that every other module shares. No I/O.

/// A cheaply cloned string with a meaning of its own.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
            utoipa::ToSchema)]
        #[serde(transparent)]
        #[schema(value_type = String)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

mod address;
mod change;
mod claim;
mod code;
mod digest;
mod finding;
mod fix;
mod grant;
mod kind;
mod matcher;
mod member;
mod plan;
mod policy;
mod scope;
mod source;
mod time;

pub use address::Address;
pub use change::{Action, Actor, Apply, Change, Client, Writer};
pub use claim::{Assignment, Claim, ClaimKind, Resource, Spelling, StateName, Territory};
pub use code::{Block, Code, Flaw, Granting};
pub use digest::digest;
pub use finding::{Excerpt, Finding, FindingGrant, FindingId, FindingResource, Location, Mute};
pub use fix::{Edit, Fix, FixOption};
pub use grant::{Condition, Grant, Role};
pub use kind::{Cause, Effect, Kind, Severity, Side, Status};
pub use matcher::{Candidate, Glob, Matcher};
pub use member::{Account, Member};
pub use plan::{Act, Plan, Renewal, Renewed, Step};
pub use policy::{Binding, Delta, Policy, Record};
pub use scope::Scope;
pub use source::{Health, NotChecked, SourceError, SourceId, SourceType};
pub use time::Time;
