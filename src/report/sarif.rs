//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::{access, lines};
use crate::detect::explanation;
use crate::model::{Access, Effect, Finding, FindingResource, Kind, Severity, visible};
use crate::query::Report;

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
    struct Location { #[serde(skip_serializing_if = "Option::is_none")] physical_location: Option<Physical>,
        logical_locations: [Logical; 1] }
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

/// The call, and then the block itself.
fn locations(involved: &FindingResource, here: &Path) -> Vec<Location> {
    let physical = |root: &str, file: &str, start_line, end_line| {
        let path: std::path::PathBuf = Path::new(root).join(file).components().collect();
        let path = crate::evaluate::tidy(path.strip_prefix(here).unwrap_or(&path));
        let uri = utf8_percent_encode(&path.to_string_lossy(), IN_A_PATH).to_string();
        Physical { artifact_location: Artifact { uri }, region: Region { start_line, end_line } }
    };
    let call = involved.call.as_ref().map(|call| physical(&call.root, &call.file, call.line, call.line));
    let block = involved.location.as_ref().zip(involved.source.as_ref());
    let block = block.map(|(at, source)| physical(&source.root, &at.file, at.line, source.end_line));
    let location = |physical_location| Location {
        physical_location,
        logical_locations: [Logical { fully_qualified_name: involved.resource.to_string(), kind: "resource" }],
    };
    match (call, block) {
        (Some(call), Some(block)) => vec![location(Some(call)), location(Some(block))],
        (call, block) => vec![location(call.or(block))],
    }
}

fn outcome(finding: &Finding, here: &Path) -> Outcome {
    let mut resources: Vec<_> = finding.resources.iter().collect();
    resources.sort_by_key(|involved| involved.call.is_none());
    let mut locations: Vec<_> = resources.into_iter().flat_map(|involved| locations(involved, here)).collect();
    locations.sort_by_key(|location| location.physical_location.is_none());
    if locations.is_empty() {
        let scope = Logical { fully_qualified_name: finding.scope.to_string(), kind: "resource" };
        locations.push(Location { physical_location: None, logical_locations: [scope] });
    }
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
