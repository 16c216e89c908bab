//! What a plan alone shows of a list that may only mirror the cloud.

use serde_json::value::RawValue;

use super::configuration::{Call, Expression, Variables};
use crate::model::Writing;

/// A plan gives of an expression only its constant value or what it refers to. `calls` lead to its module.
pub fn of_expression(written: &RawValue, calls: &[&Call], variables: &Variables) -> Writing {
    if let Ok(blocks) = serde_json::from_str::<Vec<&RawValue>>(written.get()) {
        return if blocks.is_empty() { Writing::Unknown } else { Writing::Written };
    }
    let Ok(Expression { constant_value, references }) = serde_json::from_str(written.get()) else {
        return Writing::Unknown;
    };
    if constant_value.is_none() && written.get().contains("\"constant_value\"") {
        return Writing::LeftOut;
    }
    let mut each = references.iter().map(|reference| match reference.split('.').collect::<Vec<_>>()[..] {
        ["var", name] => of_variable(name, calls, variables),
        // The plan does not show what these hold.
        ["var" | "local" | "each" | "module" | "count" | "terraform", ..] => Writing::Unknown,
        _ => Writing::Written,
    });
    let first = each.next().unwrap_or(Writing::Written);
    // Several variables may be the condition and the value of `a ? b : null`.
    let several_variables = references.iter().filter(|reference| reference.starts_with("var.")).count() > 1;
    if each.all(|other| other == first) && !several_variables { first } else { Writing::Unknown }
}

fn of_variable(name: &str, calls: &[&Call], variables: &Variables) -> Writing {
    let value = match calls.split_last() {
        None => variables.get(name).map(|variable| variable.value),
        Some((call, outer)) => match call.expressions.get(name) {
            Some(passed) => return of_expression(passed, outer, variables),
            None => call.module.variables.get(name).map(|declared| declared.default),
        },
    };
    match value.map(|value| value.map(|json| json.get().split_whitespace().collect::<String>())) {
        Some(None) => Writing::LeftOut,
        Some(Some(json)) if json.starts_with("[\"") || json.starts_with("[{") || json.contains("Statement") => {
            Writing::Written
        }
        // Anything that is no list and no document can only be the condition of `a ? b : null`, and so can an empty list.
        _ => Writing::Unknown,
    }
}
