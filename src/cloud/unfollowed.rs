//! The resource types that give or take access in a way that flapwatch does not follow.
//!
//! Each cloud has a table of them. A line has a type, and then the arguments of which one must be set, if it grants
//! something only then. `named=X` stands for a Kubernetes object of that name. A type that starts with `*` is an ending,
//! which also takes the types that a provider adds later.

use std::collections::HashMap;

use crate::model::Unfollowed;

pub struct Table {
    types: HashMap<&'static str, Unfollowed>,
    endings: Vec<&'static str>,
}

impl Table {
    pub fn parse(text: &'static str) -> Self {
        let mut table = Self { types: HashMap::new(), endings: Vec::new() };
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (r#type, when) = match line.split_once(' ') {
                None => (line, Unfollowed::Always),
                Some((r#type, rest)) => {
                    (r#type, rest.strip_prefix("named=").map_or(Unfollowed::IfSet(rest), Unfollowed::IfNamed))
                }
            };
            match r#type.strip_prefix('*') {
                Some(ending) => table.endings.push(ending),
                None => drop(table.types.insert(r#type, when)),
            }
        }
        table
    }

    /// An ending never takes a type that `is_followed`.
    pub fn get(&self, r#type: &str, is_followed: bool) -> Option<Unfollowed> {
        let has_an_ending = || !is_followed && self.endings.iter().any(|ending| r#type.ends_with(ending));
        self.types.get(r#type).copied().or_else(|| has_an_ending().then_some(Unfollowed::Always))
    }
}
