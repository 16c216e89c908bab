//! CSV, as a spreadsheet opens it.

use std::collections::BTreeSet;

use super::{lines, safe};
use crate::query::Report;

/// A spreadsheet cuts a cell at 32,767 characters.
const MOST_IN_A_CELL: usize = 100;
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn csv_rows<Row: IntoIterator<Item: AsRef<str>>>(rows: impl IntoIterator<Item = Row>) -> String {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::Any(b'\n')).from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.into_iter().map(|cell| as_text(cell.as_ref())))
            .expect("all rows have the same columns");
    }
    String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("the cells are text")
}

/// An apostrophe before a cell keeps a spreadsheet from running it.
fn as_text(cell: &str) -> String {
    let cell = safe(cell);
    if cell.trim_start().starts_with(FORMULA_STARTS) { format!("'{cell}") } else { cell }
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items = BTreeSet::from_iter(items.into_iter().map(|item| item.to_string()));
    lines::at_most(MOST_IN_A_CELL, Vec::from_iter(items)).join("; ")
}

/// A row for each finding. If there is none, each source that could not be read has one, so that an empty file is a clean bill.
pub fn findings_csv(Report { findings, errors, .. }: &Report) -> String {
    let header = [
        "id",
        "kind",
        "cause",
        "severity",
        "status",
        "scope",
        "summary",
        "roles",
        "members",
        "resources",
        "actors",
        "fix",
        "first_seen",
        "last_seen",
    ];
    let rows = findings.iter().map(|finding| {
        [
            finding.id.to_string(),
            finding.kind.to_string(),
            joined(finding.cause),
            finding.severity.to_string(),
            finding.status.to_string(),
            finding.scope.to_string(),
            finding.summary.clone(),
            joined(finding.grants.iter().map(lines::role)),
            joined(finding.grants.iter().map(lines::member)),
            joined(finding.resources.iter().map(|involved| &involved.resource)),
            joined(finding.actors.iter().map(lines::actor)),
            finding.fix.summary.clone(),
            finding.first_seen.to_string(),
            finding.last_seen.to_string(),
        ]
    });
    let unread = errors.iter().filter(|_| findings.is_empty()).map(|error| {
        header.map(|column| match column {
            "kind" => "error".to_owned(),
            "scope" => error.source.clone(),
            "summary" => error.message.clone(),
            _ => String::new(),
        })
    });
    csv_rows([header]) + &csv_rows(rows.chain(unread))
}
