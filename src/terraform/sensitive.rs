//! The values that a plan or a state marks sensitive.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::configuration::Arguments;
use super::fields::Fields;
use super::instance::Instance;
use crate::model::{Claim, Clouds, Policy, Scope, Territory, last_part};

pub const DOCUMENT_MARK: &str = "the document ";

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

/// One step of a path in a state's `sensitive_attributes`.
#[derive(Deserialize)]
struct PathStep {
    value: Value,
}

/// The same for an instance of a state, whose marks are a list of paths. What `terraform show -json` prints is like a plan.
pub fn of_instance(instance: &Instance) -> Vec<String> {
    let Some(marks) = instance.marks.filter(|marks| !["[]", "{}"].contains(&marks.get())) else { return Vec::new() };
    if marks.get().starts_with('{') {
        return values(instance.attributes, Some(marks));
    }
    let attributes: Value = serde_json::from_str(instance.json()).unwrap_or_default();
    // A path that cannot be understood marks all that it may lead to.
    let paths: Vec<Vec<PathStep>> = serde_json::from_str(marks.get()).unwrap_or(vec![Vec::new()]);
    let mut pending = Vec::from_iter(paths.iter().map(|path| follow(&attributes, path)));
    let mut found = Vec::new();
    while let Some(value) = pending.pop() {
        found.extend(value.as_str().map(str::to_owned));
        pending.extend(
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|own| own.values())),
        );
    }
    found
}

/// Those among a principal's tags, which findings show as the cloud has them.
pub fn tags_of(instance: &Instance) -> Vec<String> {
    let mut marked = of_instance(instance);
    marked.retain(|value| {
        let tags = Fields::new(instance.json()).get::<BTreeMap<String, String>>("tags");
        tags.is_some_and(|tags| !value.is_empty() && tags.values().any(|own| own == value))
    });
    marked
}

fn follow<'a>(attributes: &'a Value, path: &[PathStep]) -> &'a Value {
    let mut value = attributes;
    for PathStep { value: step } in path {
        // An index is an object with a type and a value.
        let key = step.get("value").unwrap_or(step);
        value = match (key.as_str(), key.as_u64()) {
            (Some(name), _) if value.is_object() => &value[name],
            (_, Some(index)) if value.is_array() => &value[index as usize],
            _ => return value,
        };
    }
    value
}

/// It stands among the sensitive values for every version of one document.
pub fn document_mark(role: &str, member: &str) -> String {
    format!("{DOCUMENT_MARK}{role} of {member}").to_lowercase()
}

/// The parts of the claims that give these values away. The rest may be a password, and is not kept.
pub fn shown_in<'a>(
    values: &[String],
    claims: impl Iterator<Item = (&'a Scope, &'a Claim)>,
    clouds: Clouds,
) -> BTreeSet<String> {
    let (lowered, mut found) = (Vec::from_iter(values.iter().map(|value| value.to_lowercase())), BTreeSet::new());
    let is_in_a_value =
        |text: &str| !text.is_empty() && lowered.iter().any(|value| value.contains(&text.to_lowercase()));
    for (scope, claim) in claims.filter(|_| !values.is_empty()) {
        let owned = claim.territory.as_ref().map(Territory::as_grant);
        let grants = || claim.declares.iter().chain(&owned);
        let names =
            grants().flat_map(|grant| grant.texts().take(if grant.document().is_some() { 2 } else { usize::MAX }));
        let shown = Vec::from_iter(names.chain(claim.role_name()).chain([scope.as_str()])).join("\n").to_lowercase();
        let as_they_are = values.iter().zip(&lowered).filter(|(_, value)| !value.is_empty() && shown.contains(*value));
        found.extend(as_they_are.map(|(value, _)| value.clone()));
        // A value may spell a name in another way, or hold a whole policy.
        let own_name = last_part(scope.as_str());
        found.extend(
            lowered.iter().any(|value| last_part(value) == own_name.to_lowercase()).then(|| own_name.to_owned()),
        );
        for grant in grants() {
            if grant.document().is_some() {
                found.extend(
                    is_in_a_value("\"Statement\"").then(|| document_mark(grant.role.as_str(), grant.member.as_str())),
                );
                continue;
            }
            let (member, role) = (grant.member.as_str(), grant.role.as_str());
            let name = member.split_once(':').map_or(last_part(member), |(_, name)| name);
            found.extend(is_in_a_value(name).then(|| if member.contains(':') { member } else { name }.to_owned()));
            let is_predefined = clouds.of(scope).telling_parts(role).is_some_and(|parts| parts.is_empty());
            let rest = grant.texts().skip(2).chain((!is_predefined).then_some(role));
            found.extend(rest.filter(|text| is_in_a_value(text)).map(str::to_owned));
        }
    }
    found
}
