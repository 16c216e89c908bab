//! What a Terraform resource says about grants.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Address, Behaviour, Condition, Grant, Home, Member, Mirror, OnDestroy, Role, Site, Territory, Time, Unapplied,
};

text_type! {
    /// The name under which the config watches a state.
    StateName
}

impl StateName {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Resource {
    pub state: StateName,
    pub address: Address,
}

impl Resource {
    pub fn rename_state(&mut self, old: &StateName, new: &StateName) {
        if self.state == *old {
            self.state = new.clone();
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (state {})", self.address, self.state)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimKind {
    /// It owns a whole scope.
    Policy,
    /// It owns one role.
    Binding,
    /// It owns one principal's roles of one class.
    Exclusive,
    /// It owns the one document of a role and a member.
    Document,
    /// It declares grants, and owns nothing.
    #[default]
    Member,
    /// It exists to take one grant away.
    Remove,
}

impl ClaimKind {
    /// Lowest for the kind that leads: it names a fight's cause, and a fix keeps it as the one owner.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Policy => 0,
            Self::Binding => 1,
            Self::Exclusive => 2,
            Self::Document => 3,
            Self::Member => 4,
            Self::Remove => 5,
        }
    }

    /// Whether a resource of this kind leaves alone all that others declare under other names.
    pub fn is_single(self) -> bool {
        matches!(self, Self::Member | Self::Document)
    }
}

/// What one resource instance says about the grants of one scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub address: Address,
    #[serde(default)]
    pub kind: ClaimKind,
    /// Sorted, without repeats.
    #[serde(with = "super::policy::compact_grants")]
    pub declares: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub territory: Option<Territory>,
    /// Where each of its writes removes grants that it cannot declare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also_owns: Option<Box<Territory>>,
    /// What the cloud grants by itself to the identity of this resource.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Grant>,
    /// An old object that only waits to be destroyed. It explains a grant, and insists on nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deposed: bool,
    /// What it lists may be only a copy of the cloud, as when its source ignores changes to its members.
    #[serde(skip)]
    pub lenient: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Box<Assignment>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Box<Spelling>>,
    /// Only where it is not the usual one of its kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusual_behaviour: Option<Box<Behaviour>>,
    /// Roles in its territory that it lists by name alone. It leaves them with whatever document they have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spares: Vec<Role>,
    /// In place of `declares` and `territory`, for a list that is not known to be in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<Box<Mirror>>,
    /// For a scope whose name does not tell in which account to read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<Home>,
    /// The same for its region.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Box<str>>,
    /// Nothing told its account, so it was taken to be that of flapwatch's own credentials.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_home_assumed: bool,
    /// Its resource makes the scope's object and says nothing of its grants. That is still a reason to watch the scope.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_holds: bool,
    /// Where its code and its state differ. Then `declares` has what the code wants of what the state has ever had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unapplied: Option<Box<Unapplied>>,
}

/// For a grant that is an object of its own in the cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Assignment {
    /// None in a plan that creates it, and where the cloud chooses the name and does not tell.
    pub name: Option<String>,
    pub role_name: Option<String>,
    /// A digest of it. Editing it replaces the assignment, and changes no grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// For one that holds only for a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<Time>,
}

/// How an owner is written, so that a fix can write its members the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spelling {
    /// The arguments that name its scope.
    pub target: BTreeMap<String, String>,
    /// Unless it is the default one.
    pub provider: Option<String>,
}

impl Claim {
    pub fn new(address: Address, kind: ClaimKind, mut declares: Vec<Grant>, territory: Option<Territory>) -> Self {
        declares.sort();
        declares.dedup();
        Self { address, kind, declares, territory, ..Self::default() }
    }

    pub fn holding(address: Address, Site { home, region }: Site) -> Self {
        Self {
            only_holds: true,
            home,
            region: region.map(Into::into),
            ..Self::new(address, ClaimKind::Member, Vec::new(), None)
        }
    }

    /// For a list that is not known in full: one grant that stands for the rest of it.
    pub fn add_stand_in(&mut self, symbol: &str) {
        let (role, member) = (Role::new(symbol), Member::from_canonical(symbol));
        self.declares.push(match self.territory.clone() {
            None | Some(Territory::Scope) => Grant { role, condition: None, member },
            Some(Territory::Role(role, condition)) => Grant { role, condition, member },
            Some(Territory::Holder(member)) => Grant { role, condition: None, member },
            Some(Territory::Principal(member, class)) => {
                Grant { role: Role::new(&format!("{class}:{symbol}")), condition: None, member }
            }
            Some(Territory::Member(role, member)) => {
                Grant { role, condition: Some(Condition::document(symbol.into()).into()), member }
            }
        });
        self.declares.sort();
    }

    pub fn behaviour(&self) -> &Behaviour {
        self.unusual_behaviour.as_deref().unwrap_or_else(|| Behaviour::usual_for(self.kind))
    }

    pub fn assignment_name(&self) -> Option<&str> {
        self.assignment.as_ref()?.name.as_deref()
    }

    pub fn role_name(&self) -> Option<&str> {
        self.assignment.as_ref()?.role_name.as_deref()
    }

    pub fn declares(&self, grant: &Grant) -> bool {
        match &self.declares[..] {
            // Most claims have one, and to order two grants costs more than to tell them apart.
            [only] => only == grant,
            all => all.binary_search(grant).is_ok(),
        }
    }

    pub fn holds_at(&self, time: Time) -> bool {
        self.assignment.as_ref().is_none_or(|own| own.starts <= Some(time) && own.ends.is_none_or(|end| time < end))
    }

    /// It only explains grants, which is no reason to watch its scope.
    pub fn is_passive(&self) -> bool {
        !self.agents.is_empty() || self.mirror.is_some() || self.is_awaited()
    }

    pub fn territories(&self) -> impl Iterator<Item = &Territory> {
        self.territory.iter().flat_map(|own| [Some(own), self.also_owns.as_deref()]).flatten()
    }

    pub fn covers(&self, grant: &Grant) -> bool {
        !self.is_awaited() && self.would_cover(grant)
    }

    /// Once it is applied.
    pub fn would_cover(&self, grant: &Grant) -> bool {
        self.territories().any(|territory| territory.covers(grant))
            && !self.spares.contains(&grant.role)
            && !self.behaviour().leaves.iter().any(|start| grant.member.as_str().starts_with(start))
    }

    /// Whether it has a document, and `ignore_changes` keeps every apply from writing that again.
    pub fn ignores_its_document(&self) -> bool {
        self.kind == ClaimKind::Document && self.lenient && self.territory.is_none()
    }

    pub fn with_behaviour(self, behaviour: Behaviour) -> Self {
        Self { unusual_behaviour: Some(Box::new(behaviour)), ..self }
    }

    pub fn removes(&self, grant: &Grant) -> bool {
        self.covers(grant) && !self.declares(grant) && !self.awaits(grant)
    }

    /// Whether destroying it revokes the grant.
    pub fn takes_with_it(&self, grant: &Grant) -> bool {
        match self.behaviour().on_destroy {
            OnDestroy::EmptiesTerritory => self.declares(grant) || self.covers(grant),
            OnDestroy::RevokesDeclared => self.declares(grant),
            OnDestroy::Nothing => false,
        }
    }

    /// Those of the grants that destroying it revokes. Only an owner has to go through them all.
    pub fn takes_from(&self, grants: &std::collections::BTreeSet<Grant>) -> Vec<Grant> {
        let near = if self.territory.is_some() { Vec::from_iter(grants) } else { Vec::from_iter(&self.declares) };
        near.into_iter().filter(|grant| grants.contains(grant) && self.takes_with_it(grant)).cloned().collect()
    }

    /// An empty binding or a `member_remove`: taking grants away is its purpose.
    pub fn exists_to_remove(&self) -> bool {
        self.territory.is_some()
            && self.declares.is_empty()
            && self.spares.is_empty()
            && self.behaviour().leaves.is_empty()
    }
}
