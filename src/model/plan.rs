//! What a plan would do to claims. This, and never the plan, is what `check --server` sends.

use serde::{Deserialize, Serialize};

use super::{Address, Claim, Cloud, Code, Grant, Home, Member, NotChecked, Role, Scope, StateName, Writing, symbol};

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
    pub renewals: Vec<Renewal>,
    /// It leaves resources out, as with `-target`.
    pub is_partial: bool,
    /// The accounts in which its providers are seen to work.
    pub homes: Vec<Home>,
    /// The resources that it changes, and whose way of giving or taking access is not followed.
    pub unfollowed: Vec<Address>,
    /// The values of its grants that are marked sensitive. They are for the report, and are not sent.
    #[serde(skip)]
    pub sensitive: Vec<String>,
}

/// One of the plans that are checked together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatePlan {
    /// The watched state that it is for.
    pub state: StateName,
    pub plan: Plan,
}

impl StatePlan {
    /// A state that has more than one of these plans.
    pub fn repeated(plans: &[Self]) -> Option<&StateName> {
        let mut seen = std::collections::BTreeSet::new();
        plans.iter().map(|own| &own.state).find(|state| !seen.insert(*state))
    }
}

/// An object that the plan deletes and makes anew. Grants go with it, though their own resources do not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Renewal {
    pub address: Address,
    pub object: Renewed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Renewed {
    Scope(Scope),
    Principal(Member),
    /// A principal whose name is unique only within the one scope that holds its grants.
    Holder(Scope, Member),
    /// The same, and nothing is made in its place. Its own grants go as planned, and documents still name it.
    DeletedHolder(Scope, Member),
    /// A custom role that is deleted or disabled.
    Role(Role),
}

impl Renewal {
    pub fn drops(&self, cloud: &dyn Cloud, scope: &Scope, grant: &Grant) -> bool {
        match &self.object {
            Renewed::Scope(parent) => cloud.contains(parent, scope),
            Renewed::Principal(member) => *member == grant.member,
            Renewed::Holder(own, member) => own == scope && *member == grant.member,
            Renewed::DeletedHolder(..) => false,
            Renewed::Role(role) => *role == grant.role,
        }
    }
}

/// What becomes of one claim. A resource with several claims is several steps with one address.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub address: Address,
    pub act: Act,
    pub before: Option<(Scope, Claim)>,
    /// None too where the plan does not know the grant yet.
    pub after: Option<(Scope, Claim)>,
    /// It is an owner, and may declare more than the plan knows.
    pub open_ended: bool,
    /// The plan imports it, so its grants exist already.
    pub is_imported: bool,
    /// For `Act::Respell`, the arguments that force the replacement.
    pub respelled: Vec<String>,
    /// For a list that may only mirror the cloud: what the plan alone shows of it.
    pub writing: Writing,
    /// The configuration of its provider, unless that has several instances.
    pub configuration: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Also a move or an import, which leave the cloud alone.
    #[default]
    Keep,
    Forget,
    Create,
    Update,
    Replace,
    /// With `create_before_destroy`.
    ReplaceCreatingFirst,
    /// A replacement only because the scope, the role or the member is spelled another way.
    Respell,
    Destroy,
}

impl Plan {
    /// Leaves of each list's claims what its writing allows. `stored` is the state's source, which may be older.
    pub fn decide_lists(&mut self, stored: Option<&Code>) {
        self.steps.retain_mut(|step| {
            let Some(list) = step.list() else { return true };
            let shown_by =
                |code: Option<&Code>| code.map_or(Writing::Unknown, |code| code.writing(&step.address, list));
            let writing = match shown_by(stored) {
                // A plan does not show `ignore_changes`.
                Writing::Ignored if self.code.is_none() => Writing::Ignored,
                earlier => shown_by(self.code.as_ref()).or(step.writing).or(earlier),
            };
            for side in [&mut step.before, &mut step.after] {
                *side = side.take().and_then(|(scope, claim)| Some((scope, claim.given(writing)?)));
            }
            writing != Writing::LeftOut
        });
    }
}

impl Step {
    /// The argument, if this is about a list that may only mirror the cloud.
    pub fn list(&self) -> Option<&str> {
        self.after.as_ref().or(self.before.as_ref())?.1.list()
    }

    /// Whether a part of what it will grant is known only after the apply.
    pub fn is_unknown(&self) -> bool {
        let has_symbols = |(scope, claim): &(Scope, Claim)| {
            claim.declares.iter().any(Grant::has_symbols)
                || symbol::names_in(scope.as_str()).any(symbol::is_of_a_resource)
        };
        !matches!(self.act, Act::Destroy | Act::Forget)
            && (self.open_ended || self.after.as_ref().is_none_or(has_symbols))
    }

    pub fn destroys(&self) -> Option<&(Scope, Claim)> {
        self.before
            .as_ref()
            .filter(|_| matches!(self.act, Act::Destroy | Act::Replace | Act::ReplaceCreatingFirst | Act::Respell))
    }

    /// The grants that an update in place takes out of the resource's list, and with that out of the cloud.
    pub fn unlists<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Grant> {
        let sides =
            self.before.as_ref().zip(self.after.as_ref()).filter(|_| self.act == Act::Update && !self.open_ended);
        // An owner's update removes all that it does not list anyway.
        let sides = sides.filter(move |((old_scope, _), (_, new))| {
            old_scope == scope && new.territory.is_none() && new.mirror.is_none()
        });
        sides
            .into_iter()
            .flat_map(move |((_, old), (_, new))| old.declares.iter().filter(move |grant| !new.declares(grant)))
    }

    pub fn writes(&self) -> Option<&(Scope, Claim)> {
        self.after.as_ref().filter(|_| self.act != Act::Keep)
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.before.iter().chain(&self.after).map(|(scope, _)| scope)
    }
}
