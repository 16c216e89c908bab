//! Who holds a grant.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::MemberName;

/// Who holds a grant, such as `user:kim@example.com` or a principal's id. Each has one spelling, but for the form
/// `kind/Name`: that keeps its letter case for people to read, and is compared without it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = String)]
pub struct Member(Arc<str>);

impl Member {
    /// For text that is already canonical. It is kept exactly as it is.
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }

    /// What stands in for an id where a resource has only the principal's name.
    pub fn standing_in_for(name: &MemberName) -> Self {
        Self::from_canonical(&format!("named:{}", name.label("").to_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// With its type and without, as in `domain:example.com` and `example.com`, or `group/admins` and `admins`.
    pub fn as_searched(&self) -> impl Iterator<Item = &str> {
        self.0.split_once(':').or(self.0.split_once('/')).map(|(_, name)| name).into_iter().chain([self.as_str()])
    }

    fn ignores_case(&self) -> bool {
        self.0.bytes().find(|byte| !byte.is_ascii_lowercase()) == Some(b'/')
    }

    fn compared_bytes(&self) -> impl Iterator<Item = u8> {
        let ignores_case = self.ignores_case();
        self.0.bytes().map(move |byte| if ignores_case { byte.to_ascii_lowercase() } else { byte })
    }
}

impl Ord for Member {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.ignores_case() || other.ignores_case() {
            self.compared_bytes().cmp(other.compared_bytes())
        } else {
            self.0.cmp(&other.0)
        }
    }
}

impl PartialOrd for Member {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.0.eq_ignore_ascii_case(&other.0) && self.ignores_case() && other.ignores_case())
    }
}

impl Eq for Member {}

impl Hash for Member {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if self.ignores_case() { self.0.to_ascii_lowercase().hash(state) } else { self.0.hash(state) }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};

    use super::Member;

    #[test]
    fn only_the_name_after_a_kind_and_a_slash_ignores_letter_case() {
        let members = ["role/Api", "role/API", "role/b", "principal://pool/Kim", "principal://pool/kim"];
        let members = members.map(Member::from_canonical);
        assert_eq!(BTreeSet::from_iter(&members).len(), 4);
        assert_eq!(HashSet::<_>::from_iter(&members).len(), 4);
        assert_eq!(members[0].as_str(), "role/Api");
    }
}
