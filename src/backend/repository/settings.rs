//! The settings of a backend that say where its states are. All others are dropped at once, as they may be credentials.

use std::collections::BTreeMap;

use crate::evaluate::Answer;

/// For each kind of backend that can be read: the settings that it needs, and those that it may have.
#[rustfmt::skip]
const KINDS: [(&str, &[&str], &[&str]); 7] = [
    ("local", &[], &["path", "workspace_dir"]),
    ("gcs", &["bucket"], &["prefix", "storage_custom_endpoint"]),
    ("s3", &["bucket", "key"], &["region", "workspace_key_prefix", "endpoint", "endpoints.s3", "dynamodb_table"]),
    ("azurerm", &["storage_account_name", "container_name", "key"], &[]),
    ("http", &["address"], &[]),
    ("remote", &["organization"], &["hostname", "workspaces.name", "workspaces.prefix"]),
    ("cloud", &["organization"], &["hostname", "workspaces.name", "workspaces.tags", "workspaces.project"]),
];

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub kind: &'static str,
    needed: &'static [&'static str],
    optional: &'static [&'static str],
    values: BTreeMap<&'static str, Answer>,
}

impl Settings {
    /// None for a kind that flapwatch cannot read.
    pub fn none(kind: &str) -> Option<Self> {
        let (kind, needed, optional) = KINDS.into_iter().find(|(own, ..)| *own == kind)?;
        Some(Self { kind, needed, optional, values: BTreeMap::new() })
    }

    /// With these in place of its own. An empty text sets nothing, as it only holds a place for `init` to fill.
    pub fn overridden(mut self, more: impl IntoIterator<Item = (String, Answer)>) -> Self {
        for (name, value) in more.into_iter().filter(|(_, value)| *value != Answer::Text(String::new())) {
            let known = self.needed.iter().chain(self.optional).find(|known| **known == name);
            self.values.extend(known.map(|known| (*known, value)));
        }
        self
    }

    /// With these where it has no usable value of its own.
    pub fn filled(self, more: impl IntoIterator<Item = (String, Answer)>) -> Self {
        let more = Vec::from_iter(more.into_iter().filter(|(name, _)| !self.has(name)));
        self.overridden(more)
    }

    fn has(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| *value != Answer::Unknown && !is_placeholder(name, value))
    }

    /// The settings without which its state cannot be told.
    pub fn lacking(&self) -> Vec<&'static str> {
        // A state can be read without these two.
        let is_needed = |name: &&str| !["region", "dynamodb_table"].contains(name);
        let written = self.optional.iter().copied().filter(|name| self.values.contains_key(name)).filter(is_needed);
        self.needed.iter().copied().chain(written).filter(|name| !self.has(name)).collect()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.values.get(name)? {
            Answer::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn texts(&self, name: &str) -> &[String] {
        match self.values.get(name) {
            Some(Answer::Texts(texts)) => texts,
            _ => &[],
        }
    }
}

/// Templates have words such as `UPDATE_ME` or `<bucket>` there, which no bucket can be named.
fn is_placeholder(name: &str, value: &Answer) -> bool {
    let is_of_a_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.".contains(c);
    ["bucket", "storage_account_name", "container_name"].contains(&name)
        && !matches!(value, Answer::Text(text) if text.chars().all(is_of_a_name))
}
