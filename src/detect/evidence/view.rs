//! A scope's facts, indexed by grant, and the questions that several rules ask.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::holders::Holders;
use crate::detect::{Facts, Live, Settings};
use crate::history::StateHistory;
use crate::model::{
    Action, Actor, Change, Claim, ClaimKind, Cloud, Grant, GrantObject, GrantTraits, Member, MemberName, Occasion,
    Resource, Role, StateName, Territory, Time, Trail,
};

/// A claim, with the state that makes it.
#[derive(Clone, Copy)]
pub struct Claimant<'a> {
    pub state: &'a StateHistory,
    pub claim: &'a Claim,
}

impl Claimant<'_> {
    pub fn resource(&self) -> Resource {
        Resource { state: self.state.name.clone(), address: self.claim.address.clone() }
    }
}

pub struct View<'a> {
    pub facts: &'a Facts,
    pub cloud: &'static dyn Cloud,
    pub settings: Settings,
    pub now: Time,
    pub declarers: BTreeMap<&'a Grant, Vec<Claimant<'a>>>,
    pub owners: BTreeMap<&'a Territory, Vec<Claimant<'a>>>,
    /// The same two for what the code has, and no apply has made yet. That is no drift, and takes part only in conflicts.
    pub awaiting: BTreeMap<&'a Grant, Vec<Claimant<'a>>>,
    pub awaited_owners: BTreeMap<&'a Territory, Vec<Claimant<'a>>>,
    pub changes: BTreeMap<&'a Grant, Vec<&'a Change>>,
    /// Something explains these, and insists on nothing: an object that waits to be destroyed, an assignment outside of
    /// its time, an ignored list, or code that waits for its apply.
    explained: HashSet<&'a Grant>,
    pub holders: Holders<'a>,
    /// The states that have had an owner here at some time. Many have only members.
    pub owning_states: Vec<&'a StateHistory>,
    /// The roles that an owner lists by name alone.
    spared: HashSet<(&'a Role, &'a Member)>,
    /// Lists of which nothing tells whether they are written, by what they would own.
    pub undecided: HashMap<&'a Territory, Vec<Claimant<'a>>>,
    /// The documents that each role and member has, live or declared.
    pub(super) documents: HashMap<(Role, Member), BTreeSet<&'a Grant>>,
    /// The one that each has in code that waits for its apply.
    awaited_documents: HashMap<(Role, Member), &'a Grant>,
    /// The changes of all its versions, oldest first.
    pub(super) document_changes: HashMap<(Role, Member), Vec<&'a Change>>,
    /// Each grant that turned into a deleted principal's, with the bounds of that change.
    pub(super) tombstoned: HashSet<(Grant, (Time, Time))>,
    states: HashMap<&'a StateName, &'a StateHistory>,
    are_all_states_readable: bool,
}

impl<'a> View<'a> {
    pub fn new(facts: &'a Facts, settings: Settings, now: Time) -> Self {
        let has_had_an_owner = |state: &&StateHistory| {
            state.editions.iter().flat_map(|edition| &edition.claims).any(|claim| claim.territory.is_some())
        };
        let mut view = Self {
            facts,
            cloud: facts.clouds.of(&facts.scope),
            settings,
            now,
            declarers: BTreeMap::new(),
            owners: BTreeMap::new(),
            awaiting: BTreeMap::new(),
            awaited_owners: BTreeMap::new(),
            changes: BTreeMap::new(),
            explained: HashSet::new(),
            holders: Holders::new(
                &facts.scope,
                facts.clouds.of(&facts.scope),
                &facts.names,
                facts.live.as_ref().filter(|live| !live.gone).map(|live| &live.policy),
            ),
            owning_states: facts.states.iter().filter(has_had_an_owner).collect(),
            spared: HashSet::new(),
            undecided: HashMap::new(),
            documents: HashMap::new(),
            awaited_documents: HashMap::new(),
            document_changes: HashMap::new(),
            tombstoned: HashSet::new(),
            states: facts.states.iter().map(|state| (&state.name, state)).collect(),
            are_all_states_readable: !facts.states.iter().any(|state| state.failing && !state.claims().is_empty()),
        };
        facts.changes.iter().for_each(|change| view.changes.entry(&change.grant).or_default().push(change));
        for state in &facts.states {
            state.claims().iter().for_each(|claim| view.add(Claimant { state, claim }));
        }
        for grant in view.live_grants().chain(view.declarers.keys().copied()).filter(|grant| grant.document().is_some())
        {
            view.documents.entry((grant.role.clone(), grant.member.clone())).or_default().insert(grant);
        }
        for change in &facts.changes {
            if let Some((role, member)) = change.grant.slot() {
                view.document_changes.entry((role.clone(), member.clone())).or_default().push(change);
            } else if let Some(former) = view.before_deletion(&change.grant).filter(|_| change.action == Action::Added)
            {
                view.tombstoned.insert((former, change.bounds()));
            }
        }
        view
    }

    fn add(&mut self, claimant: Claimant<'a>) {
        let claim = claimant.claim;
        self.holders.of_resources.extend(claim.agents.iter().cloned());
        if claim.deposed || !claim.holds_at(self.now) {
            return self.explained.extend(&claim.declares);
        }
        self.explained.extend(claim.leaving().iter().chain(claim.awaited()));
        for grant in claim.awaited() {
            self.awaiting.entry(grant).or_default().push(claimant);
            self.awaited_documents
                .extend(grant.document().map(|_| ((grant.role.clone(), grant.member.clone()), grant)));
        }
        if claim.is_awaited() {
            return claim
                .territories()
                .for_each(|territory| self.awaited_owners.entry(territory).or_default().push(claimant));
        }
        match (claim.undecided_territory(), &claim.mirror) {
            (Some(territory), _) => self.undecided.entry(territory).or_default().push(claimant),
            (None, mirror) => self.explained.extend(mirror.iter().flat_map(|mirror| &mirror.grants)),
        }
        for grant in &claim.declares {
            if !self.is_only_a_boundary(claimant, grant) {
                self.declarers.entry(grant).or_default().push(claimant);
            }
        }
        for territory in claim.territories() {
            self.owners.entry(territory).or_default().push(claimant);
        }
        if let Some(Territory::Principal(member, _)) = &claim.territory {
            self.spared.extend(claim.spares.iter().map(|role| (role, member)));
        }
    }

    /// An owner of a policy lists in its state those who have it as their boundary too, though nothing attached it to them.
    pub(super) fn is_only_a_boundary(&self, Claimant { state, claim }: Claimant, grant: &Grant) -> bool {
        let profile = self.live().and_then(|live| live.policy.profiles.get(&grant.member));
        profile.is_some_and(|profile| profile.boundary.as_ref() == Some(&grant.role))
            && claim.kind == ClaimKind::Binding
            && self.present(grant) == Some(false)
            && !state.is_told(&claim.address, grant)
            && self.changes(grant).is_empty()
    }

    /// The document that a role and a member have now.
    pub fn live_version(&self, role: &Role, member: &Member) -> Option<&'a Grant> {
        let versions = self.documents.get(&(role.clone(), member.clone()))?;
        versions.iter().copied().find(|version| self.present(version) == Some(true))
    }

    pub fn awaited_version(&self, grant: &Grant) -> Option<&'a Grant> {
        self.awaited_documents.get(&(grant.role.clone(), grant.member.clone())).copied()
    }

    pub fn state(&self, name: &StateName) -> Option<&'a StateHistory> {
        self.states.get(name).copied()
    }

    pub fn traits(&self, grant: &Grant) -> GrantTraits {
        self.holders.traits(grant)
    }

    /// By its name, if it is an id that has one.
    pub fn actor_name(&self, actor: &Actor) -> String {
        let named = self.facts.names.named_actor(actor, self.cloud);
        named.name.unwrap_or(named.principal)
    }

    pub fn who(&self, grant: &Grant) -> &'a MemberName {
        self.facts.names.member(&grant.member, self.cloud)
    }

    /// For a grant to a deleted principal, the grant that it was.
    pub fn before_deletion(&self, grant: &Grant) -> Option<Grant> {
        Some(Grant { member: self.traits(grant).deleted?.member, ..grant.clone() })
    }

    /// The scope's name in a sentence.
    pub fn short_scope(&self) -> String {
        let scope = &self.facts.scope;
        let name = self.cloud.principal_that_is(scope).map(|own| self.facts.names.member(&own, self.cloud));
        name.filter(|name| name.member_name.is_some()).map_or_else(|| self.cloud.describe(scope), |name| name.label(""))
    }

    /// The claims of one of a finding's resources. Some resources have several.
    pub fn claims_of(&self, resource: &Resource) -> impl Iterator<Item = &'a Claim> + use<'a> {
        self.state(&resource.state).map(|state| state.claims_of(&resource.address)).into_iter().flatten()
    }

    /// The way from a resource in a module back to the user's own call.
    pub fn trail(&self, resource: &Resource) -> Option<Trail<'a>> {
        self.state(&resource.state)?.code.as_deref()?.trail(&resource.address)
    }

    pub fn declarers(&self, grant: &Grant) -> &[Claimant<'a>] {
        self.declarers.get(grant).map_or(&[], Vec::as_slice)
    }

    /// Where a role is an id, what people call it.
    pub fn role_name<'g>(&'g self, grant: &'g Grant) -> Option<&'g str> {
        let known = self.facts.names.role(grant, self.cloud);
        known.or_else(|| self.declarers(grant).iter().find_map(|declarer| declarer.claim.role_name()))
    }

    pub fn object(&self, grant: &Grant) -> Option<&'a GrantObject> {
        self.live()?.policy.records.get(grant)
    }

    /// For a declared grant that is not live: the live one that its own object has been edited into.
    pub fn edited_into(&self, declared: &Grant) -> Option<&'a Grant> {
        let policy = &self.live().filter(|live| !live.policy.grants.contains(declared))?.policy;
        let mut alike =
            policy.records.iter().filter(|(live, _)| (&live.role, &live.member) == (&declared.role, &declared.member));
        let is_its_own = |object: &GrantObject| {
            let mut names = self.declarers(declared).iter().filter_map(|declarer| declarer.claim.assignment_name());
            names.any(|name| object.is_named(name))
        };
        alike.find(|(_, object)| is_its_own(object)).map(|(live, _)| live)
    }

    /// For a grant that may yet turn out to be just-in-time: when that will be known.
    pub fn undecided_until(&self, grant: &Grant) -> Option<Time> {
        self.object(grant)?.undecided_until
    }

    pub fn is_declared(&self, grant: &Grant) -> bool {
        self.declarers.contains_key(grant)
            || self.explained.contains(grant)
            || self.spared.contains(&(&grant.role, &grant.member))
    }

    /// The undecided lists that would own the grant.
    pub fn undecided_over(&self, grant: &Grant) -> Vec<Claimant<'a>> {
        if self.undecided.is_empty() {
            return Vec::new();
        }
        Territory::over(grant).iter().filter_map(|territory| self.undecided.get(territory)).flatten().copied().collect()
    }

    /// The claims whose territory covers the grant.
    pub fn owners(&self, grant: &Grant) -> Vec<Claimant<'a>> {
        if self.owners.is_empty() {
            return Vec::new();
        }
        let owners = Territory::over(grant).into_iter().filter_map(|territory| self.owners.get(&territory)).flatten();
        owners.filter(|owner| owner.claim.covers(grant)).copied().collect()
    }

    pub fn removers(&self, grant: &Grant) -> Vec<Claimant<'a>> {
        let mut owners = self.owners(grant);
        owners.retain(|owner| owner.claim.removes(grant));
        owners
    }

    pub fn changes(&self, grant: &Grant) -> &[&'a Change] {
        self.changes.get(grant).map_or(&[], Vec::as_slice)
    }

    pub fn in_window(&self, grant: &Grant) -> impl Iterator<Item = &'a Change> {
        let start = self.now - self.settings.window;
        self.changes(grant).iter().copied().filter(move |change| change.at > start)
    }

    pub fn count(&self, grant: &Grant, action: Action) -> usize {
        self.in_window(grant).filter(|change| change.action == action).count()
    }

    pub fn last_add(&self, grant: &Grant) -> Option<&'a Change> {
        self.changes(grant).iter().copied().rfind(|change| change.action == Action::Added)
    }

    /// Whether any state declared the grant when the change came, or was written with it.
    pub fn was_declared_around(&self, change: &Change) -> bool {
        self.facts.states.iter().any(|state| state.around(change).any(|claim| claim.declares(&change.grant)))
    }

    /// The newest such change. A removal that still stands comes before any other. A plan's changes have no occasion.
    pub fn last_occasion(&self, grants: &BTreeSet<&Grant>, action: Action) -> Option<Occasion> {
        let lasts =
            grants.iter().filter_map(|grant| self.changes(grant).iter().rfind(|change| change.action == action));
        let stands = |change: &Change| action == Action::Removed && self.present(&change.grant) == Some(false);
        let last = lasts.max_by_key(|change| (stands(change), change.at)).filter(|_| !self.is_plan())?;
        Some(last.occasion(&self.facts.names, self.cloud))
    }

    /// The last good read, unless the scope has gone since.
    pub fn live(&self) -> Option<&'a Live> {
        self.facts.live.as_ref().filter(|live| !live.gone)
    }

    pub fn live_grants(&self) -> impl Iterator<Item = &'a Grant> + use<'a> {
        self.live().into_iter().flat_map(|live| &live.policy.grants)
    }

    /// None for a scope never read.
    pub fn present(&self, grant: &Grant) -> Option<bool> {
        self.facts.live.as_ref().map(|live| !live.gone && live.policy.grants.contains(grant))
    }

    /// Whether these facts are what a plan would leave.
    pub fn is_plan(&self) -> bool {
        self.facts.states.iter().any(|state| state.is_planned)
    }

    pub fn is_current(&self) -> bool {
        self.facts.live.as_ref().is_some_and(|live| live.current)
    }

    /// Whether "no claim declares it" can be trusted.
    pub fn all_states_readable(&self) -> bool {
        self.are_all_states_readable
    }

    /// Up to when "nothing changed" is known. Time spent blind ends no finding.
    pub fn known_until(&self) -> Time {
        self.facts.live.as_ref().map_or(self.now, |live| live.read_at)
    }

    pub fn is_just_in_time(&self, grant: &Grant) -> bool {
        self.holders.is_just_in_time(grant, self.last_add(grant), self.baseline())
    }

    /// Whether the grant is nobody's to declare.
    pub fn is_left_out(&self, grant: &Grant) -> bool {
        self.holders.is_left_out(grant, self.last_add(grant), self.baseline())
    }

    fn baseline(&self) -> Time {
        self.facts.live.as_ref().map_or(self.now, |live| live.baseline)
    }
}
