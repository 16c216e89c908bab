//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::places::{Place, places};
use super::{access, lines};
use crate::detect::explanation;
use crate::model::{Access, Effect, Finding, Kind, Severity, visible};
use crate::query::Report;

/// Stands for the file of a finding that has no code.
const NO_FILE: &str = "not-in-this-repository";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

macro_rules! objects {
    ($(struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct $name { $($(#[$attribute])* $field: $type),* }
    )*};
}

objects! {
    struct Log { version: &'static str, #[serde(rename = "$schema")] schema: &'static str, runs: [Run; 1] }
    struct Run { tool: Tool, invocations: [Invocation; 1], results: Vec<Outcome>,
        #[serde(skip_serializing_if = "Option::is_none")] properties: Option<Properties> }
    struct Properties { access: Access }
    struct Tool { driver: Driver }
    struct Driver { name: &'static str, version: &'static str, rules: Vec<Rule> }
    struct Rule { id: Kind, short_description: Text, full_description: Text, help: Text }
    struct Text { text: String }
    struct Invocation { execution_successful: bool, tool_execution_notifications: Vec<Notification> }
    struct Notification { level: &'static str, message: Text }
    struct Outcome {
        rule_id: Kind,
        level: &'static str,
        message: Text,
        locations: Vec<Location>,
        related_locations: Vec<Location>,
        partial_fingerprints: BTreeMap<&'static str, String>,
        #[serde(skip_serializing_if = "Option::is_none")] baseline_state: Option<&'static str>,
    }
    struct Location { physical_location: Physical, logical_locations: Vec<Logical> }
    struct Physical { artifact_location: Artifact, region: Region }
    struct Artifact { uri: String }
    struct Region { start_line: usize, end_line: usize }
    struct Logical { fully_qualified_name: String, kind: &'static str }
}

/// In a message, `[text](target)` would be a link and `{0}` a placeholder.
fn message(text: &str) -> Text {
    Text {
        text: visible(text)
            .replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]")
            .replace('{', "{{")
            .replace('}', "}}"),
    }
}

fn location(file: &str, start_line: usize, end_line: usize, names: Vec<String>) -> Location {
    let uri = utf8_percent_encode(file, IN_A_PATH).to_string();
    Location {
        physical_location: Physical { artifact_location: Artifact { uri }, region: Region { start_line, end_line } },
        logical_locations: names
            .into_iter()
            .map(|name| Logical { fully_qualified_name: name, kind: "resource" })
            .collect(),
    }
}

/// GitHub refuses a whole file for one location with no file. So what has no code is only named, in the first location.
fn locations(finding: &Finding, here: &Path) -> Vec<Location> {
    let places = places(finding, here);
    let placed: BTreeSet<_> = places.iter().map(|place| place.resource).collect();
    let others = finding.resources.iter().map(|involved| &involved.resource).filter(|own| !placed.contains(own));
    let mut others = Vec::from_iter(others.map(ToString::to_string));
    if places.is_empty() {
        others.push(finding.scope.to_string());
        return vec![location(NO_FILE, 1, 1, others)];
    }
    let each = places.iter().map(|Place { resource, file, line, end_line }| {
        let names = [vec![resource.to_string()], std::mem::take(&mut others)].concat();
        location(&file.to_string_lossy(), *line, *end_line, names)
    });
    each.collect()
}

fn outcome(finding: &Finding, here: &Path) -> Outcome {
    let mut locations = locations(finding, here);
    Outcome {
        rule_id: finding.kind,
        level: match finding.severity {
            Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "note",
        },
        message: message(&format!("{}. {}", finding.summary, finding.fix.summary)),
        related_locations: locations.split_off(1),
        locations,
        partial_fingerprints: BTreeMap::from([("flapwatch/v1", finding.id.to_string())]),
        baseline_state: finding.effect.map(|effect| if effect == Effect::Introduced { "new" } else { "unchanged" }),
    }
}

/// Paths are relative to `here` where they lie under it.
pub fn sarif(report: &Report, here: &Path) -> impl Serialize + use<> {
    let rules = report.findings.iter().map(|finding| finding.kind).collect::<BTreeSet<_>>().into_iter().map(|kind| {
        let rule = explanation(kind);
        Rule {
            id: kind,
            short_description: message(rule.what),
            full_description: message(rule.why),
            help: message(rule.action),
        }
    });
    let errors = report.errors.iter().map(|error| ("error", format!("{}: {}", error.source, error.message)));
    let notes = report.not_checked.iter().map(|note| ("note", format!("not checked: {}", lines::not_checked(note))));
    let access = report.access.iter().flat_map(access::lines).map(|line| ("note", format!("access: {line}")));
    let notifications = errors
        .chain(notes)
        .chain(access)
        .map(|(level, text)| Notification { level, message: message(&text) })
        .collect();
    let run = Run {
        tool: Tool { driver: Driver { name: "flapwatch", version: env!("CARGO_PKG_VERSION"), rules: rules.collect() } },
        invocations: [Invocation {
            execution_successful: report.errors.is_empty() && report.withheld.is_empty(),
            tool_execution_notifications: notifications,
        }],
        results: report.findings.iter().map(|finding| outcome(finding, here)).collect(),
        properties: report.access.clone().map(|access| Properties { access }),
    };
    Log { version: "2.1.0", schema: "https://json.schemastore.org/sarif-2.1.0.json", runs: [run] }
}
