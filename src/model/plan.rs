//! What a plan would do to claims. This, and never the plan, is what `check --server` sends.

use serde::{Deserialize, Serialize};

use super::{Address, Claim, Code, NotChecked, Scope};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Its state has no resources yet, so it need not be watched already.
    pub from_nothing: bool,
    pub steps: Vec<Step>,
    /// The scopes that it creates.
    pub creates: Vec<Scope>,
    /// For each object that several instances of a module would hold, their addresses.
    pub shared: Vec<Vec<Address>>,
    pub code: Option<Code>,
    pub not_checked: Vec<NotChecked>,
}

/// What becomes of one resource that grants something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub address: Address,
    pub act: Act,
    pub before: Option<(Scope, Claim)>,
    /// None too where the plan does not know the grant yet.
    pub after: Option<(Scope, Claim)>,
    /// It is an owner, and may declare more than the plan knows.
    pub open_ended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Also a move or an import, which leave the cloud alone.
    Keep,
    Forget,
    Create,
    Update,
    Replace,
    /// With `create_before_destroy`.
    ReplaceCreatingFirst,
    /// A replacement only because the scope or the role is spelled another way.
    Respell,
    Destroy,
}

impl Step {
    pub fn destroys(&self) -> Option<&(Scope, Claim)> {
        self.before
            .as_ref()
            .filter(|_| matches!(self.act, Act::Destroy | Act::Replace | Act::ReplaceCreatingFirst | Act::Respell))
    }

    pub fn writes(&self) -> Option<&(Scope, Claim)> {
        self.after.as_ref().filter(|_| self.act != Act::Keep)
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.before.iter().chain(&self.after).map(|(scope, _)| scope)
    }
}
