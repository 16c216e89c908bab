//! The table of Google's IAM families. A family is the `_member`, `_binding` and `_policy` resources of one kind of
//! object, such as `google_storage_bucket_iam`.
//!
//! `families.tsv` has a row for each. Where two families write one policy, the earlier row says how it is read.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::pattern::NamePattern;
use super::scope::scope;
use crate::model::Scope;

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let rows = include_str!("families.tsv").lines().skip(1);
    rows.map(|row| Family::parse(row).expect("the table of families is valid")).collect()
});
/// Each resource of a state looks its family up.
static BY_NAME: LazyLock<HashMap<&str, Vec<&Family>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    FAMILIES.iter().for_each(|family| by_name.entry(family.name).or_default().push(family));
    by_name
});

/// How a service wants to be asked for a policy.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Ask {
    Get,
    Post,
    /// A POST with the policy's version in the query, and no body.
    PostQuery,
    Compute,
    Storage,
    /// A dataset has no `getIamPolicy`, and its access list is a part of it.
    Dataset,
}

pub struct Family {
    /// What stands between `google_` and `_iam`.
    pub name: &'static str,
    /// The host before `.googleapis.com`. A regional one has `{location}` in it.
    pub host: &'static str,
    /// The host without a location, as a scope has it.
    pub service: &'static str,
    /// The start of a request's path.
    pub version: &'static str,
    pub ask: Ask,
    pub pattern: NamePattern,
    pub permission: &'static str,
    /// Its API is one that few people enable, so a read of it that has never succeeded is no error.
    pub is_optional: bool,
}

impl Family {
    fn parse(row: &'static str) -> Option<Self> {
        let [name, host, version, ask, pattern, permission, read] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            name,
            host,
            service: host.trim_start_matches("{location}-").trim_end_matches(".{location}.rep"),
            version,
            ask: ask.parse().ok()?,
            pattern: NamePattern::new(pattern),
            permission,
            is_optional: read == "optional",
        })
    }

    /// The rows of one family. There are several if its objects can have several kinds of parent.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> {
        BY_NAME.get(name).into_iter().flatten().copied()
    }

    /// The families that write a scope's policy, each with the parts of the scope's name.
    pub fn writing(scope: &Scope) -> impl Iterator<Item = (&'static Self, Vec<&str>)> {
        let (host, path) = scope.host_and_path().unwrap_or_default();
        let service = host.strip_suffix(".googleapis.com");
        let of_service = FAMILIES.iter().filter(move |family| service == Some(family.service));
        of_service.filter_map(move |family| Some((family, family.parts_of_path(path)?)))
    }

    /// As Terraform's types start: `google_storage_bucket_iam`.
    pub fn resource_prefix(&self) -> String {
        format!("google_{}_iam", self.name)
    }

    /// Cloud Storage names a scope by its parts alone: `BUCKET` or `BUCKET/FOLDER/`.
    pub fn scope(&self, parts: &[&str]) -> Scope {
        let path = if self.ask == Ask::Storage { parts.join("/") } else { self.pattern.full_name(parts) };
        scope(self.service, &path)
    }

    fn parts_of_path<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        if self.ask == Ask::Storage { self.pattern.parts_of_bare_name(path) } else { self.pattern.parts_of(path) }
    }
}
