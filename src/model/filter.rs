//! The one filter behind ignores, routes, searches and the API. It takes every name that flapwatch prints.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Deserializer, Serialize};
use strum::VariantNames;

use super::{
    Actor, Cause, Clouds, Finding, FindingGrant, FindingId, Glob, Grant, Home, Kind, Member, MemberName, Preset,
    Profile, Resource, Scope, Severity, SourceId, SourceType, StateName, last_part,
};

/// Matches when every key that is set does. The keys that are no flags are only about findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// A project's id or number, a subscription's id, or an account's
    #[arg(long)]
    pub project: Option<Glob>,
    /// One scope, by its full or its short name
    #[arg(long)]
    pub scope: Option<Glob>,
    /// A scope or a project by any of its names, with all that lies below it
    #[arg(long, value_name = "SCOPE")]
    pub under: Option<Glob>,
    /// Such as roles/owner, or just owner
    #[arg(long)]
    pub role: Option<Glob>,
    /// With or without its type, or by its name
    #[arg(long)]
    pub member: Option<Glob>,
    /// A condition's title or expression; the empty text stands for none
    #[arg(long)]
    pub condition: Option<Glob>,
    /// The path of a member that is a role, a user or a group, such as /service-role/
    #[arg(long)]
    pub path: Option<Glob>,
    /// One of such a member's tags, as KEY=VALUE or just KEY
    #[arg(long)]
    pub tag: Option<Glob>,
    /// The name of a state that declares the grant, or whose apply changed it
    #[arg(long = "in-state", id = "in_state", value_name = "NAME")]
    pub state: Option<Glob>,
    /// Who added or removed the grant, as the audit log tells
    #[arg(long)]
    pub actor: Option<Glob>,
    #[arg(skip)]
    id: Option<Glob>,
    #[arg(skip)]
    #[serde(deserialize_with = "one_of::<Kind, _>")]
    kind: Option<Glob>,
    #[arg(skip)]
    #[serde(deserialize_with = "one_of::<Cause, _>")]
    cause: Option<Glob>,
    #[arg(skip)]
    address: Option<Glob>,
    #[arg(skip)]
    severity: Option<Severity>,
    #[arg(skip)]
    min_severity: Option<Severity>,
    #[arg(skip)]
    fight: Option<bool>,
    #[arg(skip)]
    #[serde(skip)]
    place: Place,
    /// The account of a `member` that was given with one. A role of another account may have the same name.
    #[arg(skip)]
    #[serde(skip)]
    member_home: Option<Home>,
}

/// What `scope` and `under` stand for. It is worked out once, as a search compares them with every scope.
#[derive(Clone, Debug, Default, PartialEq)]
struct Place {
    scope: Option<Scope>,
    outer: Option<Scope>,
    around: Vec<Glob>,
    /// The scopes that lie in `project`, and those that lie below `under`, though their names do not show it.
    in_project: BTreeSet<Scope>,
    below: BTreeSet<Scope>,
}

/// A misspelled kind would match nothing, and look like good news.
fn one_of<'de, T: VariantNames, D: Deserializer<'de>>(from: D) -> Result<Option<Glob>, D::Error> {
    let pattern = String::deserialize(from)?;
    let glob = Glob::from(&pattern);
    if T::VARIANTS.iter().any(|word| glob.matches(word)) {
        Ok(Some(glob))
    } else {
        Err(serde::de::Error::unknown_variant(&pattern, T::VARIANTS))
    }
}

/// A finding, or one grant of it, as a filter sees it.
pub struct Candidate<'a> {
    pub clouds: Clouds,
    pub id: &'a FindingId,
    pub kind: Kind,
    pub cause: Option<Cause>,
    pub severity: Severity,
    pub scope: &'a Scope,
    pub grants: Vec<NamedGrant<'a>>,
    pub resources: Vec<&'a Resource>,
    pub actors: &'a [Actor],
    pub preset: Option<&'a Preset>,
}

/// A grant, with the names of its role and its member where those are ids.
pub struct NamedGrant<'a> {
    pub scope: &'a Scope,
    pub grant: &'a Grant,
    pub role_name: Option<&'a str>,
    pub who: &'a MemberName,
    /// For a document: the members that it counts for too.
    pub lets_in: &'a [Member],
    pub profile: Option<&'a Profile>,
}

impl<'a> Candidate<'a> {
    pub fn of(finding: &'a Finding, clouds: Clouds) -> Self {
        Self {
            clouds,
            id: &finding.id,
            kind: finding.kind,
            cause: finding.cause,
            severity: finding.severity,
            scope: &finding.scope,
            grants: finding.named_grants(),
            resources: finding.resources.iter().map(|r| &r.resource).collect(),
            actors: &finding.actors,
            preset: None,
        }
    }
}

fn any<T: AsRef<str>>(glob: &Option<Glob>, texts: impl IntoIterator<Item = T>) -> bool {
    glob.as_ref().is_none_or(|glob| texts.into_iter().any(|text| glob.matches(text.as_ref())))
}

impl Finding {
    /// In the order of its grants.
    pub fn named_grants(&self) -> Vec<NamedGrant<'_>> {
        let profiles: HashMap<_, _> = self.holders.iter().map(|holder| (&holder.member, &holder.profile)).collect();
        let named = self.grants.iter().map(|FindingGrant { scope, grant, role_name, who, lets_in, .. }| {
            let profile = profiles.get(&grant.member).copied();
            NamedGrant { scope, grant, role_name: role_name.as_deref(), who, lets_in, profile }
        });
        named.collect()
    }
}

impl NamedGrant<'_> {
    fn members(&self) -> impl Iterator<Item = &Member> {
        [&self.grant.member].into_iter().chain(self.lets_in)
    }

    pub fn member_names(&self, clouds: Clouds) -> Vec<String> {
        self.members().flat_map(|member| self.names_of(member, clouds)).collect()
    }

    /// With and without its type, by its name, and by the address that it had before it was deleted.
    fn names_of(&self, member: &Member, clouds: Clouds) -> Vec<String> {
        let cloud = clouds.of(self.scope);
        let former = self.grant.document().is_none().then(|| cloud.traits(self.grant).deleted).flatten();
        let spelled = [member].into_iter().chain(former.iter().map(|own| &own.member)).flat_map(Member::as_searched);
        let label = self.who.member_type.is_some().then(|| self.who.label(cloud.short_member(member)));
        let names = spelled.chain(self.who.member_name.as_deref()).map(str::to_owned);
        names.chain(label).chain(cloud.other_names(member)).collect()
    }

    /// Each whole, and its key alone.
    fn tags(&self) -> impl Iterator<Item = &str> {
        let tags = self.profile.into_iter().flat_map(|profile| &profile.tags);
        tags.flat_map(|tag| [tag.as_str(), tag.split('=').next().unwrap_or_default()])
    }
}

impl Filter {
    pub const OF_GRANTS: [&str; 10] =
        ["project", "scope", "under", "role", "member", "condition", "path", "tag", "state", "actor"];
    const OF_FINDINGS: [&str; 7] = ["id", "kind", "cause", "address", "severity", "min_severity", "fight"];

    pub fn keys() -> Vec<&'static str> {
        [&Self::OF_GRANTS[..], &Self::OF_FINDINGS].concat()
    }

    pub fn refuse_other_keys(pairs: &[(String, String)], keys: &[&str]) -> Result<(), String> {
        let other = pairs.iter().find(|(key, _)| !keys.contains(&key.as_str()));
        other.map_or(Ok(()), |(key, _)| Err(format!("`{key}`: no such filter; there are {}", keys.join(", "))))
    }

    /// From a query string. The error names the key at fault.
    pub fn parse(pairs: &[(String, String)], clouds: Clouds) -> Result<Self, String> {
        let parse = |pairs: &[(String, String)]| {
            let trimmed = Vec::from_iter(pairs.iter().map(|(key, value)| (key, value.trim())));
            let query = serde_urlencoded::to_string(trimmed).map_err(|why| why.to_string())?;
            serde_urlencoded::from_str::<Self>(&query).map_err(|why| why.to_string())
        };
        Self::refuse_other_keys(pairs, &Self::keys())?;
        for pair @ (key, value) in pairs {
            let is_empty = value.trim().is_empty() && key != "condition";
            let parsed = if is_empty { Err("it is empty".to_owned()) } else { parse(std::slice::from_ref(pair)) };
            parsed.map_err(|fault| format!("`{key}`: {fault}"))?;
        }
        Ok(parse(pairs)?.understood(clouds))
    }

    /// With the names that only a cloud understands taken apart. Every filter passes this before it is used.
    pub fn understood(mut self, clouds: Clouds) -> Self {
        for cloud in clouds.0 {
            let Some(text) = self.member.as_ref().map(Glob::pattern) else { break };
            if let Some(member) = cloud.parse_member(&text) {
                self.member_home = cloud.home_of(None, &Member::from_canonical(&text)).or(self.member_home);
                self.member = Some(member.as_str().into());
            }
        }
        let parsed = |glob: &Option<Glob>| clouds.parse_scope(&glob.as_ref()?.pattern());
        // Findings print a project as `projects/shop`.
        let project = parsed(&self.project).filter(|scope| clouds.of(scope).is_project(scope));
        self.project =
            project.and_then(|scope| clouds.of(&scope).label(&scope).project).map(Glob::from).or(self.project);
        let around = self.under.iter().map(Glob::pattern).flat_map(|text| {
            let name = text.trim_matches('/');
            [name.to_owned(), format!("*/{name}"), format!("{name}/*"), format!("*/{name}/*")].map(Glob::from)
        });
        Self {
            place: Place {
                scope: parsed(&self.scope),
                outer: parsed(&self.under),
                around: around.collect(),
                ..self.place
            },
            ..self
        }
    }

    /// The one scope that can match, if it is known by that name.
    pub fn only_scope(&self) -> Option<&Scope> {
        self.place.scope.as_ref()
    }

    /// As it was written. None if it is about everywhere.
    pub fn place(&self) -> Option<String> {
        self.scope.as_ref().or(self.under.as_ref()).or(self.project.as_ref()).map(Glob::pattern)
    }

    /// Adds what only stored history tells. Of the `parents`, `inside` is given those that are in the place by their
    /// names, and answers with all that lies in them.
    pub fn with_inner_scopes(
        mut self,
        parents: &[&Scope],
        inside: impl Fn(Vec<&Scope>) -> BTreeSet<Scope>,
        clouds: Clouds,
    ) -> Self {
        let named = |is_it: &dyn Fn(&Scope) -> bool| inside(parents.iter().copied().filter(|own| is_it(own)).collect());
        self.place.in_project = named(&|scope| self.project.is_some() && Self::is_in(&self.project, scope, clouds));
        self.place.below = named(&|scope| self.under.is_some() && self.is_under(scope, clouds));
        self
    }

    fn is_in(project: &Option<Glob>, scope: &Scope, clouds: Clouds) -> bool {
        project.is_none() || any(project, clouds.of(scope).label(scope).project)
    }

    fn is_under(&self, scope: &Scope, clouds: Clouds) -> bool {
        let Place { outer, around, .. } = &self.place;
        outer.as_ref().is_some_and(|outer| outer == scope || clouds.of(scope).contains(outer, scope))
            || clouds.names_of(scope).iter().any(|name| around.iter().any(|glob| glob.matches(name)))
            || Self::is_in(&self.under, scope, clouds)
    }

    pub fn takes_scope(&self, scope: &Scope, clouds: Clouds) -> bool {
        let is_among = |inner: &BTreeSet<Scope>| {
            inner.contains(scope)
                || (!inner.is_empty() && clouds.of(scope).outer_scopes(scope).iter().any(|own| inner.contains(own)))
        };
        (Self::is_in(&self.project, scope, clouds) || is_among(&self.place.in_project))
            && (self.scope.is_none() || self.only_scope() == Some(scope) || any(&self.scope, clouds.names_of(scope)))
            && (self.under.is_none() || self.is_under(scope, clouds) || is_among(&self.place.below))
    }

    pub fn takes_grant(&self, named: &NamedGrant, clouds: Clouds) -> bool {
        self.takes_role(named) && self.takes_holder(named, clouds)
    }

    /// With its condition.
    pub fn takes_role(&self, named: &NamedGrant) -> bool {
        let NamedGrant { grant, role_name, .. } = named;
        any(&self.condition, grant.condition.as_ref().map_or(["", ""], |own| [own.name(), &own.expression]))
            && any(&self.role, [grant.role.as_str(), last_part(grant.role.as_str())].into_iter().chain(*role_name))
    }

    pub fn takes_holder(&self, named: &NamedGrant, clouds: Clouds) -> bool {
        (self.path.is_none() || any(&self.path, named.profile.map(|own| &own.path)))
            && (self.tag.is_none() || any(&self.tag, named.tags()))
            && (self.member.is_none() || self.takes_a_member(named, clouds))
    }

    fn takes_a_member(&self, named: &NamedGrant, clouds: Clouds) -> bool {
        let cloud = clouds.of(named.scope);
        let is_at_home =
            |member| self.member_home.is_none() || cloud.home_of(Some(named.scope), member) == self.member_home;
        named.members().any(|member| is_at_home(member) && any(&self.member, named.names_of(member, clouds)))
    }

    pub fn needs_profiles(&self) -> bool {
        self.path.is_some() || self.tag.is_some()
    }

    /// A name with a path, as in `user/admin`, goes by its last part too.
    pub fn takes_any_actor<'a>(&self, actors: impl IntoIterator<Item = &'a Actor>) -> bool {
        any(&self.actor, actors.into_iter().flat_map(Actor::names).flat_map(|name| [name.as_str(), last_part(name)]))
    }

    pub fn takes_any_state<'a>(&self, states: impl IntoIterator<Item = &'a StateName>) -> bool {
        any(&self.state, states.into_iter().map(StateName::as_str))
    }

    /// Whether a source is in the places that this is about.
    pub fn matches_source(&self, id: &SourceId, clouds: Clouds) -> bool {
        let is_placed = self.place().is_some();
        match id.r#type {
            SourceType::State | SourceType::Listing if self.state.is_some() => {
                any(&self.state, [&id.name, &format!("{}/", id.name)])
            }
            SourceType::Scope | SourceType::Verdict if is_placed => {
                self.takes_scope(&Scope::from_canonical(&id.name), clouds)
            }
            _ => !is_placed && self.state.is_none(),
        }
    }

    /// Whether, as an ignore, it would hide a new grant to someone whom it does not name.
    pub fn hides_strangers(&self) -> bool {
        // `group:ops@*` is one name, and `user:*@example.com` is not.
        let is_one = |glob: &Option<Glob>| {
            glob.as_ref().is_some_and(|glob| !glob.pattern().split('@').take(1).any(|name| name.contains('*')))
        };
        let is_narrow = is_one(&self.member) || is_one(&self.id) || is_one(&self.actor) || self.address.is_some();
        !is_narrow
            && any(&self.kind, [Kind::Unmanaged, Kind::Unexpected].map(|kind| kind.to_string()))
            && any(&self.cause, [Cause::Appeared, Cause::Brief].map(|cause| cause.to_string()))
            && self.severity != Some(Severity::Low)
            && self.fight != Some(true)
    }

    /// Adds a least severity, unless the filter already speaks of severity.
    pub fn or_at_least(self, severity: Severity) -> Self {
        Self { min_severity: self.min_severity.or(self.severity).or(Some(severity)), ..self }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn matches(&self, candidate: &Candidate) -> bool {
        let was_conflict =
            candidate.kind == Kind::Oscillation && candidate.cause.is_some_and(Cause::is_between_resources);
        let kinds = [Some(candidate.kind), was_conflict.then_some(Kind::Conflict)];
        let mut scopes: Vec<_> = candidate.grants.iter().map(|named| named.scope).chain([candidate.scope]).collect();
        scopes.dedup();
        self.severity.is_none_or(|severity| candidate.severity == severity)
            && self.min_severity.is_none_or(|least| candidate.severity >= least)
            && self.fight.is_none_or(|fight| candidate.kind.is_fight() == fight)
            && any(&self.id, [candidate.id.as_str()])
            && any(&self.kind, kinds.iter().flatten().map(Kind::to_string))
            && any(&self.cause, candidate.cause.iter().map(Cause::to_string))
            && scopes.iter().any(|scope| self.takes_scope(scope, candidate.clouds))
            && self.takes_any_actor(candidate.actors)
            && self.matches_a_grant(candidate)
            && self.matches_a_resource(candidate)
    }

    fn matches_a_grant(&self, candidate: &Candidate) -> bool {
        (self.role.is_none() && self.member.is_none() && self.condition.is_none() && !self.needs_profiles())
            || candidate.grants.iter().any(|named| self.takes_grant(named, candidate.clouds))
    }

    fn matches_a_resource(&self, candidate: &Candidate) -> bool {
        (self.state.is_none() && self.address.is_none())
            || candidate.resources.iter().any(|resource| {
                any(&self.state, [resource.state.as_str()]) && any(&self.address, [resource.address.as_str()])
            })
    }
}
