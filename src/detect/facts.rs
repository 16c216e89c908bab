use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::Foreseen;
use crate::history::StateHistory;
use crate::model::{Account, Change, Policy, Role, Scope, StateName, Time};

/// All that is known about one scope.
#[derive(Clone, Debug)]
pub struct Facts {
    pub scope: Scope,
    /// None while the scope has never been read.
    pub live: Option<Live>,
    /// Whether any cloud can be asked about this scope.
    pub has_reader: bool,
    pub states: Vec<StateHistory>,
    /// Oldest first.
    pub changes: Vec<Change>,
    /// Some state has never been read, so anything may be declared in it.
    pub blind: bool,
    pub role_names: Arc<HashMap<Role, String>>,
    /// What the states hold under the names of the principals that the policy lists as deleted.
    pub accounts: Vec<(StateName, Account)>,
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
