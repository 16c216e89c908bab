//! What kind of holder a grant has, and whether the grant is anybody's to declare. Findings and searches both ask this.

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Duration;

use crate::model::{
    ActorType, AgentHome, Change, Cloud, Deleted, Grant, GrantTraits, Member, Names, Platform, Policy, Scope, Time,
};

const LONGEST_JUST_IN_TIME: Duration = Duration::from_hours(7 * 24);

/// Of one scope.
pub struct Holders<'a> {
    pub scope: &'a Scope,
    pub cloud: &'static dyn Cloud,
    pub names: &'a Names,
    /// As it was last read.
    pub policy: Option<&'a Policy>,
    /// What the cloud grants by itself to the identities of watched resources.
    pub of_resources: HashSet<Grant>,
    /// Of the documents that define roles, those that give as much as an owner has.
    admin_definitions: OnceLock<HashSet<Member>>,
}

impl<'a> Holders<'a> {
    pub fn new(scope: &'a Scope, cloud: &'static dyn Cloud, names: &'a Names, policy: Option<&'a Policy>) -> Self {
        Self { scope, cloud, names, policy, of_resources: HashSet::new(), admin_definitions: OnceLock::new() }
    }

    fn is_defined_as_admin(&self, grant: &Grant) -> bool {
        let admins = || {
            let documents = self.policy.iter().flat_map(|own| &own.grants).filter(|own| own.document().is_some());
            documents.filter(|own| self.cloud.traits(own).is_admin).map(|own| own.member.clone()).collect()
        };
        let definition = self.cloud.documents().definition_of(self.scope, &grant.role);
        definition.is_some_and(|member| self.admin_definitions.get_or_init(admins).contains(&member))
    }

    pub fn traits(&self, grant: &Grant) -> GrantTraits {
        // Whom a role of the cloud's own lets in is the cloud's own business too.
        let holder = grant.part_of().map_or(&grant.member, |document| &document.member);
        let (traits, platform) = (self.cloud.traits(grant), self.policy.and_then(|own| own.platform.get(holder)));
        let principal = self.names.principal(&grant.member, self.cloud);
        let is_deleted = principal.is_some_and(|own| own.is_deleted);
        GrantTraits {
            is_agent: (traits.is_agent && self.agent_home(&traits) != Some(AgentHome::Unwatched))
                || platform == Some(&Platform::Agent)
                || self.is_of_a_resource(grant),
            is_admin: traits.is_admin || self.is_defined_as_admin(grant),
            is_default: traits.is_default || platform == Some(&Platform::Provisioned),
            is_person: traits.is_person || principal.is_some_and(|own| own.name.member_type.as_deref() == Some("user")),
            deleted: traits
                .deleted
                .or_else(|| is_deleted.then(|| Deleted { member: grant.member.clone(), unique_id: None })),
            ..traits
        }
    }

    /// None unless it is, or may be, the agent of a project that is not watched.
    pub fn agent_home(&self, traits: &GrantTraits) -> Option<AgentHome> {
        self.names.other_agents.get(&(self.scope.clone(), traits.agent_home.clone()?)).copied()
    }

    fn is_of_a_resource(&self, grant: &Grant) -> bool {
        let who = self.names.member(&grant.member, self.cloud);
        let by_name = || Grant { member: Member::standing_in_for(who), ..grant.clone() };
        !self.of_resources.is_empty() && (self.of_resources.contains(grant) || self.of_resources.contains(&by_name()))
    }

    /// Anyone can copy the title of a just-in-time grant, so its length and its maker count too. If its `add` was not
    /// seen, it counts from `first_seen`.
    pub fn is_just_in_time(&self, grant: &Grant, add: Option<&Change>, first_seen: Time) -> bool {
        let Some(until) = self.cloud.traits(grant).temporary_until else {
            return self.policy.and_then(|policy| policy.records.get(grant)).is_some_and(|object| object.just_in_time);
        };
        let maker = add.and_then(|add| add.actor.as_ref());
        until <= add.map_or(first_seen, |add| add.at) + LONGEST_JUST_IN_TIME
            && maker.is_none_or(|actor| self.cloud.actor_type(actor) == ActorType::AccessManager)
    }

    /// The cloud's own agents, its defaults and just-in-time grants are nobody's to declare.
    pub fn is_left_out(&self, grant: &Grant, add: Option<&Change>, first_seen: Time) -> bool {
        let traits = self.traits(grant);
        traits.is_agent || traits.is_default || self.is_just_in_time(grant, add, first_seen)
    }
}
