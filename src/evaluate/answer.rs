//! The value of one expression, for those outside of the evaluator.

use std::rc::Rc;

use super::expression::Env;
use super::value::Value;
use super::{Evaluator, Files, Given, Tree};
use crate::model::{Clouds, symbol};
use crate::terraform::parse_expression;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Text(String),
    Texts(Vec<String>),
    /// Terraform takes no such list for `for_each`.
    SensitiveTexts,
    Unknown,
}

impl Answer {
    pub(super) fn of(value: &Value) -> Self {
        let text = |value: &Value| value.text().ok().filter(|text| !symbol::is_in(text)).map(|text| text.to_string());
        let texts = || value.items().ok()?.iter().map(text).collect::<Option<Vec<_>>>();
        text(value).map(Self::Text).or_else(|| texts().map(Self::Texts)).unwrap_or(Self::Unknown)
    }
}

/// As if the expression stood in the root module. A null is a list of nothing.
pub fn answer(expression: &str, tree: Rc<Tree>, files: &dyn Files, given: &Given, clouds: Clouds) -> Answer {
    let env = Env::new(0, &"the edit".into());
    let value = Evaluator::at_root(tree, files, given, clouds).value(&parse_expression(expression, 1), &env);
    match Answer::of(&value) {
        _ if value.is_null() => Answer::Texts(Vec::new()),
        Answer::Texts(_) if value.all_marks().is_sensitive => Answer::SensitiveTexts,
        answer => answer,
    }
}
