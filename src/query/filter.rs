//! What a search for grants or changes asks for. The API, the commands and the page all pass the same keys.

use std::time::Duration;

use super::Place;
use super::period::Period;
use crate::cloud::{DIALECTS, dialect_of};
use crate::model::{Action, Actor, Dialect, FindingGrant, Glob, Grant, Member, MemberName, Names, StateName, Time};

#[derive(Clone)]
pub struct Filter {
    pub place: Place,
    pub role: Option<Glob>,
    pub member: Option<Glob>,
    pub actor: Option<Glob>,
    pub state: Option<Glob>,
    pub action: Option<Action>,
    pub is_unmanaged: bool,
    pub period: Period,
    /// Whether a time or a period was asked for at all.
    pub is_timed: bool,
}

impl Filter {
    pub const KEYS: &[&str] = &[
        "project",
        "scope",
        "under",
        "role",
        "member",
        "state",
        "actor",
        "action",
        "unmanaged",
        "at",
        "since",
        "until",
    ];

    /// The error names the key at fault.
    pub fn parse(pairs: &[(String, String)], now: Time) -> Result<Self, String> {
        if let Some((key, _)) = pairs.iter().find(|(key, _)| !Self::KEYS.contains(&key.as_str())) {
            return Err(format!("`{key}`: no such filter; there are {}", Self::KEYS.join(", ")));
        }
        let value = |key: &str| pairs.iter().find(|(given, _)| given == key).map(|(_, value)| value.as_str());
        let text = |key: &str| match value(key).map(str::trim) {
            Some("") => Err(format!("`{key}`: it is empty")),
            text => Ok(text.map(str::to_owned)),
        };
        let canonical = |text: String| {
            DIALECTS.0.iter().find_map(|dialect| dialect.parse_member(&text)).map_or(text, |member| member.to_string())
        };
        let (at, since, until) = (value("at"), value("since"), value("until"));
        // A role of another account may have the same name.
        let account =
            text("member")?.and_then(|text| DIALECTS.0.iter().find_map(|dialect| dialect.project_of_member(&text)));
        Ok(Self {
            place: Place { project: text("project")?.or(account), scope: text("scope")?, under: text("under")? },
            role: text("role")?.map(Glob::from),
            member: text("member")?.map(canonical).map(Glob::from),
            actor: text("actor")?.map(Glob::from),
            state: text("state")?.map(Glob::from),
            action: value("action").map(str::parse).transpose().or(Err("`action`: expected added or removed"))?,
            is_unmanaged: value("unmanaged")
                .map_or(Ok(false), str::parse)
                .or(Err("`unmanaged`: expected true or false"))?,
            period: Period::parse(at, since, until, now)?,
            is_timed: at.or(since).or(until).is_some(),
        })
    }

    /// How long after a read its grants still count as known. "Now" is answered by the last read, unless that is very old.
    pub fn trusts_a_read_for(&self) -> Duration {
        match (self.is_timed, self.period.is_one_time) {
            (true, true) => Duration::from_mins(5),
            (_, false) => Duration::from_hours(1),
            (false, true) => Duration::from_hours(24),
        }
    }

    pub fn takes_grant(&self, grant: &Grant, names: &Names, dialect: &dyn Dialect) -> bool {
        self.takes_role(grant, || names.role(grant, dialect), dialect)
            && self.takes_member(grant, || names.member(&grant.member, dialect), dialect)
    }

    pub fn takes_shown(&self, FindingGrant { scope, grant, role_name, who, .. }: &FindingGrant) -> bool {
        self.takes_role(grant, || role_name.as_deref(), dialect_of(scope))
            && self.takes_member(grant, || who, dialect_of(scope))
    }

    fn takes_role<'a>(&self, grant: &'a Grant, name: impl Fn() -> Option<&'a str>, dialect: &dyn Dialect) -> bool {
        self.role.as_ref().is_none_or(|glob| {
            [grant.role.as_str(), dialect.short_role(&grant.role)]
                .into_iter()
                .chain(name())
                .any(|name| glob.matches(name))
        })
    }

    /// A member goes with or without its type, by its name, or by the address that it had before it was deleted.
    fn takes_member<'a>(&self, grant: &Grant, who: impl Fn() -> &'a MemberName, dialect: &dyn Dialect) -> bool {
        self.member.as_ref().is_none_or(|glob| {
            let is_it = |member: &Member| member.as_searched().any(|name| glob.matches(name));
            let former = dialect.traits(grant).deleted.map(|deleted| deleted.member);
            [Some(&grant.member), former.as_ref()].into_iter().flatten().any(is_it)
                || who().member_name.as_ref().is_some_and(|name| glob.matches(name))
        })
    }

    /// A name with a path, as in `user/admin`, goes by its last part too.
    pub fn takes_any_actor<'a>(&self, actors: impl IntoIterator<Item = &'a Actor>) -> bool {
        let names = actors.into_iter().flat_map(Actor::names);
        let mut spellings = names.flat_map(|name| [name, name.rsplit('/').next().unwrap_or(name)]);
        self.actor.as_ref().is_none_or(|glob| spellings.any(|name| glob.matches(name)))
    }

    pub fn takes_any_state<'a>(&self, states: impl IntoIterator<Item = &'a StateName>) -> bool {
        self.state.as_ref().is_none_or(|glob| states.into_iter().any(|state| glob.matches(state.as_str())))
    }
}
