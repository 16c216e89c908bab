//! The parts of a finding, a line each, as every format words them.

use crate::model::{Actor, FindingGrant, FindingResource, Side};

pub fn resource(shown: &FindingResource) -> String {
    let verb = match shown.side {
        Side::Removes => "removes",
        Side::Declares => "declares",
        Side::Both => "declares and removes",
    };
    let at = shown.location.as_ref().map(|at| format!(", at {}:{}", at.file, at.line));
    format!("{} {verb}{}", shown.resource, at.unwrap_or_default())
}

pub fn role(shown: &FindingGrant) -> String {
    let condition = shown.grant.condition.as_ref().map(|condition| format!(" (if {})", condition.name()));
    format!("{}{}", shown.role_name.as_deref().unwrap_or(shown.grant.role.as_str()), condition.unwrap_or_default())
}

/// "not held now; added 2, removed 3"
pub fn standing(shown: &FindingGrant) -> String {
    let now = match shown.present {
        Some(true) => "held now",
        Some(false) => "not held now",
        None => "not read",
    };
    match (shown.adds, shown.removes) {
        (0, 0) => now.to_owned(),
        (adds, removes) => format!("{now}; added {adds}, removed {removes}"),
    }
}

pub fn grant(shown: &FindingGrant) -> String {
    format!("{} for {}: {}", role(shown), shown.grant.member, standing(shown))
}

pub fn actor(actor: &Actor) -> String {
    let via = actor.via.as_ref().map(|via| format!(", impersonated by {via}"));
    let client = actor.client.map(|client| format!(" ({client})"));
    format!("{}{}{}", actor.principal, via.unwrap_or_default(), client.unwrap_or_default())
}

pub fn at_most(count: usize, mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > count {
        let more = lines.len() - (count - 1);
        lines.truncate(count - 1);
        lines.push(format!("… and {more} more"));
    }
    lines
}

/// "1 finding", "2 findings"
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
