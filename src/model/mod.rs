//! The nouns that every other module shares, the filter, and the traits through which a cloud is known.
//!
//! Nothing here does I/O or names a cloud. The JSON of these types is in released databases and answers, so a Rust name
//! may change and a serde name may not.

/// A cheaply cloned string with a meaning of its own.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
            Default, utoipa::ToSchema)]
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

/// An enum that reads and prints in snake case, in JSON and out of it.
macro_rules! word_type {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
            strum::Display, strum::VariantNames, utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            /// Through serde, whose error lists the valid words.
            fn from_str(word: &str) -> Result<Self, Self::Err> {
                serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(word))
            }
        }
    };
}

mod access;
mod address;
mod adoption;
mod author;
mod behaviour;
mod call;
mod change;
mod claim;
mod cloud;
mod clouds;
mod code;
mod declared;
mod digest;
mod document;
mod filter;
mod finding;
mod fix;
mod glob;
mod grant;
mod home;
mod identifier;
mod ignores;
mod indirect;
mod kind;
mod list;
mod member;
mod names;
mod patch;
mod plan;
mod policy;
mod profile;
mod provider;
mod scope;
mod source;
pub mod symbol;
mod territory;
mod text;
mod time;
mod unapplied;

pub use access::{Access, AccessChange};
pub use address::Address;
pub use adoption::{Adoption, NewResource};
pub use author::Author;
pub use behaviour::{Behaviour, InForce, OnDestroy, OnRefresh};
pub use call::{Call, CallSite, Input, Origin, Trail, last_part};
pub use change::{Action, Actor, Apply, Change, Client, LONGEST_APPLY, Occasion, Writer};
pub use claim::{Assignment, Claim, ClaimKind, Resource, Spelling, StateName};
pub use cloud::{ActorType, Cloud, Deleted, GrantTraits, Label, OptionalRead, Terms};
pub use clouds::Clouds;
pub use code::{Block, Code, Flaw, FlawedBlock, Granting, Layout, Told};
pub use declared::DeclaredGrant;
pub use digest::digest;
pub use document::{Documents, NoDocuments, Reach, Rewriting, Slot, Statement};
pub use filter::{Candidate, Filter, NamedGrant};
pub use finding::{ByHand, Excerpt, Finding, FindingGrant, FindingId, FindingResource, Location, Mute};
pub use fix::{Argument, Edit, Fix, FixOption};
pub use glob::Glob;
pub use grant::{Account, Condition, Grant, Role};
pub use home::{Clue, Home, Homeless, Site, Weight, Whereabouts};
pub use identifier::Identifier;
pub use ignores::Ignores;
pub use indirect::{Definition, Group, GroupSize, Hit, Mention, Via};
pub use kind::{Cause, Effect, Kind, Severity, Side, Status};
pub use list::{Mirror, Writing};
pub use member::Member;
pub use names::{AgentHome, Lookup, MemberName, Names, Principal};
pub use patch::{CodeChange, Entry, Expected, Operation, Patch, Place};
pub use plan::{Act, Plan, Renewal, Renewed, StatePlan, Step};
pub use policy::{Delta, GrantObject, Platform, Policy};
pub use profile::{Holder, Preset, Profile, Stock, Tool};
pub use provider::{Attributes, Compute, Defaults, GrantingType, Object, OwnWay, Provider, Unfollowed};
pub use scope::Scope;
pub use source::{FailureKind, Health, NotChecked, SourceError, SourceId, SourceType};
pub use territory::Territory;
pub use text::{at_most, counted, is_invisible, roughly, visible, visible_json};
pub use time::Time;
pub use unapplied::{Presence, Unapplied};
