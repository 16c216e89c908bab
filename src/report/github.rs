//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::collections::BTreeSet;
use std::path::Path;

use super::places::places;
use super::{access, lines, safe};
use crate::model::{Effect, Finding, Severity};
use crate::query::Report;

/// A line break would start a command of the text's own, and `safe` leaves none.
fn data(text: &str) -> String {
    safe(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// One for each side, as a pull request shows only those in the files that it changes.
fn annotations(finding: &Finding, here: &Path) -> Vec<String> {
    let level = match finding.severity {
        _ if finding.effect == Some(Effect::Existing) => "notice",
        Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "notice",
    };
    let sentences = [Some(format!("{}.", finding.summary)), finding.caveat.clone(), Some(finding.fix.summary.clone())];
    let message = data(&Vec::from_iter(sentences.into_iter().flatten()).join(" "));
    let mut spots = BTreeSet::from_iter(places(finding, here).into_iter().map(|place| {
        format!(",file={},line={},endLine={}", property(&place.file.to_string_lossy()), place.line, place.end_line)
    }));
    spots.extend(spots.is_empty().then(String::new));
    spots
        .iter()
        .map(|spot| format!("::{level} title=flapwatch {} {}{spot}::{message}", finding.kind, finding.id))
        .collect()
}

/// Findings below `least` are only counted.
pub fn github(report: &Report, least: Severity, here: &Path) -> String {
    let findings = report.findings.iter().filter(|finding| finding.severity >= least);
    let errors = report
        .errors
        .iter()
        .map(|own| format!("::error::{}", data(&format!("cannot read {}: {}", own.source, own.message))));
    let notes = report.not_checked.iter().map(|note| format!("not checked: {}", lines::not_checked(note)));
    let access = report.access.iter().flat_map(access::lines).map(|line| format!("access: {line}"));
    // The runner takes its older form of command anywhere in a line.
    let plain = notes.chain(access).chain([lines::tally(report, least)]).map(|line| safe(&line).replace("##[", "## ["));
    findings.flat_map(|finding| annotations(finding, here)).chain(errors).chain(plain).map(|line| line + "\n").collect()
}
