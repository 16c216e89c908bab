//! What a state or a plan tells an evaluation: which instances there are, and the attributes of their objects.
//!
//! It is full of secrets, and is never stored.

use std::collections::{BTreeSet, HashMap};

use serde_json::value::RawValue;

use super::fields::Fields;
use super::instance::Instance;
use crate::model::{Address, Clouds};

#[derive(Default)]
pub struct Recorded {
    attributes: HashMap<String, Box<str>>,
    /// By the address of a block or a call without its own key.
    keys: HashMap<Address, BTreeSet<String>>,
    /// Then the instances are all that the code makes.
    pub is_plan: bool,
}

impl Recorded {
    pub(super) fn of_plan() -> Self {
        Self { is_plan: true, ..Self::default() }
    }

    /// A later one of the same address takes the earlier one's place.
    pub(super) fn add(&mut self, instance: &Instance, is_data_source: bool, clouds: Clouds) {
        let r#type = if is_data_source { &format!("data.{}", instance.r#type) } else { instance.r#type };
        let address = Instance { r#type, ..*instance }.address();
        let steps = address.steps();
        for (end, (_, key)) in steps.iter().enumerate().filter(|(_, (_, key))| !key.is_empty()) {
            let unkeyed = Address::of_steps(steps[..=end].iter().copied()).unkeyed();
            self.keys.entry(unkeyed).or_default().insert((*key).to_owned());
        }
        // What the sieve has cut down has one attribute, which only looks like an id.
        let is_whole = instance.json().contains(',');
        let is_object = is_data_source || instance.in_cloud(clouds).is_none_or(|own| own.is_object());
        self.attributes.insert(address.to_string(), if is_whole && is_object { instance.json() } else { "" }.into());
    }

    /// Its JSON, unless it is null.
    pub fn attribute(&self, address: &str, name: &str) -> Option<&str> {
        let value: &RawValue = Fields::new(self.attributes.get(address)?).get(name)?;
        Some(value.get()).filter(|json| *json != "null")
    }

    /// Each with its brackets.
    pub fn keys(&self, unkeyed: &str) -> impl Iterator<Item = &str> {
        self.keys.get(&Address::new(unkeyed)).into_iter().flatten().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && !self.is_plan
    }
}
