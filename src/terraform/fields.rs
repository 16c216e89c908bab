//! The attributes of a resource whose type is not known in advance. Each is parsed only when it is asked for.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::configuration::Arguments;
use crate::model::digest;

pub struct Fields<'a>(Arguments<'a>);

impl<'a> Fields<'a> {
    /// What is no object has no fields.
    pub fn new(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name).copied().map(RawValue::get)?).ok()
    }

    /// For names and ids. Those have no characters that JSON escapes, so they can be borrowed.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|text: &&str| !text.is_empty())
    }

    /// One that is absent or null is empty. The error is about the resource.
    pub fn list<T: Deserialize<'a>>(&self, name: &str) -> Result<Vec<T>, &'static str> {
        let list = self.0.get(name).map_or(Ok(None), |list| serde_json::from_str(list.get()));
        Ok(list.or(Err("has an attribute of the wrong type"))?.unwrap_or_default())
    }

    pub fn texts(&self) -> BTreeMap<&str, &str> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.text(name)?))).collect()
    }

    /// The same for two instances that hold one object.
    ///
    /// A resource with no name of its own often takes its parent's `id`. Two of those are one object only if they agree
    /// in everything.
    pub(super) fn identity(&self, r#type: &str) -> Option<String> {
        let id = self.text("id")?;
        let short_id = format!("{}_id", r#type.rsplit('_').next()?);
        Some(match self.text("name").or(self.text(&short_id)) {
            // Some ids are only a name within the project.
            Some(name) => format!("{id} {name} {:?}", self.text("project")),
            None => digest(&serde_json::to_string(&self.0).ok()?),
        })
    }
}
