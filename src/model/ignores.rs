//! The `[[ignore]]` tables. `adopt` writes one for each grant, so there can be thousands.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::{Candidate, Clouds, Filter, Home, Time, Tool, digest};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    #[serde(rename = "match", default, deserialize_with = "not_everything")]
    pub filter: Filter,
    /// Only the grants that are shown to be this tool's.
    pub preset: Option<Tool>,
    /// The accounts that the preset's roles may let in, beside the watched ones.
    #[serde(default)]
    trusts: Vec<Home>,
    /// For the people who read the file.
    #[serde(default, rename = "reason")]
    _reason: String,
    #[serde(default, deserialize_with = "end_of_day")]
    until: Option<Time>,
}

#[derive(Default)]
pub struct Ignores {
    pub all: Vec<Ignore>,
    /// Their places in `all`, by their scope and their member in lower case. Where one is no exact name, it is empty here.
    by_names: HashMap<(String, String), Vec<usize>>,
    digest: String,
}

impl Ignores {
    pub fn new(all: Vec<Ignore>, clouds: Clouds) -> Self {
        let all = Vec::from_iter(all.into_iter().map(|own| Ignore { filter: own.filter.understood(clouds), ..own }));
        let mut by_names = HashMap::<_, Vec<_>>::new();
        for (place, Ignore { filter, .. }) in all.iter().enumerate() {
            let [scope, member] =
                [&filter.scope, &filter.member].map(|glob| Some(glob.as_ref()?.exact()?.to_lowercase()));
            let parsed = filter.only_scope().filter(|_| scope.is_some()).map(|scope| scope.as_str().to_lowercase());
            for scope in BTreeSet::from_iter([scope.unwrap_or_default()].into_iter().chain(parsed)) {
                by_names.entry((scope, member.clone().unwrap_or_default())).or_default().push(place);
            }
        }
        Self { digest: digest(&format!("{all:?}")), all, by_names }
    }

    /// Differs whenever they would match otherwise.
    pub fn digest_at(&self, now: Time) -> String {
        format!("{} {}", self.digest, self.all.iter().filter(|ignore| ignore.holds_at(now)).count())
    }

    pub fn matches(&self, candidate: &Candidate, now: Time) -> bool {
        let Candidate { clouds, grants, .. } = candidate;
        let keys = |names: Vec<String>| names.iter().map(|name| name.to_lowercase()).chain([String::new()]).collect();
        let scopes = grants.iter().map(|named| named.scope).chain([candidate.scope]);
        let scopes: BTreeSet<_> = keys(scopes.flat_map(|scope| clouds.names_of(scope)).collect());
        let members: BTreeSet<_> = keys(grants.iter().flat_map(|named| named.member_names(*clouds)).collect());
        let pairs = scopes.iter().flat_map(|scope| members.iter().map(|member| (scope.clone(), member.clone())));
        let mut near = pairs.filter_map(|pair| self.by_names.get(&pair)).flatten().map(|place| &self.all[*place]);
        near.any(|ignore| ignore.holds_at(now) && ignore.has_the_preset(candidate) && ignore.filter.matches(candidate))
    }
}

impl Ignore {
    /// For what its keys do not show one by one.
    pub fn fault(&self) -> Option<&'static str> {
        match self.preset {
            None if self.filter.is_empty() => Some("an [[ignore]] needs `match` or `preset`"),
            None if !self.trusts.is_empty() => Some("`trusts` goes only with `preset`"),
            _ => None,
        }
    }

    fn has_the_preset(&self, candidate: &Candidate) -> bool {
        let is_it = |tool| {
            let own = candidate.preset.filter(|own| own.tool == tool);
            own.is_some_and(|own| own.trusts.iter().all(|account| self.trusts.contains(account)))
        };
        self.preset.is_none_or(is_it)
    }

    fn holds_at(&self, now: Time) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

fn not_everything<'de, D: Deserializer<'de>>(from: D) -> Result<Filter, D::Error> {
    let filter = Filter::deserialize(from)?;
    if filter.is_empty() {
        Err(serde::de::Error::custom("an empty `match` would ignore everything"))
    } else {
        Ok(filter)
    }
}

fn end_of_day<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let day = format!("{text}T00:00:00Z").parse().map(|start: Time| start + Duration::from_hours(24));
    day.or(text.parse()).map(Some).or(Err(serde::de::Error::custom("expected a date such as 2027-06-30")))
}
