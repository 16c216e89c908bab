//! What the rules are given.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::history::StateHistory;
use crate::model::{Account, Cause, Change, Clouds, Grant, Home, Names, Policy, Resource, Scope, StateName, Time};

/// All that is known about one scope.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub scope: Scope,
    pub clouds: Clouds,
    /// None while the scope has never been read.
    pub live: Option<Live>,
    /// Whether any cloud can be asked about this scope.
    pub has_reader: bool,
    pub states: Vec<StateHistory>,
    /// Oldest first.
    pub changes: Vec<Change>,
    /// Some state has never been read, so anything may be declared in it.
    pub blind: bool,
    pub names: Arc<Names>,
    /// What the states hold under the names of the principals that the policy lists as deleted.
    pub accounts: Vec<(StateName, Account)>,
    /// Where it has documents: the accounts that are no strangers.
    pub known_homes: Arc<BTreeSet<Home>>,
    /// When a plan is checked.
    pub foreseen: Vec<Foreseen>,
}

/// The last good read of a scope.
#[derive(Clone, Debug)]
pub struct Live {
    pub policy: Policy,
    pub baseline: Time,
    pub read_at: Time,
    /// False when a later read failed, or a state has changed since.
    pub current: bool,
    /// The cloud answered 404.
    pub gone: bool,
}

/// What only a plan shows about a grant.
#[derive(Clone, Debug)]
pub struct Foreseen {
    pub sign: Sign,
    pub grant: Grant,
    /// The resource that writes or destroys the grant.
    pub resource: Resource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    /// This resource's destroy can come after the create, and undo it.
    Race(Resource),
    /// It is replaced only because these arguments are spelled another way than the cloud answers.
    Respelled(Vec<String>),
    /// It is a scope or a principal that is made anew, and nothing in the plan grants this again.
    Dropped(Cause),
    /// The cloud will refuse to make the assignment a second time.
    Exists,
    /// Its destroy revokes the grant. That alone is no finding.
    Destroyed,
    /// The same, for an update that takes the grant out of its list.
    Unlisted,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub window: Duration,
    pub min_cycles: usize,
    pub resolve_after: Duration,
    pub confirm_after: Duration,
}

impl Settings {
    /// How far back a change can still matter to a rule.
    pub fn horizon(&self) -> Duration {
        self.window.max(self.resolve_after)
    }
}
