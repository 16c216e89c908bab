//! The parts of a finding, a line each, as every format words them.

use std::collections::BTreeSet;

use crate::cloud::{cloud_of, short, short_member};
use crate::model::{
    Actor, DeclaredGrant, Effect, Finding, FindingGrant, FindingResource, GroupSize, Hit, Kind, NotChecked, Occasion,
    Scope, Severity, Side, Via,
};
pub use crate::model::{at_most, counted};
use crate::query::Report;

const STATEMENTS: usize = 6;

pub fn resource(shown: &FindingResource) -> String {
    let verb = match shown.side {
        Side::Removes => "removes",
        Side::Declares => "declares",
        Side::Both => "declares and removes",
    };
    let at = shown.location.as_ref().map(|at| format!(", at {}:{}", at.file, at.line));
    let Some(call) = &shown.call else { return format!("{} {verb}{}", shown.resource, at.unwrap_or_default()) };
    let lost = if call.input.is_none() { "; which input makes it could not be told" } else { "" };
    format!(
        "{call} in state {} {verb}, through {}{}{lost}",
        shown.resource.state,
        shown.resource.address,
        at.unwrap_or_default()
    )
}

pub fn role(shown: &FindingGrant) -> String {
    shown.grant.role_label(shown.role_name.as_deref())
}

/// In full, after its name if it is an id.
pub fn member(shown: &FindingGrant) -> String {
    match shown.who.member_name {
        Some(_) => format!("{}, {}", shown.who.label(""), shown.grant.member),
        None => shown.who.label(shown.grant.member.as_str()),
    }
}

/// A row of `lint --grants`.
pub fn declared(row: &DeclaredGrant) -> String {
    const UNKNOWN: &str = "(not known)";
    let role = row.role_name.as_deref().or(row.role.as_ref().map(|role| role.as_str())).unwrap_or(UNKNOWN);
    let condition = row.condition.as_ref().map(|own| own.name()).or(row
        .unknown
        .iter()
        .any(|own| own == "condition")
        .then_some(UNKNOWN));
    let condition = condition.map(|name| format!(" [{name}]")).unwrap_or_default();
    let member = row.member.as_ref().map_or(UNKNOWN, |member| member.as_str());
    let scope = row.scope.as_ref().map_or(UNKNOWN.to_owned(), crate::cloud::short);
    format!("{member} has {role}{condition} on {scope}, by {} in {}", row.address, row.state)
}

/// "not held now; added 2, removed 3"
pub fn standing(shown: &FindingGrant) -> String {
    let as_of = shown.last_read.map_or("now".into(), |at| format!("when last read, at {at}"));
    let now = match shown.present {
        Some(true) if shown.role_is_void => format!("held {as_of}, but the role is deleted or disabled"),
        Some(true) => format!("held {as_of}"),
        Some(false) if shown.no_access_lost => format!("not this version {as_of}, and no access is lost"),
        Some(false) => format!("not held {as_of}"),
        None => "not read".into(),
    };
    let counts = (shown.adds + shown.removes > 0).then(|| format!("added {}, removed {}", shown.adds, shown.removes));
    [vec![now], Vec::from_iter(counts), hit(&shown.scope, &shown.hit)].concat().join("; ")
}

/// What only this document says.
pub fn statements(shown: &FindingGrant) -> Vec<String> {
    at_most(STATEMENTS, shown.statements.clone())
}

pub fn actor(actor: &Actor) -> String {
    let via = actor.via.as_ref().map(|via| format!(", via {via}"));
    let client = actor.client.map(|client| format!(" ({client})"));
    format!(
        "{}{}{}",
        actor.name.as_ref().unwrap_or(&actor.principal),
        via.unwrap_or_default(),
        client.unwrap_or_default()
    )
}

/// "at 2026-12-01T09:00:00Z", or "between A and B" where only two reads tell.
pub fn when(occasion: &Occasion) -> String {
    match occasion.between {
        Some((after, before)) => format!("between {after} and {before}"),
        None => format!("at {}", occasion.at),
    }
}

/// "by kim@example.com (terraform) in an apply of app (serial 7, run by kim)". It is empty if neither is known.
pub fn by_whom(occasion: &Occasion) -> String {
    let by = occasion.actor.iter().map(|who| format!("by {}", actor(who)));
    let apply = occasion.state.iter().zip(occasion.serial).map(|(state, serial)| {
        let facts =
            [vec![format!("serial {serial}")], occasion.author.words(), Vec::from_iter(occasion.author.url.clone())];
        format!("in an apply of {state} ({})", facts.concat().join(", "))
    });
    by.chain(apply).collect::<Vec<_>>().join(" ")
}

/// When, and by whom.
pub fn occasion(occasion: &Occasion) -> String {
    format!("{} {}", when(occasion), by_whom(occasion)).trim_end().to_owned()
}

pub fn not_checked(note: &NotChecked) -> String {
    format!("{} ({}): {}", note.what, note.count, note.why)
}

/// "3 findings: 1 high, 2 low"
pub fn tally(report: &Report, least: Severity) -> String {
    let counts = [Severity::High, Severity::Medium, Severity::Low].into_iter().filter_map(|severity| {
        let count = report.findings.iter().filter(|finding| finding.severity == severity).count();
        let folded = if severity < least { " (--all shows them)" } else { "" };
        (count > 0).then(|| format!("{count} {severity}{folded}"))
    });
    let findings = match report.findings.len() {
        0 if !report.withheld.is_empty() => "no verdict yet".to_owned(),
        0 if !report.errors.is_empty() => "no findings in what was read".to_owned(),
        0 => "no findings".to_owned(),
        count => format!("{}: {}", counted(count, "finding"), counts.collect::<Vec<_>>().join(", ")),
    };
    let old = report.findings.iter().filter(|finding| finding.effect == Some(Effect::Existing)).count();
    let findings = if old > 0 { format!("{findings}; {old} not from this plan") } else { findings };
    let findings = match undeclared_owners(report) {
        0 => findings,
        count => format!("{findings}; {}", counted(count, "undeclared owner")),
    };
    let findings = match report.withheld.len() {
        0 => findings,
        count => format!("{findings}; an apply is under way on {}, so scan again after it", counted(count, "state")),
    };
    let findings = match &report.roots {
        Some(roots) => format!("{findings}; {} judged from code alone", counted(roots.len(), "root module")),
        None => findings,
    };
    match report.errors.len() {
        0 => findings,
        count => format!("{findings}; {} could not be read", counted(count, "source")),
    }
}

/// Most of them are in low findings, which are folded away.
fn undeclared_owners(report: &Report) -> usize {
    let is_undeclared =
        |finding: &&Finding| matches!(finding.kind, Kind::Unmanaged | Kind::Unexpected) && finding.effect.is_none();
    let is_an_edit = |finding: &&Finding| finding.kind == Kind::Unexpected && finding.severity < Severity::High;
    let has_documents = |finding: &&Finding| finding.grants.iter().any(|shown| shown.grant.document().is_some());
    let findings = report.findings.iter().filter(is_undeclared).filter(|own| !(is_an_edit(own) && has_documents(own)));
    let grants = findings.flat_map(|finding| &finding.grants);
    let owners =
        grants.filter(|shown| shown.present == Some(true) && cloud_of(&shown.scope).traits(&shown.grant).is_admin);
    BTreeSet::from_iter(owners.map(|shown| (&shown.scope, &shown.grant.member))).len()
}

/// "through ops@example.com in all@example.com from folders/1". It is empty for a member's own grant.
pub fn via(scope: &Scope, via: &[Via]) -> String {
    let (mut from, mut groups) = (None, Vec::new());
    for step in via {
        match step {
            Via::Scope { scope } => from = Some(format!("from {}", short(scope))),
            Via::Group { member, who } => groups.insert(0, short_member(scope, member, who)),
        }
    }
    let through = (!groups.is_empty()).then(|| format!("through {}", groups.join(" in ")));
    Vec::from_iter(through.into_iter().chain(from)).join(" ")
}

/// How many a group is, and how else the member holds the role.
pub fn hit(scope: &Scope, hit: &Hit) -> Vec<String> {
    let size = hit.group_size.map(|GroupSize { people, others, is_whole }| {
        let others = if others > 0 { format!(" and {}", counted(others, "other principal")) } else { String::new() };
        match (is_whole, people, others.is_empty()) {
            (false, 0, true) => "the group's members are not known".to_owned(),
            (_, 1, _) => format!("the group is {}1 person{others}", if is_whole { "" } else { "at least " }),
            _ => format!("the group is {}{people} people{others}", if is_whole { "" } else { "at least " }),
        }
    });
    let ways =
        hit.still_holds.iter().map(|way| if way.is_empty() { "by a grant of its own".into() } else { via(scope, way) });
    let still =
        (!hit.still_holds.is_empty()).then(|| format!("still holds this role {}", Vec::from_iter(ways).join(", and ")));
    size.into_iter().chain(still).collect()
}
