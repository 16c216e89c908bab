//! The one matcher behind ignores, routes and the API's filters.

use serde::{Deserialize, Deserializer};
use strum::VariantNames;
use wildmatch::WildMatch;

use super::{
    Actor, Cause, Dialect, Dialects, Finding, FindingId, Grant, Kind, MemberName, Resource, Scope, Severity, SourceId,
    SourceType,
};

/// `*` and `?` are the only special characters, as addresses and members are full of brackets.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Glob(WildMatch);

impl From<String> for Glob {
    fn from(pattern: String) -> Self {
        Self(WildMatch::new_case_insensitive(&pattern))
    }
}

impl Glob {
    pub fn is(&self, text: &str) -> bool {
        self.0.pattern() == text
    }

    pub fn pattern(&self) -> String {
        self.0.pattern()
    }

    /// Whether it has no `*` before its `@`. So `group:ops@*` is one name, and `user:*@example.com` is not.
    fn is_one_name(&self) -> bool {
        !self.pattern().split('@').next().is_some_and(|name| name.contains('*'))
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// Matches when every key that is set does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matcher {
    id: Option<Glob>,
    #[serde(deserialize_with = "one_of::<Kind, _>")]
    kind: Option<Glob>,
    #[serde(deserialize_with = "one_of::<Cause, _>")]
    cause: Option<Glob>,
    project: Option<Glob>,
    scope: Option<Glob>,
    role: Option<Glob>,
    member: Option<Glob>,
    /// A title or an expression. The empty text stands for no condition.
    condition: Option<Glob>,
    state: Option<Glob>,
    address: Option<Glob>,
    actor: Option<Glob>,
    severity: Option<Severity>,
    min_severity: Option<Severity>,
    fight: Option<bool>,
}

/// A misspelled kind would match nothing, and look like good news.
fn one_of<'de, T: VariantNames, D: Deserializer<'de>>(from: D) -> Result<Option<Glob>, D::Error> {
    let pattern = String::deserialize(from)?;
    let glob = Glob::from(pattern.clone());
    if T::VARIANTS.iter().any(|word| glob.0.matches(word)) {
        Ok(Some(glob))
    } else {
        Err(serde::de::Error::unknown_variant(&pattern, T::VARIANTS))
    }
}

/// A finding, or one grant of it, as a matcher sees it.
pub struct Candidate<'a> {
    pub dialects: Dialects,
    pub id: &'a FindingId,
    pub kind: Kind,
    pub cause: Option<Cause>,
    pub severity: Severity,
    pub scope: &'a Scope,
    pub grants: Vec<NamedGrant<'a>>,
    pub resources: Vec<&'a Resource>,
    pub actors: &'a [Actor],
}

/// A grant, with the names of its role and its member where those are ids.
pub struct NamedGrant<'a> {
    pub scope: &'a Scope,
    pub grant: &'a Grant,
    pub role_name: Option<&'a str>,
    pub who: &'a MemberName,
}

impl<'a> Candidate<'a> {
    pub fn of(finding: &'a Finding, dialects: Dialects) -> Self {
        Self {
            dialects,
            id: &finding.id,
            kind: finding.kind,
            cause: finding.cause,
            severity: finding.severity,
            scope: &finding.scope,
            grants: finding
                .grants
                .iter()
                .map(|g| NamedGrant {
                    scope: &g.scope,
                    grant: &g.grant,
                    role_name: g.role_name.as_deref(),
                    who: &g.who,
                })
                .collect(),
            resources: finding.resources.iter().map(|r| &r.resource).collect(),
            actors: &finding.actors,
        }
    }
}

fn any<T: AsRef<str>>(glob: &Option<Glob>, texts: impl IntoIterator<Item = T>) -> bool {
    glob.as_ref().is_none_or(|glob| texts.into_iter().any(|text| glob.0.matches(text.as_ref())))
}

impl Matcher {
    pub const KEYS: &[&str] = &[
        "id",
        "kind",
        "cause",
        "project",
        "scope",
        "role",
        "member",
        "condition",
        "state",
        "address",
        "actor",
        "severity",
        "min_severity",
        "fight",
    ];

    /// From a query string or from flags. The error names the key at fault.
    pub fn parse(pairs: &[(String, String)]) -> Result<Self, String> {
        let parse = |pairs: &[(String, String)]| {
            let query = serde_urlencoded::to_string(pairs).map_err(|why| why.to_string())?;
            serde_urlencoded::from_str::<Self>(&query).map_err(|why| why.to_string())
        };
        for pair @ (key, value) in pairs {
            let fault = match parse(std::slice::from_ref(pair)) {
                _ if !Self::KEYS.contains(&key.as_str()) => {
                    format!("no such filter; there are {}", Self::KEYS.join(", "))
                }
                _ if value.is_empty() && key != "condition" => "it is empty".to_owned(),
                Err(why) => why,
                Ok(_) => continue,
            };
            return Err(format!("`{key}`: {fault}"));
        }
        parse(pairs)
    }

    /// Whether a source is in the places that this is about.
    pub fn matches_source(&self, id: &SourceId, dialects: Dialects) -> bool {
        let is_placed = self.project.is_some() || self.scope.is_some();
        match id.r#type {
            SourceType::State | SourceType::Listing if self.state.is_some() => {
                any(&self.state, [&id.name, &format!("{}/", id.name)])
            }
            SourceType::Scope if is_placed => self.matches_a_scope(&[&Scope::from_canonical(&id.name)], dialects),
            _ => !is_placed && self.state.is_none(),
        }
    }

    fn matches_a_scope(&self, scopes: &[&Scope], dialects: Dialects) -> bool {
        any(&self.project, scopes.iter().filter_map(|scope| dialects.of(scope).label(scope).project))
            && any(&self.scope, scopes.iter().flat_map(|scope| dialects.names_of(scope)))
    }

    /// Whether, as an ignore, it would hide a new grant to someone whom it does not name.
    pub fn hides_strangers(&self) -> bool {
        let is_one = |glob: &Option<Glob>| glob.as_ref().is_some_and(Glob::is_one_name);
        let is_narrow = is_one(&self.member) || is_one(&self.id) || is_one(&self.actor) || self.address.is_some();
        !is_narrow
            && any(&self.kind, [Kind::Unmanaged, Kind::Unexpected].map(|kind| kind.to_string()))
            && any(&self.cause, [Cause::Appeared, Cause::Brief].map(|cause| cause.to_string()))
            && self.severity != Some(Severity::Low)
            && self.fight != Some(true)
    }

    /// Adds a least severity, unless the matcher already speaks of severity.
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
        let actors = candidate.actors.iter().flat_map(Actor::names);
        self.severity.is_none_or(|severity| candidate.severity == severity)
            && self.min_severity.is_none_or(|least| candidate.severity >= least)
            && self.fight.is_none_or(|fight| candidate.kind.is_fight() == fight)
            && any(&self.id, [candidate.id.as_str()])
            && any(&self.kind, kinds.iter().flatten().map(Kind::to_string))
            && any(&self.cause, candidate.cause.iter().map(Cause::to_string))
            && self.matches_a_scope(&scopes, candidate.dialects)
            && any(&self.actor, actors)
            && self.matches_a_grant(candidate)
            && self.matches_a_resource(candidate)
    }

    fn matches_a_grant(&self, candidate: &Candidate) -> bool {
        (self.role.is_none() && self.member.is_none() && self.condition.is_none())
            || candidate.grants.iter().any(|named| self.matches_grant(named, candidate.dialects.of(named.scope)))
    }

    fn matches_grant(&self, NamedGrant { grant, role_name, who, .. }: &NamedGrant, dialect: &dyn Dialect) -> bool {
        let spellings = [grant.member.as_str(), dialect.short_member(&grant.member)];
        let condition = grant.condition.as_ref().map_or(["", ""], |own| [own.name(), &own.expression]);
        any(&self.condition, condition)
            && any(&self.role, [grant.role.as_str(), dialect.short_role(&grant.role)].into_iter().chain(*role_name))
            && any(&self.member, spellings.into_iter().chain(who.member_name.as_deref()))
    }

    fn matches_a_resource(&self, candidate: &Candidate) -> bool {
        (self.state.is_none() && self.address.is_none())
            || candidate.resources.iter().any(|resource| {
                any(&self.state, [resource.state.as_str()]) && any(&self.address, [resource.address.as_str()])
            })
    }
}
