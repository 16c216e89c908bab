//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::lines;
use crate::detect::explanation;
use crate::model::{Effect, Finding, FindingResource, Kind, Severity};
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
    struct Run { tool: Tool, invocations: [Invocation; 1], results: Vec<Outcome> }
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
        text: text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}"),
    }
}

fn location(involved: &FindingResource, here: &Path) -> Location {
    let physical_location = involved.location.as_ref().zip(involved.source.as_ref()).map(|(at, source)| {
        let path: std::path::PathBuf = Path::new(&source.root).join(&at.file).components().collect();
        let path = crate::backend::tidy(path.strip_prefix(here).unwrap_or(&path));
        let uri = utf8_percent_encode(&path.to_string_lossy(), IN_A_PATH).to_string();
        Physical {
            artifact_location: Artifact { uri },
            region: Region { start_line: at.line, end_line: source.end_line },
        }
    });
    Location {
        physical_location,
        logical_locations: [Logical { fully_qualified_name: involved.resource.to_string(), kind: "resource" }],
    }
}

fn outcome(finding: &Finding, here: &Path) -> Outcome {
    let mut locations: Vec<_> = finding.resources.iter().map(|involved| location(involved, here)).collect();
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
    let notifications =
        errors.chain(notes).map(|(level, text)| Notification { level, message: message(&text) }).collect();
    let run = Run {
        tool: Tool { driver: Driver { name: "flapwatch", version: env!("CARGO_PKG_VERSION"), rules: rules.collect() } },
        invocations: [Invocation {
            execution_successful: report.errors.is_empty() && report.withheld.is_empty(),
            tool_execution_notifications: notifications,
        }],
        results: report.findings.iter().map(|finding| outcome(finding, here)).collect(),
    };
    Log { version: "2.1.0", schema: "https://json.schemastore.org/sarif-2.1.0.json", runs: [run] }
}
