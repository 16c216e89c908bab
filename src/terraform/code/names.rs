//! Follows variables and locals through module calls, only as far as to tell a null from a value.
//!
//! No value is kept, as any may be a secret.

use std::collections::BTreeMap;

use super::CodeFile;

/// Locals can refer to each other in a circle.
const LONGEST_CHAIN: usize = 32;

/// The little that is kept of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Is(Value),
    /// Nothing but `var.NAME` or `local.NAME`.
    Names(String),
    /// It is made from these variables and locals, and is null only if one of them is.
    MadeFrom(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Null,
    /// A list or a map with no item.
    Empty,
    Something,
    /// It is not null, and may have no item.
    PerhapsEmpty,
    Unknown,
}

pub struct Variable {
    pub default: Option<Expression>,
    /// With `nullable = false`, a null gives the default.
    pub takes_null: bool,
}

impl Expression {
    /// From either syntax.
    pub fn parse(written: &str) -> Self {
        let interpolated = written.trim().strip_prefix("\"${").and_then(|rest| rest.strip_suffix("}\""));
        let text = interpolated.filter(|inner| !inner.contains("${")).unwrap_or(written).trim();
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).collect();
        let is_name = |word: &str| word.starts_with("var.") || word.starts_with("local.");
        let bare: String = text.split_whitespace().collect();
        match &words[..] {
            _ if bare == "null" => Self::Is(Value::Null),
            _ if bare == "[]" || bare == "{}" => Self::Is(Value::Empty),
            _ if bare.starts_with(['[', '{']) && words.iter().find(|word| !word.is_empty()) != Some(&"for") => {
                Self::Is(Value::Something)
            }
            [only] if is_name(only) && only.matches('.').count() == 1 => Self::Names(text.to_owned()),
            // A part of an object may be an optional attribute, and a module's output may be anything.
            [first, ..]
                if (is_name(first) || first.starts_with("each.") || first.starts_with("module."))
                    && !text.contains('?') =>
            {
                Self::Is(Value::Unknown)
            }
            _ if words
                .iter()
                .any(|word| ["null", "try", "lookup", "one"].contains(word) || word.starts_with("each.value.")) =>
            {
                Self::Is(Value::Unknown)
            }
            _ => {
                let names = words.iter().filter(|word| is_name(word));
                Self::MadeFrom(names.map(|word| word.splitn(3, '.').take(2).collect::<Vec<_>>().join(".")).collect())
            }
        }
    }
}

/// The variables and the locals of one module, as one chain of calls gives them.
pub struct Names<'a> {
    variables: BTreeMap<&'a str, Value>,
    locals: BTreeMap<&'a str, &'a Expression>,
}

impl<'a> Names<'a> {
    /// `passed` has the values of the call's arguments. The root module has no call, and what it is given is not seen.
    pub fn new(files: &[&'a CodeFile], passed: Option<&BTreeMap<&str, Value>>) -> Self {
        let locals = files.iter().flat_map(|file| &file.locals).map(|(name, value)| (name.as_str(), value)).collect();
        let mut names = Self { variables: BTreeMap::new(), locals };
        for (name, variable) in files.iter().flat_map(|file| &file.variables) {
            let default = variable.default.as_ref().map(|default| names.value(default));
            let value = match (passed, default) {
                (Some(passed), default) => {
                    let given = passed.get(name.as_str()).filter(|value| variable.takes_null || **value != Value::Null);
                    given.copied().or(default).unwrap_or(Value::Unknown)
                }
                (None, Some(Value::Null)) => Value::Unknown,
                (None, Some(Value::Empty)) => Value::PerhapsEmpty,
                (None, _) => Value::Something,
            };
            names.variables.insert(name, value);
        }
        names
    }

    pub fn value(&self, expression: &Expression) -> Value {
        self.value_within(expression, LONGEST_CHAIN)
    }

    fn value_within(&self, expression: &Expression, steps: usize) -> Value {
        let named = |name: &str, steps: usize| match name.split_once('.') {
            Some(("var", name)) => self.variables.get(name).copied(),
            Some((_, name)) if steps > 0 => self.locals.get(name).map(|local| self.value_within(local, steps - 1)),
            _ => None,
        };
        match expression {
            Expression::Is(value) => *value,
            Expression::Names(name) => named(name, steps).unwrap_or(Value::Unknown),
            Expression::MadeFrom(names) => {
                // Each name gets its share of the steps, so that locals which use each other twice cost no more.
                let values: Vec<_> =
                    names.iter().map(|name| named(name, steps / names.len()).unwrap_or(Value::Unknown)).collect();
                match values {
                    // `toset(null)` is null, and so can either side of `a ? b : c` be.
                    _ if values.contains(&Value::Null) || values.contains(&Value::Unknown) => Value::Unknown,
                    _ if values.is_empty() || values.contains(&Value::Something) => Value::Something,
                    _ => Value::PerhapsEmpty,
                }
            }
        }
    }
}
