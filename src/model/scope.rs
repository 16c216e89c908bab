//! Scopes. Each cloud has its own form of name, which only its cloud takes apart.

use super::{StateName, symbol};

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

    /// For text that is already canonical: from a cloud, or from [`Scope::as_str`].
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

    /// False only if the two differ whatever their symbols stand for. A symbol is one part of a name, or all of it.
    pub fn may_be(&self, other: &Self) -> bool {
        let [one, two] = [self, other].map(|scope| scope.0.to_lowercase());
        let [parts, others] = [&one, &two].map(|name| Vec::from_iter(name.split('/').filter(|part| !part.is_empty())));
        let may_be =
            |(one, other): (&&str, &&str)| symbol::may_be_same(one, other) && !symbol::are_of_two_objects(one, other);
        match parts.len() == others.len() {
            true => parts.iter().zip(&others).all(may_be),
            false => {
                [parts, others].iter().any(|own| own.first().is_some_and(|first| symbol::is_in(first)))
                    && symbol::may_be_same(&one, &two)
            }
        }
    }

    pub fn is_at_or_below(&self, other: &Self) -> bool {
        let below = self.0.strip_prefix(other.0.trim_end_matches('/'));
        below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
