//! An option's edits, as steps for a person.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::safe;
use crate::model::{Argument, Edit, Finding, FixOption, StateName};

const APPLY: &str = "Plan, see that it destroys nothing, and apply.";

/// One thing to do, with the commands or the HCL that go with it.
pub struct Step {
    pub text: String,
    pub code: String,
}

pub fn fix(finding: &Finding, option: &FixOption) -> String {
    let mut lines = vec![format!("Option {}: {}", option.id, option.summary)];
    for (index, edit) in option.edits.iter().enumerate() {
        lines.extend([String::new(), format!("{}. In state {}:", index + 1, edit.state)]);
        for Step { text, code } in steps(finding, edit) {
            lines.extend([String::new(), format!("   {text}")]);
            lines.extend((!code.is_empty()).then(String::new));
            lines.extend(
                code.lines().map(|line| if line.is_empty() { String::new() } else { format!("       {line}") }),
            );
        }
    }
    let wrapped =
        lines.iter().enumerate().map(|(i, line)| if i == 0 { super::text::wrap(line, "") } else { safe(line) });
    wrapped.map(|line| line + "\n").collect()
}

/// What `fix --write` leaves to its user.
pub fn left_to_do(option: &FixOption, sources: &BTreeMap<StateName, PathBuf>) -> String {
    let mut lines = vec![String::new(), "Left to do, in this order:".to_owned()];
    for (number, edit) in (1..).zip(&option.edits) {
        let folder = sources.get(&edit.state).map(|folder| format!(" ({})", folder.display()));
        lines.extend([String::new(), format!("{number}. In state {}{}:", edit.state, folder.unwrap_or_default())]);
        if !edit.commands.is_empty() {
            lines.push("   Run this BEFORE any apply of the new code, or that apply revokes access:".into());
            lines.extend(edit.commands.iter().map(|command| format!("       {command}")));
        }
        // The steps of an edit with changes are those changes, in words.
        let notes =
            edit.patch.as_ref().filter(|patch| !patch.changes.is_empty()).map_or(&edit.steps, |patch| &patch.notes);
        lines.extend(notes.iter().map(|note| format!("   {note}")));
        lines.push(format!("   {APPLY}"));
    }
    lines.iter().map(|line| safe(line) + "\n").collect()
}

/// The terminal and the page both show these.
pub fn steps(finding: &Finding, edit: &Edit) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut show = |text: String, code: &str| steps.push(Step { text, code: code.to_owned() });
    if !edit.commands.is_empty() {
        show("Run first:".into(), &edit.commands.join("\n"));
    }
    edit.steps.iter().for_each(|step| show(step.clone(), ""));
    for address in &edit.delete {
        let shown = finding
            .resources
            .iter()
            .find(|involved| involved.resource.state == edit.state && involved.resource.address == *address);
        let block = shown.and_then(|involved| involved.location.as_ref().zip(involved.source.as_ref()));
        let at = block.map(|(at, source)| format!(" ({}, lines {} to {})", at.file, at.line, source.end_line));
        show(format!("Delete {address}{}.", at.unwrap_or_default()), "");
        let (r#type, name) = address.type_and_name();
        let is_rewritten = edit.hcl.contains(&format!("resource \"{type}\" \"{name}\""));
        for referrer in block.iter().flat_map(|(_, source)| &source.referrers).filter(|_| !is_rewritten) {
            show(format!("The block at {}:{} refers to it, and must change too.", referrer.file, referrer.line), "");
        }
    }
    for Argument { address, name } in &edit.delete_arguments {
        show(format!("Delete `{name}` from {address}. The block stays."), "");
    }
    if !edit.hcl.is_empty() {
        show("Add:".into(), &edit.hcl);
    }
    show(APPLY.into(), "");
    steps
}
