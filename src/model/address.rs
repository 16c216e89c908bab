//! Terraform's addresses of resources, taken apart.

use super::Identifier;

text_type! {
    /// A resource's address, as Terraform prints it.
    Address
}

/// A name in an address, and the key after it with its brackets.
type Step<'a> = (&'a str, &'a str);

impl Address {
    pub fn new(address: &str) -> Self {
        Self(address.into())
    }

    pub fn of_steps<'a>(steps: impl IntoIterator<Item = Step<'a>>) -> Self {
        Self::new(&String::from_iter(steps.into_iter().flat_map(|(name, key)| [".", name, key]).skip(1)))
    }

    /// Split at each dot that is not inside a key.
    pub fn steps(&self) -> Vec<Step<'_>> {
        self.each_step().collect()
    }

    fn each_step(&self) -> impl Iterator<Item = Step<'_>> {
        let (mut quoted, mut escaped) = (false, false);
        let parts = self.0.split(move |c| {
            quoted ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            c == '.' && !quoted
        });
        parts.map(|part| part.split_at(part.find('[').unwrap_or(part.len())))
    }

    /// Without any key: the block in the source.
    pub fn block(&self) -> Self {
        Self::of_steps(self.each_step().map(|(name, _)| (name, "")))
    }

    /// Without the resource's own key.
    pub fn unkeyed(&self) -> Self {
        Self::new(&self.0[..self.0.len() - self.key().len()])
    }

    /// The resource's own key, with its brackets; empty if it has none.
    pub fn key(&self) -> &str {
        self.each_step().last().map_or("", |(_, key)| key)
    }

    /// The first module instance in which these addresses differ, as the first of them has it.
    pub fn fanned_out(copies: &[Self]) -> Self {
        let all: Vec<_> = copies.iter().map(Self::steps).collect();
        let first = all.first().cloned().unwrap_or_default();
        let same = (0..first.len()).take_while(|i| all.iter().all(|other| other.get(*i) == first.get(*i))).count();
        Self::of_steps(first.into_iter().take(same + 1))
    }

    /// Whether Terraform could have written it. Only such an address may go into HCL.
    pub fn is_well_formed(&self) -> bool {
        self.each_step().all(|(name, key)| Identifier::parse(name).is_some() && (key.is_empty() || is_key(key)))
    }

    /// The modules that it is in, from the outside in. The first is the root module, whose address is empty.
    pub fn modules(&self) -> Vec<Self> {
        let steps = self.steps();
        (0..steps.len().saturating_sub(1)).step_by(2).map(|end| Self::of_steps(steps[..end].iter().copied())).collect()
    }

    /// Each call that it is in and its own block, from the outside in, and each without its own key.
    pub fn repeats(&self) -> Vec<Self> {
        let steps = self.steps();
        (2..=steps.len()).step_by(2).map(|end| Self::of_steps(steps[..end].iter().copied()).unkeyed()).collect()
    }

    /// Its own key without brackets and quotes, if that is a string.
    pub fn key_text(&self) -> Option<String> {
        serde_json::from_str(self.key().strip_prefix('[')?.strip_suffix(']')?).ok()
    }

    pub fn is_in_module(&self) -> bool {
        self.0.starts_with("module.")
    }

    /// Whether it is a whole block of the root module, and so one that an edit there can name.
    pub fn is_root_block(&self) -> bool {
        self.key().is_empty() && !self.is_in_module()
    }

    pub fn type_and_name(&self) -> (&str, &str) {
        match self.steps()[..] {
            [.., (r#type, _), (name, _)] => (r#type, name),
            _ => ("", ""),
        }
    }
}

/// An index or one string in brackets. `[?]` stands for a key of another kind.
fn is_key(key: &str) -> bool {
    let Some(text) = key.strip_prefix("[\"").and_then(|rest| rest.strip_suffix("\"]")) else {
        let index = key.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        return index.is_some_and(|index| index == "?" || index.parse::<u64>().is_ok());
    };
    // Most keys have nothing that is or needs to be escaped, and a state can have a million.
    if !text.contains(['\\', '"', '{']) {
        return !text.contains(char::is_control);
    }
    let plain = text.replace("\\\\", " ").replace("\\\"", " ").replace("$${", " ").replace("%%{", " ");
    !(plain.contains(|c: char| c == '"' || c.is_control())
        || plain.contains("${")
        || plain.contains("%{")
        || plain.ends_with('\\'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn dots_and_quotes_in_keys_split_nothing() {
        let address = super::Address::new(r#"module.a["x.\"y\\"].t.n["b.c[0]"]"#);
        assert_eq!((address.block().as_str(), address.key()), ("module.a.t.n", r#"["b.c[0]"]"#));
        assert_eq!(address.type_and_name(), ("t", "n"));
    }
}
