//! Two versions of a document, side by side, with the lines that differ marked.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::cloud::cloud_of;
use crate::model::{Finding, FindingGrant};

const MOST_DOCUMENTS: usize = 5;
const MOST_ROWS: usize = 400;
/// The lines that are kept on each side of a difference. They are enough for most statements.
const CONTEXT: usize = 15;

pub struct Comparison {
    pub name: String,
    pub headings: [&'static str; 2],
    /// None stands for lines that are left out.
    pub rows: Vec<Option<Row>>,
}

pub struct Row {
    pub old: String,
    pub new: String,
    pub differs: bool,
}

pub fn comparisons(finding: &Finding) -> Vec<Comparison> {
    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for shown in finding.grants.iter().filter(|shown| shown.grant.document().is_some()) {
        slots.entry((&shown.scope, shown.grant.slot())).or_default().push(shown);
    }
    slots.into_values().filter_map(|versions| of_one_document(finding, versions)).take(MOST_DOCUMENTS).collect()
}

fn of_one_document(finding: &Finding, mut versions: Vec<&FindingGrant>) -> Option<Comparison> {
    versions.sort_by_key(|shown| (shown.versus.is_none(), shown.present != Some(true)));
    let text = |shown: &FindingGrant| Some(shown.grant.document()?.expression.clone());
    let newer = versions.first()?;
    let older = newer.versus.clone().or_else(|| text(versions.get(1)?))?;
    let is_live = newer.present == Some(true) && !finding.status.has_ended();
    let headings = match (finding.fight, is_live) {
        (true, true) => ["The other version", "Live now"],
        (true, false) => ["One version", "The other"],
        (false, true) => ["Before", "Live now"],
        (false, false) => ["Before", "After"],
    };
    let rows = Some(rows(&lines(&older), &lines(&text(newer)?))).filter(|rows| !rows.is_empty())?;
    Some(Comparison { name: cloud_of(&newer.scope).documents().name(&newer.scope, &newer.grant), headings, rows })
}

/// One value to a line. Commas are dropped, as one that is added would mark a value that has not changed.
fn lines(document: &str) -> Vec<String> {
    let pretty = serde_json::from_str::<serde_json::Value>(document).map(|json| format!("{json:#}"));
    pretty.as_deref().unwrap_or(document).lines().map(|line| line.trim_end_matches(',').to_owned()).collect()
}

fn rows(old: &[String], new: &[String]) -> Vec<Option<Row>> {
    let (mut rows, mut shown_to) = (Vec::new(), 0);
    for step in group_diff_ops(capture_diff_slices(Algorithm::Patience, old, new), CONTEXT).into_iter().flatten() {
        let (tag, in_old, in_new) = step.as_tag_tuple();
        if in_old.start > shown_to {
            rows.push(None);
        }
        shown_to = shown_to.max(in_old.end);
        let (old, new) = (&old[in_old], &new[in_new]);
        let line = |lines: &[String], index: usize| lines.get(index).cloned().unwrap_or_default();
        let row = |index| Some(Row { old: line(old, index), new: line(new, index), differs: tag != DiffTag::Equal });
        rows.extend((0..old.len().max(new.len())).map(row));
    }
    if rows.len() > MOST_ROWS || (!rows.is_empty() && shown_to < old.len()) {
        rows.truncate(MOST_ROWS);
        rows.push(None);
    }
    rows
}
