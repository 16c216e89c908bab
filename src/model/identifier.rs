//! Names that stand in HCL without quotes.

use std::fmt;

/// The name of a resource, a module, a provider or an argument. Nothing in it can end it, or start anything else.
#[derive(Clone, Copy, Debug)]
pub struct Identifier<'a>(&'a str);

impl<'a> Identifier<'a> {
    /// HCL takes the letters of any script, with their accents.
    pub fn parse(text: &'a str) -> Option<Self> {
        let is_accent = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
        let starts_well = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        (starts_well && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-') || is_accent(c)))
            .then_some(Self(text))
    }
}

impl fmt::Display for Identifier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}
