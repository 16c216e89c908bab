//! For a comment on a pull request.

use super::{access, fix, lines, safe};
use crate::model::{Access, Effect, Finding, Severity};
use crate::query::Report;

/// GitHub takes 65,536 characters. The rest is for the closing lines, and for what a pipeline adds.
const ROOM: usize = 55_000;
const LINES: usize = 15;
const ACCESS_LINES: usize = 40;

/// Text in which no mark, tag, link or mention means anything.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in safe(text).chars().take(1500) {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '!' | '$' => out.extend(['\\', c]),
            // GitHub links these even when they are escaped. An empty comment breaks the word.
            '@' | '#' => out.extend([c.to_string(), "<!---->".into()]),
            '/' if out.ends_with(":/") => out.push_str("<!---->/"),
            '.' if out.ends_with("www") => out.push_str("<!---->."),
            c => out.push(c),
        }
    }
    out
}

fn bullets(lines: Vec<String>) -> String {
    lines::at_most(LINES, lines).iter().map(|line| format!("- {}\n", escaped(line))).collect()
}

fn section(finding: &Finding) -> String {
    let effect = if finding.effect == Some(Effect::Existing) { " (not from this plan)" } else { "" };
    let facts = [
        finding.resources.iter().map(lines::resource).collect(),
        super::by_holder(&finding.grants)
            .iter()
            .map(|shown| format!("{} for {}", lines::role(shown), lines::member(shown)))
            .collect(),
        finding
            .grants
            .iter()
            .flat_map(|shown| shown.statements.iter().map(|own| format!("{}: {own}", lines::role(shown))))
            .collect(),
        Vec::from_iter(finding.caveat.clone()),
    ];
    let mut out = format!("### {} `{}`{effect}\n\n{}\n\n", finding.severity, finding.kind, escaped(&finding.summary));
    out.extend(facts.into_iter().map(bullets));
    out += &format!("\n**Fix:** {}\n\n", escaped(&finding.fix.summary));
    for (id, steps) in finding
        .fix
        .options
        .iter()
        .map(|option| (&option.id, fix(finding, option)))
        .filter(|(_, steps)| steps.len() < ROOM / 10)
    {
        let fence = "`".repeat(steps.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        out +=
            &format!("<details><summary>The edits for {id}</summary>\n\n{fence}text\n{steps}{fence}\n\n</details>\n\n");
    }
    out
}

fn access_section(access: &Access) -> String {
    let lines = lines::at_most(ACCESS_LINES, access::lines(access));
    let bullets: String =
        lines.iter().map(|line| format!("- {}\n", escaped(&line.chars().take(300).collect::<String>()))).collect();
    format!("### Access: {}\n\n{bullets}{}", access::tally(access), if lines.is_empty() { "" } else { "\n" })
}

/// Findings below `least` are only counted.
pub fn markdown(report: &Report, least: Severity) -> String {
    let mut out = format!("## flapwatch: {}\n\n", escaped(&lines::tally(report, Severity::Low)));
    let lists = [
        (
            "Could not be read",
            report.errors.iter().map(|error| format!("{}: {}", error.source, error.message)).collect(),
        ),
        ("Fixed by this plan", report.fixed.iter().flatten().map(|finding| finding.summary.clone()).collect()),
        ("Not checked", report.not_checked.iter().map(lines::not_checked).collect::<Vec<_>>()),
    ];
    let short = |lines: Vec<String>| lines.iter().map(|line| line.chars().take(150).collect()).collect();
    let end: String = lists
        .into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(title, lines)| format!("### {title}\n\n{}\n", bullets(short(lines))))
        .collect();
    let end = report.access.as_ref().map(access_section).unwrap_or_default() + &end;
    let shown: Vec<_> = report.findings.iter().filter(|finding| finding.severity >= least).collect();
    for (index, section) in shown.iter().map(|finding| section(finding)).enumerate() {
        if out.len() + section.len() + end.len() > ROOM {
            out += &format!("… and {} more. `--format json` has them all.\n\n", shown.len() - index);
            break;
        }
        out += &section;
    }
    out + &end
}
