//! For a terminal, in the manner of a compiler's diagnostics.

use std::collections::HashMap;
use std::fmt::{Result, Write};

use anstyle::{AnsiColor, Style};

use super::{access, by_holder, lines};
use crate::model::{Effect, Finding, FixOption, Severity, is_invisible};
use crate::query::Report;

const WIDTH: usize = 110;
const LINES: usize = 20;
const ACCESS_LINES: usize = 200;
/// With more blocks than this, their lines are left out.
const BLOCKS: usize = 4;
const BOLD: Style = Style::new().bold();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const CYAN: Style = AnsiColor::Cyan.on_default().bold();

/// Text that cannot move the cursor, change the colours or reverse the line.
pub fn safe(text: &str) -> String {
    let is_control = |c: char| c.is_control() || is_invisible(c);
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Findings below `least` are only counted.
pub fn text(report: &Report, least: Severity) -> String {
    let mut out = String::new();
    write_report(&mut out, report, least).expect("a string takes any write");
    out
}

fn write_report(out: &mut String, report: &Report, least: Severity) -> Result {
    for row in report.grants.iter().flatten() {
        writeln!(out, "{}", safe(&lines::declared(row)))?;
    }
    let mut advised = HashMap::new();
    for finding in report.findings.iter().filter(|finding| finding.severity >= least) {
        // Where `fix` has the edits, findings of one cause differ in their advice only by the names.
        let own_words = finding.fix.options.is_empty().then_some(&finding.fix.summary);
        let options = Vec::from_iter(finding.fix.options.iter().map(|option| &option.id));
        let first = *advised.entry((finding.cause, options, own_words)).or_insert(&finding.id);
        let advice = if *first == finding.id { finding.fix.summary.clone() } else { format!("as for {first} above") };
        write_finding(out, finding, &advice, report.roots.is_none())?;
    }
    for error in &report.errors {
        writeln!(out, "{RED}error{RED:#}{BOLD}: cannot read {}{BOLD:#}", safe(&error.source))?;
        note(out, "cause", &error.message)?;
        if let Some(at) = error.last_success {
            note(out, "note", &format!("its last good read, at {at}, stands"))?;
        }
        writeln!(out)?;
    }
    for finding in report.fixed.iter().flatten() {
        writeln!(out, "{GREEN}fixed[{}]{GREEN:#}: {}", finding.kind, safe(&finding.summary))?;
    }
    if let Some(access) = &report.access {
        writeln!(out, "{BOLD}access{BOLD:#}: {}", access::tally(access))?;
        lines::at_most(ACCESS_LINES, access::lines(access))
            .iter()
            .try_for_each(|line| writeln!(out, "  {}", safe(line)))?;
    }
    for unchecked in &report.not_checked {
        writeln!(out, "{CYAN}not checked{CYAN:#}: {}", safe(&lines::not_checked(unchecked)))?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", lines::tally(report, least))
}

/// `is_live` is false where no cloud is asked at all.
fn write_finding(out: &mut String, finding: &Finding, advice: &str, is_live: bool) -> Result {
    let colour = match finding.severity {
        Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low => CYAN,
    };
    let label = format!("{}[{}]", finding.severity, finding.kind);
    let summary = wrap(&format!("{label}: {}", finding.summary), "    ");
    writeln!(out, "{colour}{label}{colour:#}{BOLD}{}{BOLD:#}", &summary[label.len()..])?;
    writeln!(out, " {GUTTER}-->{GUTTER:#} {}", safe(finding.scope.as_str()))?;
    let mut grants = Vec::new();
    for same in by_holder(&finding.grants).chunk_by(|a, b| lines::role(a) == lines::role(b)) {
        grants.push(lines::role(&same[0]));
        grants.extend(same.iter().map(|shown| match is_live && finding.effect.is_none() {
            true => format!("  {}: {}", lines::member(shown), lines::standing(shown)),
            false if shown.hit == Default::default() => format!("  {}", lines::member(shown)),
            false => format!("  {}: {}", lines::member(shown), lines::hit(&shown.scope, &shown.hit).join("; ")),
        }));
        grants.extend(lines::statements(&same[0]).iter().map(|statement| format!("    {statement}")));
    }
    // Instances of one block share its lines.
    let mut blocks = Vec::new();
    for same in finding.resources.chunk_by(|a, b| {
        a.location.is_none() && b.location.is_none() || (&a.location, &a.source) == (&b.location, &b.source)
    }) {
        let mut block = lines::at_most(LINES, same.iter().map(lines::resource).collect());
        // The lines of a module's own code are nothing that its caller can change.
        if let Some((at, source)) = same[0]
            .location
            .as_ref()
            .zip(same[0].source.as_ref())
            .filter(|_| same[0].call.is_none() || finding.kind.is_about_code())
        {
            block.extend(
                source
                    .text
                    .lines()
                    .zip(at.line..)
                    .map(|(text, number)| format!("{number:>5}  {}", text.replace('\t', "  "))),
            );
        }
        blocks.push(block);
    }
    if blocks.len() > BLOCKS {
        blocks = vec![lines::at_most(LINES, finding.resources.iter().map(lines::resource).collect())];
    }
    blocks.extend((!finding.kind.is_about_code()).then(|| lines::at_most(LINES, grants)));
    for block in blocks {
        for (index, line) in block.iter().enumerate() {
            if index == 0 {
                writeln!(out, "  {GUTTER}|{GUTTER:#}")?;
            }
            writeln!(out, "  {GUTTER}|{GUTTER:#} {}", safe(line))?;
        }
    }
    writeln!(out, "  {GUTTER}|{GUTTER:#}")?;
    for actor in lines::at_most(LINES, finding.actors.iter().map(lines::actor).collect()) {
        note(out, "changed by", &actor)?;
    }
    if let Some(caveat) = &finding.caveat {
        note(out, "note", caveat)?;
    }
    if finding.effect == Some(Effect::Existing) {
        note(out, "note", "this was so before the plan, and does not fail the check")?;
    }
    note(out, "fix", advice)?;
    if !finding.fix.options.is_empty() {
        let plan = if finding.effect.is_some() { " --plan STATE=PLAN.json" } else { "" };
        let can_write = finding.fix.options.iter().any(FixOption::can_be_written);
        let write = if can_write { ", and --write makes them" } else { "" };
        note(out, "help", &format!("`flapwatch fix {}{plan}` prints the edits{write}", finding.id))?;
    }
    if finding.can_be_adopted() && finding.grants.iter().any(|shown| shown.tool.is_none()) {
        note(out, "help", &format!("`flapwatch adopt {}` prints the Terraform for this", finding.id))?;
    }
    let cause = finding.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    note(out, "id", &format!("{}{cause}", finding.id))?;
    writeln!(out)
}

fn note(out: &mut String, label: &str, text: &str) -> Result {
    let wrapped = wrap(&format!("  = {label}: {text}"), "    ");
    writeln!(out, "  {GUTTER}={GUTTER:#} {BOLD}{label}{BOLD:#}{}", wrapped.get(4 + label.len()..).unwrap_or_default())
}

/// Names and addresses stay whole, so that they can be copied.
pub fn wrap(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH).subsequent_indent(indent).break_words(false);
    textwrap::fill(&safe(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}
