//! The pages of a search as one document, written a page at a time so that no list is ever in memory whole.

use std::marker::PhantomData;

use serde::Serialize;

use super::csv::csv_rows;
use super::{Row, lines, safe};
use crate::model::{NotChecked, visible_json};
use crate::query::{NOT_FOLLOWED, Page, Report};

const MOST_NOTES_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
    Csv,
}

pub struct Listing<P> {
    format: ListFormat,
    /// None until the first page.
    rows: Option<usize>,
    /// Nothing but this text reaches the reader, so a table must have the notes in it.
    stands_alone: bool,
    /// A table then has a column more.
    is_effective: bool,
    not_checked: Vec<NotChecked>,
    pages: PhantomData<fn(P)>,
}

impl<P: Page<Row: Row>> Listing<P> {
    pub fn new(format: ListFormat) -> Self {
        Self {
            format,
            rows: None,
            stands_alone: false,
            is_effective: false,
            not_checked: Vec::new(),
            pages: PhantomData,
        }
    }

    pub fn standing_alone(self) -> Self {
        Self { stands_alone: true, ..self }
    }

    /// The text that this page adds.
    pub fn add(&mut self, page: &P) -> String {
        let (earlier, rows) = (self.rows.unwrap_or(0), page.parts().0);
        self.is_effective = page.is_effective();
        let mut text = match self.format {
            ListFormat::Json if self.rows.is_none() => page.json_start(),
            ListFormat::Csv if self.rows.is_none() => csv_rows([self.with_via(P::Row::COLUMNS.to_vec(), || "via")]),
            _ => String::new(),
        };
        match self.format {
            ListFormat::Text => text.extend(rows.iter().map(|row| safe(&row.line()) + "\n")),
            ListFormat::Csv => text += &csv_rows(rows.iter().map(|row| self.with_via(row.cells(), || row.via_cell()))),
            ListFormat::Json => {
                text.extend(
                    (earlier..)
                        .zip(rows)
                        .map(|(index, row)| format!("{}{}", if index > 0 { "," } else { "" }, json(row))),
                );
            }
        }
        self.rows = Some(earlier + rows.len());
        self.not_checked.extend_from_slice(page.parts().1);
        text
    }

    /// It stands before the note, which is last in a table of grants.
    fn with_via<T>(&self, mut cells: Vec<T>, via: impl FnOnce() -> T) -> Vec<T> {
        if self.is_effective {
            cells.insert(cells.len() - 1, via());
        }
        cells
    }

    /// What follows the last page.
    pub fn end(&self) -> String {
        let rows = self.rows.unwrap_or(0);
        match self.format {
            ListFormat::Json => format!("],\"not_checked\":{},\"next\":null}}\n", json(&self.not_checked)),
            // A header alone would say that nothing was held, when nothing is known.
            ListFormat::Csv => {
                // The note that every plain answer has would be a row that is no grant in every table.
                let has_a_row = |note: &&NotChecked| rows == 0 || (self.stands_alone && note.what != NOT_FOLLOWED);
                csv_rows(self.not_checked.iter().filter(has_a_row).map(|note| {
                    let cell = |column: &&str| match *column {
                        "scope" => note.what.as_str(),
                        "note" => &note.why,
                        _ => "",
                    };
                    self.with_via(P::Row::COLUMNS.iter().map(cell).collect(), || "")
                }))
            }
            ListFormat::Text => {
                let tally = match (rows, self.not_checked.iter().all(|note| note.what == NOT_FOLLOWED)) {
                    (0, true) => format!("no {} matches", P::Row::NOUN),
                    (0, false) => format!("no {} matches in what is known", P::Row::NOUN),
                    _ => lines::counted(rows, P::Row::NOUN),
                };
                format!("{}{tally}\n", self.notes())
            }
        }
    }

    /// What could not be told, a line each.
    pub fn notes(&self) -> String {
        notes(&self.not_checked)
    }
}

pub fn notes(not_checked: &[NotChecked]) -> String {
    let all = lines::at_most(MOST_NOTES_SHOWN, not_checked.iter().map(lines::not_checked).collect());
    all.iter().map(|note| format!("not checked: {}\n", safe(note))).collect()
}

/// What a report could not read or judge, for a format that has no place for it.
pub fn gaps(report: &Report) -> String {
    let errors = report
        .errors
        .iter()
        .map(|error| safe(&format!("error: cannot read {}: {}", error.source, error.message)) + "\n");
    errors.collect::<String>() + &notes(&report.not_checked)
}

fn json(value: &impl Serialize) -> String {
    visible_json(&serde_json::to_string(value).expect("an answer is plain data"))
}
