//! A name as people search for it.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// `*` and `?` are the only special characters, as addresses and members are full of brackets. Letter case does not count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Glob(WildMatch);

impl<T: AsRef<str>> From<T> for Glob {
    fn from(pattern: T) -> Self {
        Self(WildMatch::new_case_insensitive(pattern.as_ref()))
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.pattern()
    }
}

impl Glob {
    pub fn pattern(&self) -> String {
        self.0.pattern()
    }

    /// None if it has a wildcard.
    pub fn exact(&self) -> Option<String> {
        Some(self.pattern()).filter(|pattern| !pattern.contains(['*', '?']))
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}
