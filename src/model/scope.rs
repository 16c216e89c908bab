//! Scopes. Each cloud has its own form of name, which only its dialect takes apart.

use super::StateName;

text_type! {
    /// What a policy is attached to, such as `//SERVICE/PATH` or a resource id in lower case. Each has one spelling.
    Scope
}

const CODE: &str = "//terraform/states/";

impl Scope {
    /// The start of its name, which all scopes of one service share: `//SERVICE/`, the first segment of an id, or the
    /// first three fields of a name with colons.
    pub fn service(&self) -> Option<&str> {
        let end = match self.0.len() - self.0.trim_start_matches('/').len() {
            0 => self.0.match_indices(':').nth(2)?.0,
            slashes => slashes + self.0[slashes..].find('/')?,
        };
        Some(&self.0[..=end])
    }

    /// For text that is already canonical: from a dialect, or from [`Scope::as_str`].
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }

    /// The name under which the findings about a state's code are filed. Their ids are hashed from it.
    pub fn code_of(state: &StateName) -> Self {
        Self(format!("{CODE}{state}").into())
    }

    pub fn is_code(&self) -> bool {
        self.0.starts_with(CODE)
    }

    /// For a name of the form `//HOST/PATH`.
    pub fn host_and_path(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("//")?.split_once('/')
    }

    pub fn is_at_or_below(&self, other: &Self) -> bool {
        let below = self.0.strip_prefix(other.0.trim_end_matches('/'));
        below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
