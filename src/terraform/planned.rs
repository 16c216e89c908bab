//! A resource's values after the apply, some of which the plan does not know.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::configuration::Written;
use crate::cloud::gcp::Target;

pub type Arguments<'a> = BTreeMap<String, &'a RawValue>;

/// An owner's territory is known without these.
const MEMBERS: [&str; 2] = ["members", "policy_data"];
/// These are no part of an assignment's grant.
const INCIDENTAL: [&str; 5] =
    ["description", "principal_type", "condition_version", "skip_service_principal_aad_check", "timeouts"];

pub struct Planned<'a> {
    values: Arguments<'a>,
    unknown: Vec<String>,
    written: Written<'a>,
}

impl<'a> Planned<'a> {
    pub fn new(after: Option<&'a RawValue>, unknown: Option<&RawValue>, written: Written<'a>) -> Option<Self> {
        // It mirrors the values, with `true` wherever one is unknown.
        let unknown: Arguments =
            unknown.and_then(|unknown| serde_json::from_str(unknown.get()).ok()).unwrap_or_default();
        let unknown =
            unknown.into_iter().filter(|(_, marks)| marks.get().contains("true")).map(|(name, _)| name).collect();
        Some(Self { values: serde_json::from_str(after?.get()).ok()?, unknown, written })
    }

    fn unknown_in_code(&self) -> impl Iterator<Item = &str> {
        self.unknown.iter().map(String::as_str).filter(|name| self.written.arguments.contains(name))
    }

    pub fn provider(&self) -> Option<String> {
        Some(self.written.provider.to_owned()).filter(|provider| !["", "google"].contains(&provider.as_str()))
    }

    pub fn is_open_ended(&self) -> bool {
        self.unknown.iter().any(|name| MEMBERS.contains(&name.as_str()))
    }

    /// The attributes of a claim, as far as they are known; None if its scope, role or one member is not.
    pub fn known(&self, before: &Arguments) -> Option<String> {
        let is_assignment = ["principal_id", "parent_id"].iter().any(|name| self.written.arguments.contains(name));
        let is_harmless =
            |name: &str| MEMBERS.contains(&name) || INCIDENTAL.contains(&name) || (is_assignment && name == "name");
        if !self.unknown_in_code().all(is_harmless) {
            return None;
        }
        let members: Vec<Option<String>> =
            self.values.get("members").and_then(|own| serde_json::from_str(own.get()).ok()).unwrap_or_default();
        let members = serde_json::value::to_raw_value(&members.iter().flatten().collect::<Vec<_>>()).ok()?;
        let no_policy = serde_json::value::to_raw_value("{}").ok()?;
        let quoted = |(name, value): (&&'a str, &&str)| Some((*name, serde_json::value::to_raw_value(value).ok()?));
        let defaults: BTreeMap<_, _> = self.written.defaults.iter().filter_map(quoted).collect();
        let mut values = self.values.clone();
        for name in self.unknown.iter().map(String::as_str) {
            let value = match name {
                "members" => &*members,
                "policy_data" => &*no_policy,
                "project" | "region" | "location" | "zone" => {
                    let default = defaults.get(if name == "location" { "region" } else { name }).map(AsRef::as_ref);
                    let Some(value) = before.get(name).copied().or(default) else { continue };
                    value
                }
                _ => continue,
            };
            values.insert(name.to_owned(), value);
        }
        serde_json::to_string(&values).ok()
    }

    pub fn defaults(&self) -> Target<'a> {
        self.written.defaults.clone()
    }

    /// Whether the code leaves its project, region and zone to the provider, or gives values that the plan knows.
    pub fn knows_its_place(&self) -> bool {
        !self.unknown_in_code().any(|name| ["project", "region", "location", "zone"].contains(&name))
    }

    /// The same for two instances that stand for one object: it has a name, and the code sets nothing unknown.
    pub fn identity(&self) -> Option<String> {
        let set = self.written.arguments.iter().map(|name| self.values.get(*name).map_or("", |value| value.get()));
        let is_named = self.values.get("name").is_some_and(|name| name.get() != "null")
            && self.written.arguments.contains(&"name");
        (is_named && self.unknown_in_code().next().is_none()).then(|| set.collect::<Vec<_>>().join("\n"))
    }
}
