//! Tells code that has changed since its state was written. Only what is written out can be compared.

use super::files::{Files, Found};
use super::find;
use crate::model::{Expected, is_carrying_name, last_part};
use crate::terraform::{Part, Shape};

/// The error says what differs.
pub fn check(files: &Files, expected: &Expected) -> Result<(), String> {
    let place = &expected.place;
    let parts = if find::header(&place.block).starts_with("resource.") {
        resource_parts(files, expected)?
    } else {
        // An entry that cannot be found is for the change itself to refuse.
        Vec::from_iter(find::at(files, place).ok().flatten().map(find::list_in))
    };
    let parts: Vec<_> = parts.iter().flat_map(|found| find::pieces(files, found)).map(|found| found.part).collect();
    let is_known = |text: &&str| expected.names.iter().any(|name| is_same(name, text));
    if let Some(text) = parts.iter().flat_map(telling_texts).find(|text| !is_alias(text) && !is_known(text)) {
        return Err(format!("{place} has {text:?}, and the state does not"));
    }
    let lists: Vec<_> = parts.iter().filter(|part| part.text().is_none()).collect();
    let items: Option<Vec<_>> =
        lists.iter().flat_map(|list| &list.parts).map(|item| item.text().filter(|text| !is_alias(text))).collect();
    let Some(items) = items.filter(|_| !lists.is_empty() && lists.iter().all(|list| list.shape == Shape::List)) else {
        return Ok(());
    };
    let is_listed = |names: &&[String; 2]| names.iter().any(|name| items.iter().any(|item| is_same(name, item)));
    match expected.needs.iter().find(|names| !is_listed(names)) {
        Some([role, member]) => Err(format!("the state has {role} for {member}, and {place} does not")),
        None => Ok(()),
    }
}

/// The arguments and inner blocks that say whom the resource grants what.
fn resource_parts(files: &Files, Expected { place, scope, .. }: &Expected) -> Result<Vec<Found>, String> {
    let block = find::block(files, &place.block)?;
    if let Some(repeat) = ["for_each", "count"].into_iter().find(|name| block.named(name).is_some()) {
        return Err(format!("{} has `{repeat}` now", place.block));
    }
    if let Some([argument, value]) = scope
        && let Some(text) = block.part.part(argument).and_then(Part::text)
        && !last_part(text).eq_ignore_ascii_case(last_part(value))
    {
        return Err(format!("`{argument}` of {} is {text:?}, and the state has {value:?}", place.block));
    }
    match &place.argument {
        Some(name) => Some(find::written(files, &place.block, name)?)
            .filter(|parts| !parts.is_empty())
            .ok_or(format!("{place} is gone")),
        None => Ok(block
            .parts()
            .filter(|found| found.part.shape != Shape::Block && is_carrying_name(&found.part.name))
            .collect()),
    }
}

/// The strings that surely are a role or a member. A bare word can be one of a provider's many short forms.
fn telling_texts(part: &Part) -> Vec<&str> {
    match &part.shape {
        Shape::List => part.parts.iter().filter_map(Part::text).collect(),
        Shape::Text(text) if text.contains(['@', ':', '/']) && !text.trim_start().starts_with('{') => vec![text],
        Shape::Block => {
            let is_telling = |own: &&Part| {
                ["name", "object_id"].contains(&own.name.as_str()) || own.text().is_some_and(|text| text.contains('@'))
            };
            part.parts.iter().filter(is_telling).filter_map(Part::text).collect()
        }
        Shape::Object => part.parts.iter().filter(|own| is_carrying_name(&own.name)).flat_map(telling_texts).collect(),
        _ => Vec::new(),
    }
}

/// Some modules look such a name up in a map of their own.
fn is_alias(text: &str) -> bool {
    text.starts_with('$')
}

/// Either may leave out the start of the other, as `kim` does of `user/kim`.
fn is_same(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    let ends = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|start| start.is_empty() || start.ends_with(['/', ':']))
    };
    ends(&one, &other) || ends(&other, &one)
}
