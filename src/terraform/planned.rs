//! A resource's values after the apply, some of which the plan does not know.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::configuration::{Arguments, Written};
use crate::model::{Defaults, GrantingType};

#[derive(Clone)]
pub struct Planned<'a> {
    values: Arguments<'a>,
    unknown: Vec<String>,
    written: Written<'a>,
    /// The arguments that it can take from its provider, each with the provider's name for it.
    inherited: &'static [(&'static str, &'static str)],
}

impl<'a> Planned<'a> {
    pub fn new(
        after: Option<&'a RawValue>,
        unknown: Option<&RawValue>,
        written: Written<'a>,
        inherited: &'static [(&'static str, &'static str)],
    ) -> Option<Self> {
        // It mirrors the values, with `true` wherever one is unknown.
        let unknown: Arguments =
            unknown.and_then(|unknown| serde_json::from_str(unknown.get()).ok()).unwrap_or_default();
        let unknown =
            unknown.into_iter().filter(|(_, marks)| marks.get().contains("true")).map(|(name, _)| name).collect();
        Some(Self { values: serde_json::from_str(after?.get()).ok()?, unknown, written, inherited })
    }

    fn unknown_in_code(&self) -> impl Iterator<Item = &str> {
        self.unknown.iter().map(String::as_str).filter(|name| self.written.arguments.contains(name))
    }

    /// What the code writes after `provider =`, unless it is the one that a resource of this type gets anyway.
    pub fn provider(&self, r#type: &str) -> Option<String> {
        let is_default = self.written.provider.is_empty() || r#type.split('_').next() == Some(self.written.provider);
        (!is_default).then(|| self.written.provider.to_owned())
    }

    /// Whether it is an owner that may declare more than the plan knows. `lists` are those of one claim, if it has its own.
    pub fn is_open_ended(&self, r#type: &GrantingType, lists: &[String]) -> bool {
        let is_its_own = |list: &str| !r#type.is_object || lists.iter().any(|own| own == list);
        r#type.lists.iter().any(|(list, _)| is_its_own(list) && self.unknown.iter().any(|name| name == list))
    }

    /// The same with these values in place of unknown ones. None if they are for none of those.
    pub fn filled(&self, values: impl Fn(&str) -> Option<&'a RawValue>) -> Option<Self> {
        let mut filled = self.clone();
        filled.unknown.retain(|name| {
            let Some(value) = values(name) else { return true };
            filled.values.insert(name.clone(), value);
            false
        });
        (filled.unknown.len() < self.unknown.len()).then_some(filled)
    }

    /// The attributes of a claim, as far as they are known; None if its scope, role or one member is not.
    pub fn known(&self, r#type: &GrantingType, before: &Arguments) -> Option<String> {
        let empty_list = |name: &str| r#type.lists.iter().find(|(list, _)| *list == name).map(|(_, empty)| *empty);
        if !self.unknown_in_code().all(|name| empty_list(name).is_some() || r#type.is_incidental(name)) {
            return None;
        }
        let mut values: BTreeMap<&str, Box<RawValue>> =
            self.values.iter().map(|(name, value)| (name.as_str(), (*value).to_owned())).collect();
        for name in self.unknown.iter().map(String::as_str) {
            let value = match empty_list(name) {
                Some(empty) => self.known_items(name).or_else(|| RawValue::from_string(empty.to_owned()).ok()),
                None => self.inherited_value(name, before),
            };
            values.extend(value.map(|value| (name, value)));
        }
        serde_json::to_string(&values).ok()
    }

    /// In a list that is partly known, the unknown items are null.
    fn known_items(&self, list: &str) -> Option<Box<RawValue>> {
        let items: Vec<Option<&RawValue>> = serde_json::from_str(self.values.get(list)?.get()).ok()?;
        to_raw_value(&items.into_iter().flatten().collect::<Vec<_>>()).ok()
    }

    fn inherited_value(&self, argument: &str, before: &Arguments) -> Option<Box<RawValue>> {
        let (_, from) = self.inherited.iter().find(|(name, _)| *name == argument)?;
        before
            .get(argument)
            .map(|value| (*value).to_owned())
            .or_else(|| to_raw_value(self.written.defaults.get(from)?).ok())
    }

    pub fn defaults(&self) -> Defaults<'a> {
        self.written.defaults.clone()
    }

    /// Whether the code leaves the inherited arguments to the provider, or gives values that the plan knows.
    pub fn knows_its_place(&self) -> bool {
        !self.unknown_in_code().any(|name| self.inherited.iter().any(|(argument, _)| *argument == name))
    }

    /// The same for two instances that stand for one object: it has a name, and the code sets nothing unknown.
    pub fn identity(&self) -> Option<String> {
        let set = self.written.arguments.iter().map(|name| self.values.get(*name).map_or("", |value| value.get()));
        let is_named = self.values.get("name").is_some_and(|name| name.get() != "null")
            && self.written.arguments.contains(&"name");
        (is_named && self.unknown_in_code().next().is_none()).then(|| set.collect::<Vec<_>>().join("\n"))
    }
}
