//! The things that flapwatch reads or sends to, and how each is faring.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Scope, StateName, Time};

const LONGEST_READ: Duration = Duration::from_mins(1);

word_type! {
    SourceType {
        State,
        /// The search for the states that a pattern matches.
        Listing,
        /// The search for the projects under a folder or an organization.
        Discovery,
        Scope,
        /// The question of what a scope lies in.
        Ancestry,
        /// The audit log of a project, folder, organization or subscription.
        Log,
        /// The list of a scope's just-in-time grants, where that is apart from its policy.
        JustInTime,
        /// Where members that are ids get their names.
        Directory,
        Destination,
        /// A scope on which the rules have failed.
        Verdict,
        /// A config file that a daemon has refused to take in place of its own.
        Config,
    }
}

/// Something that flapwatch reads or sends to, and that can therefore fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SourceId {
    pub r#type: SourceType,
    pub name: String,
}

impl SourceType {
    /// Whether drift goes unseen while such a source fails.
    pub fn is_needed(self) -> bool {
        match self {
            Self::State | Self::Listing | Self::Discovery | Self::Scope | Self::Verdict | Self::Config => true,
            Self::Log | Self::Ancestry | Self::JustInTime | Self::Directory | Self::Destination => false,
        }
    }
}

impl SourceId {
    pub fn new(r#type: SourceType, name: &str) -> Self {
        Self { r#type, name: name.to_owned() }
    }

    /// Takes back what `Display` gave.
    pub fn parse(text: &str) -> Option<Self> {
        text.split_once(':').and_then(|(r#type, name)| Some(Self::new(r#type.parse().ok()?, name)))
    }

    pub fn state(name: &StateName) -> Self {
        Self::new(SourceType::State, name.as_str())
    }

    pub fn scope(scope: &Scope) -> Self {
        Self::new(SourceType::Scope, scope.as_str())
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.r#type, self.name)
    }
}

/// What sort of failure it was. Code branches on this, and never on a message.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// The credentials were not accepted.
    Unauthenticated,
    /// The identity lacks a permission.
    Refused,
    /// The service itself says that the thing does not exist.
    Gone,
    Throttled,
    /// The service or the network is in trouble, which may pass.
    Unavailable,
    /// Trying again will not help.
    Invalid,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Health {
    pub last_success: Option<Time>,
    /// None once it works again.
    pub last_error: Option<String>,
    pub failing_since: Option<Time>,
    #[serde(skip)]
    pub failure_kind: Option<FailureKind>,
    /// It is a scope that the config lists, or has discovered.
    #[serde(skip)]
    pub is_listed: bool,
    /// It is a scope that is watched only because a state holds its object.
    #[serde(skip)]
    pub is_only_held: bool,
}

impl Health {
    /// The read before one at `at`. If the clock was set back in between, it was some time before.
    pub fn read_before(&self, at: Time) -> Option<Time> {
        self.last_success.map(|last| if last <= at { last } else { at - LONGEST_READ })
    }
}

/// A source that could not be read.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SourceError {
    pub source: String,
    pub message: String,
    pub last_success: Option<Time>,
}

impl SourceError {
    pub fn of(id: &SourceId, health: Health) -> Self {
        Self {
            source: id.to_string(),
            message: health.last_error.unwrap_or_default(),
            last_success: health.last_success,
        }
    }
}

/// Something that could not be judged, so that silence does not pass for a clean bill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct NotChecked {
    pub what: String,
    pub count: usize,
    pub why: String,
}

impl NotChecked {
    pub fn new(what: &str, count: usize, why: &str) -> Self {
        Self { what: what.to_owned(), count, why: why.to_owned() }
    }

    /// One entry for each thing and reason, with the counts added up.
    pub fn sum(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by(|a, b| (&a.what, &a.why).cmp(&(&b.what, &b.why)));
        all.chunk_by(|a, b| (&a.what, &a.why) == (&b.what, &b.why))
            .map(|same| Self { count: same.iter().map(|one| one.count).sum(), ..same[0].clone() })
            .collect()
    }
}
