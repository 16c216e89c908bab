//! Made-up names for scopes, with the family in place of a host: `//google_new_thing_iam/projects/p/thing/x`.
//!
//! A family that the table lacks gets one, so that its resources can still be compared. The first release gave one to
//! most families. Its databases have those, so this way of naming must never change.

use super::family::{Ask, Family};
use super::pattern::Target;
use crate::model::Scope;

/// The collections that a full path can start with.
const ROOTS: [&str; 10] = [
    "projects",
    "organizations",
    "folders",
    "locations",
    "billingAccounts",
    "accessPolicies",
    "tagKeys",
    "tagValues",
    "services",
    "b",
];
const LOCATIONS: [&str; 3] = ["location", "region", "zone"];

/// What the first release may have called a scope, the likeliest first. That depended on how the state spelled it.
pub fn former_names(scope: &Scope) -> Vec<Scope> {
    let mut names = Vec::new();
    for (family, values) in Family::writing(scope).filter(|(family, _)| family.is_optional) {
        let (parts, full_name) = (family.pattern.parts(), family.pattern.full_name(&values));
        let arguments = parts.iter().zip(&values).filter(|(part, _)| part.is_argument);
        let short: Target = arguments.map(|(part, value)| (part.name, *value)).collect();
        // Where one argument holds the whole name, the code may leave the project out of it.
        let without_first = values[1..].join("/");
        let mut spellings = Vec::new();
        if let Some(last) = parts.last().filter(|last| names_its_object(last.name) && family.ask != Ask::Storage) {
            let mut in_full = short.clone();
            in_full.insert(last.name, &full_name);
            spellings.push(in_full);
            if short.len() == 1 && values.len() > 2 {
                spellings.push(Target::from([(last.name, without_first.as_str())]));
            }
        }
        let mut without_project = short.clone();
        without_project.remove("project");
        spellings.extend([short, without_project]);
        for name in spellings.iter().filter_map(|target| made_up_name(&family.resource_prefix(), target)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

fn names_its_object(argument: &str) -> bool {
    argument != "project" && argument != "billing_account_id" && !LOCATIONS.contains(&argument)
}

/// The segments of a value, without the API version or URL that may stand before them.
fn segments(value: &str) -> Vec<&str> {
    let mut segments: Vec<_> = value.split('/').filter(|segment| !segment.is_empty()).collect();
    let prefixed = segments
        .first()
        .is_some_and(|first| matches!(*first, "https:" | "v1" | "v2") || first.ends_with(".googleapis.com"));
    if let Some(root) = segments.iter().position(|s| ROOTS.contains(s)).filter(|_| prefixed) {
        segments.drain(..root);
    }
    segments
}

fn is_full_path(segments: &[&str]) -> bool {
    segments.len() > 1 && ROOTS.contains(&segments[0])
}

fn project<'a>(target: &Target<'a>) -> Option<&'a str> {
    target.get("project").map(|project| project.trim_start_matches("projects/"))
}

fn location<'a>(target: &Target<'a>) -> Option<&'a str> {
    LOCATIONS.iter().find_map(|name| target.get(name).copied())
}

/// It is made of the project, the location, and the last name in each other attribute.
pub fn made_up_name(family: &str, target: &Target) -> Option<Scope> {
    let (mut project, mut location) = (project(target), location(target));
    let mut path = Vec::new();
    for (attribute, value) in target.iter().filter(|(name, _)| **name != "project" && !LOCATIONS.contains(name)) {
        let segments = segments(value);
        let mut names = Vec::new();
        if is_full_path(&segments) {
            for pair in segments.chunks(2) {
                match *pair {
                    ["projects", name] => project = Some(name),
                    ["locations" | "regions" | "zones", name] if names.is_empty() => location = Some(name),
                    // Compute paths have a lone `global` between their pairs.
                    _ => names.extend(pair.last()),
                }
            }
            // Other attributes name the parents, in the short spelling too.
            if target.len() > 1 {
                names = Vec::from_iter(names.pop());
            }
        } else if let ([p, l, rest @ ..], 1) = (segments.as_slice(), target.len()) {
            (project, location, names) = (Some(*p), Some(*l), rest.to_vec());
        } else {
            names = segments;
        }
        if !names.is_empty() {
            path.push(format!("{attribute}/{}", names.join("/")));
        }
    }
    let parents =
        [project.map(|p| format!("projects/{p}")), location.map(|l| format!("locations/{}", l.to_lowercase()))];
    let path: Vec<_> = parents.into_iter().flatten().chain(path).collect();
    (!path.is_empty()).then(|| Scope::from_canonical(&format!("//{family}/{}", path.join("/"))))
}
