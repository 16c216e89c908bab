//! Two versions of a document, side by side, with the lines that differ marked.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use similar::{Algorithm, capture_diff_slices};

use crate::cloud::cloud_of;
use crate::model::{Cause, Finding, FindingGrant, Kind};

const MOST_DOCUMENTS: usize = 5;
const MOST_ROWS: usize = 400;
/// The lines that are kept on each side of a difference. They are enough for most statements.
const CONTEXT: usize = 8;

pub struct Comparison {
    pub name: String,
    pub headings: [&'static str; 2],
    /// None stands for lines that are left out.
    pub rows: Vec<Option<Row>>,
}

pub struct Row {
    pub old: String,
    pub new: String,
}

impl Row {
    pub fn differs(&self) -> bool {
        self.old != self.new
    }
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
    let shown = versions.first()?;
    let (own, other) = (text(shown)?, shown.versus.clone().or_else(|| text(versions.get(1)?))?);
    // Such a finding is about the version that went, and any other about the one that came.
    let is_about_the_old = finding.kind == Kind::Revoked || finding.cause == Some(Cause::PrincipalReplaced);
    let [older, newer] = if is_about_the_old { [own, other] } else { [other, own] };
    let is_live = !is_about_the_old && shown.present == Some(true) && !finding.status.has_ended();
    let headings = match (finding.fight, is_live) {
        (true, true) => ["The other version", "Live now"],
        (true, false) => ["One version", "The other"],
        (false, true) => ["Before", "Live now"],
        (false, false) => ["Before", "After"],
    };
    let rows = Some(rows(&older, &newer)).filter(|rows| rows.iter().any(Option::is_some))?;
    Some(Comparison { name: cloud_of(&shown.scope).documents().name(&shown.scope, &shown.grant), headings, rows })
}

/// The lines that differ, with those around them.
fn rows(old: &str, new: &str) -> Vec<Option<Row>> {
    let [old, new] = [old, new].map(|text| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)));
    let mut all = Vec::new();
    compare(&mut all, "", [Some(&old), Some(&new)]);
    all.retain(|row| !(row.old.is_empty() && row.new.is_empty()));
    let is_near = |index: usize| {
        all[index.saturating_sub(CONTEXT)..].iter().take(index.min(CONTEXT) + CONTEXT + 1).any(Row::differs)
    };
    let are_shown = Vec::from_iter((0..all.len()).map(is_near));
    let mut rows = Vec::from_iter(all.into_iter().zip(are_shown).map(|(row, is_shown)| is_shown.then_some(row)));
    rows.dedup_by(|one, other| one.is_none() && other.is_none());
    if rows.len() > MOST_ROWS {
        rows.splice(MOST_ROWS.., [None]);
    }
    rows
}

/// Goes by the structure, so that a statement is marked as a whole. `start` is the indented key or dash of the values.
fn compare(rows: &mut Vec<Row>, start: &str, sides: [Option<&Value>; 2]) {
    let mut add = |text: &dyn Fn(&Value) -> String| {
        let [old, new] = sides.map(|side| side.map(text).unwrap_or_default());
        rows.push(Row { old, new });
    };
    let indent = if start.is_empty() { String::new() } else { " ".repeat(start.len() - start.trim_start().len() + 2) };
    let present = || sides.into_iter().flatten();
    if present().all(Value::is_object) {
        add(&|_| start.to_owned());
        for key in BTreeSet::from_iter(present().filter_map(Value::as_object).flat_map(|fields| fields.keys())) {
            compare(rows, &format!("{indent}{key}:"), sides.map(|side| side?.get(key)));
        }
    } else if present().all(Value::is_array) && present().any(|list| only_text(list).is_none()) {
        add(&|_| start.to_owned());
        let [old, new] = sides.map(|side| side.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
        let [old_texts, new_texts] = [old, new].map(|items| Vec::from_iter(items.iter().map(Value::to_string)));
        for step in capture_diff_slices(Algorithm::Patience, &old_texts, &new_texts) {
            let (old, new) = (&old[step.old_range()], &new[step.new_range()]);
            (0..old.len().max(new.len()))
                .for_each(|at| compare(rows, &format!("{indent}-"), [old.get(at), new.get(at)]));
        }
    } else {
        add(&|value| format!("{start} {}", only_text(value).map_or_else(|| value.to_string(), str::to_owned)));
    }
}

/// A text, or a list of just one.
fn only_text(value: &Value) -> Option<&str> {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => only.as_str(),
        _ => value.as_str(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_statement_that_starts_as_the_next_does_is_marked_alone_and_whole() {
        let allow = r#"{"Action": ["s3:Get"], "Effect": "Allow"}"#;
        let old = format!(r#"{{"Statement": [{{"Action": ["s3:Get"], "Effect": "Deny"}}, {allow}]}}"#);
        let rows = super::rows(&old, &format!(r#"{{"Statement": [{allow}]}}"#)).into_iter().flatten();
        let lines = Vec::from_iter(rows.map(|row| (row.differs(), row.old.trim().to_owned())));
        let statement = |differs, effect| ["-", "Action: s3:Get", effect].map(|line| (differs, line.to_owned()));
        assert_eq!(lines[1..], [statement(true, "Effect: Deny"), statement(false, "Effect: Allow")].concat());
    }
}
