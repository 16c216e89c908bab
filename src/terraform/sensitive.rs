//! The values that a plan marks sensitive.

use serde_json::value::RawValue;

use super::configuration::Arguments;
use crate::model::Policy;

/// Grants are shallow, so this is only a guard for the stack.
const DEEPEST: usize = 16;

/// `marks` mirrors the attributes, with `true` wherever a value or all that is in it is sensitive.
pub fn values(attributes: Option<&RawValue>, marks: Option<&RawValue>) -> Vec<String> {
    let mut found = Vec::new();
    if let Some((attributes, marks)) = attributes.zip(marks) {
        collect(attributes, marks, DEEPEST, &mut found);
    }
    found
}

fn collect(value: &RawValue, marks: &RawValue, depth: usize, found: &mut Vec<String>) {
    if depth == 0 || !marks.get().contains("true") {
        return;
    }
    let all = Some(marks).filter(|marks| marks.get() == "true");
    if let Ok(text) = serde_json::from_str::<String>(value.get()) {
        found.extend(with_its_grants(text));
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        let each: Vec<&RawValue> = serde_json::from_str(marks.get()).unwrap_or_default();
        for (index, item) in items.into_iter().enumerate() {
            all.or(each.get(index).copied()).into_iter().for_each(|marks| collect(item, marks, depth - 1, found));
        }
    } else if let Ok(fields) = serde_json::from_str::<Arguments>(value.get()) {
        let each: Arguments = serde_json::from_str(marks.get()).unwrap_or_default();
        for (name, field) in fields {
            all.or(each.get(&name).copied()).into_iter().for_each(|marks| collect(field, marks, depth - 1, found));
        }
    }
}

/// A sensitive text, and the parts of each grant if it is a whole policy.
pub fn with_its_grants(text: String) -> Vec<String> {
    let policy: Policy = serde_json::from_str(&text).unwrap_or_default();
    policy.grants.iter().flat_map(|grant| grant.texts()).map(str::to_owned).chain([text]).collect()
}
