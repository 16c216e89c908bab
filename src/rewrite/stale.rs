//! Tells code that has changed since its state was written. Only what is written out can be compared.

use super::files::{Files, Found};
use super::find;
use crate::model::{Condition, Expected, is_carrying_name, last_part};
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
    let holders = if parts.is_empty() { find::holders(files, place) } else { Vec::new() };
    if !holders.is_empty() {
        return check_holders(&holders, expected);
    }
    // One item of such a list can stand for any number.
    let is_flattened = parts.iter().any(|found| files.value(found).contains("flatten("));
    let parts: Vec<_> = parts.iter().flat_map(|found| find::pieces(files, found)).map(|found| found.part).collect();
    check_texts(parts.iter().flat_map(telling_texts), expected)?;
    let lists: Vec<_> = parts.iter().filter(|part| part.text().is_none()).collect();
    if lists.is_empty() || is_flattened || lists.iter().any(|list| list.shape != Shape::List) {
        return Ok(());
    }
    check_items(&Vec::from_iter(lists.iter().flat_map(|list| &list.parts).map(Part::text)), expected)
}

/// For a map that has a key for each member.
fn check_holders(holders: &[Found], expected: &Expected) -> Result<(), String> {
    let keys = holders.iter().map(|holder| Some(holder.part.name.as_str()).filter(|key| !key.starts_with(['(', '"'])));
    check_texts(keys.clone().flatten(), expected)?;
    check_items(&Vec::from_iter(keys), expected)
}

fn check_texts<'a>(mut texts: impl Iterator<Item = &'a str>, expected: &Expected) -> Result<(), String> {
    match texts.find(|text| !is_alias(text) && !expected.names.iter().any(|name| is_same(name, text))) {
        Some(text) => Err(format!("{} has {text:?}, and the state does not", expected.place)),
        None => Ok(()),
    }
}

/// An item is None if it is a reference. Its value is not known, but it still stands for just one grant.
fn check_items(items: &[Option<&str>], Expected { place, needs, most_items, .. }: &Expected) -> Result<(), String> {
    let written: Vec<_> = items.iter().flatten().filter(|text| !is_alias(text)).collect();
    let references = items.len() - written.len();
    let is_listed = |names: &&[String; 2]| names.iter().any(|name| written.iter().any(|item| is_same(name, item)));
    let unlisted: Vec<_> = needs.iter().filter(|names| !is_listed(names)).collect();
    match unlisted[..] {
        [[role, member], ..] if references == 0 => {
            Err(format!("the state has {role} for {member}, and {place} does not"))
        }
        _ if unlisted.len() > references => Err(format!("the state has more grants than {place} has items")),
        _ if references > 0 && items.len() > *most_items => {
            Err(format!("{place} has more items than the state has grants"))
        }
        _ => Ok(()),
    }
}

/// A `dynamic` block may or may not make a condition, so it is not compared.
fn has_the_condition(block: &Part, expected: Option<&Condition>) -> bool {
    let agrees = |written: &Part, name, text: &str| {
        written.part(name).and_then(Part::text).is_none_or(|written| written.trim() == text.trim())
    };
    match (block.part("condition").filter(|written| written.shape == Shape::Block), expected) {
        (Some(written), Some(expected)) => {
            agrees(written, "title", &expected.title) && agrees(written, "expression", &expected.expression)
        }
        (Some(_), None) => false,
        (None, Some(_)) => block.part("dynamic.condition").is_some(),
        (None, None) => true,
    }
}

/// The arguments and inner blocks that say whom the resource grants what.
fn resource_parts(files: &Files, Expected { place, scope, condition, .. }: &Expected) -> Result<Vec<Found>, String> {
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
    // A whole policy has its conditions inside its document.
    let has_one_role = place.argument.is_none() && block.named("role").is_some();
    if has_one_role && !has_the_condition(&block.part, condition.as_ref()) {
        return Err(format!("{} has another condition than the state has", place.block));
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
