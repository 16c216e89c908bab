//! The flags that say how to print a report, and when it is a failure.

use std::io::{BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use crate::model::{Effect, Severity, visible_json};
use crate::query::{Mask, Report};
use crate::report;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
    /// Exit with 2 if a finding is at least this severe
    #[arg(long, default_value = "medium", value_name = "SEVERITY")]
    fail_on: FailOn,
    /// Print low findings in full, not as a count
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pub sensitive: super::sensitive::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
    Csv,
    Github,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Low,
    Medium,
    High,
    Never,
}

impl Args {
    pub fn is_text_or_json(&self) -> bool {
        matches!(self.format, Format::Text | Format::Json)
    }

    pub fn finish(&self, report: Report, mask: Mask) -> anyhow::Result<ExitCode> {
        let report = &self.sensitive.unless_shown(mask).hide(report)?;
        let least_shown = if self.all || self.fail_on == FailOn::Low { Severity::Low } else { Severity::Medium };
        match self.format {
            Format::Text => print(&report::text(report, least_shown)),
            Format::Markdown => print(&report::markdown(report, least_shown)),
            Format::Sarif => print_json(&report::sarif(report, &std::env::current_dir()?)),
            Format::Github => print(&report::github(report, least_shown, &std::env::current_dir()?)),
            Format::Json => print_json(report),
            Format::Csv => print(&report::findings_csv(report)),
        }?;
        // A table has no place for these, and an empty one must not pass for a clean bill.
        if matches!(self.format, Format::Csv) {
            eprint!("{}", report::gaps(report));
        }
        let threshold = match self.fail_on {
            FailOn::Low => Some(Severity::Low),
            FailOn::Medium => Some(Severity::Medium),
            FailOn::High => Some(Severity::High),
            FailOn::Never => None,
        };
        let fails = threshold.is_some_and(|least| {
            report.findings.iter().any(|finding| finding.severity >= least && finding.effect != Some(Effect::Existing))
        });
        Ok(ExitCode::from(match fails {
            _ if !report.errors.is_empty() => 1,
            true => 2,
            false => u8::from(!report.withheld.is_empty()),
        }))
    }
}

/// Colours go only to a terminal, and a reader that has seen enough is no error.
pub fn print(text: &str) -> std::io::Result<()> {
    print_part(text).map(drop)
}

/// The text is never held whole, as it repeats a condition for each grant that has it.
pub fn print_json(value: &impl serde::Serialize) -> std::io::Result<()> {
    let mut out = VisibleJson(BufWriter::new(std::io::stdout().lock()));
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(std::io::Error::from);
    was_read(written.and_then(|()| writeln!(out)).and_then(|()| out.flush())).map(drop)
}

/// serde writes each text in whole characters.
struct VisibleJson<W>(W);

impl<W: Write> Write for VisibleJson<W> {
    fn write(&mut self, json: &[u8]) -> std::io::Result<usize> {
        match str::from_utf8(json) {
            Ok(text) if !text.is_ascii() => self.0.write_all(visible_json(text).as_bytes()),
            _ => self.0.write_all(json),
        }
        .map(|()| json.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

/// Says whether the reader is still there for more.
pub fn print_part(text: &str) -> std::io::Result<bool> {
    was_read(anstream::stdout().lock().write_all(text.as_bytes()))
}

fn was_read(written: std::io::Result<()>) -> std::io::Result<bool> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}
