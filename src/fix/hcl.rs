//! The blocks and commands that fixes are made of. Whatever comes from a state stays text in them.

use crate::history::StateHistory;
use crate::model::{Address, Edit, Layout};
use crate::terraform::{quoted, shell};

fn moved(from: &Address, to: &Address) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn import(to: &Address, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {}\n}}\n", quoted(id))
}

pub fn removed(from: &Address) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

pub fn command(state: &StateHistory, verb: &str, words: &[&str]) -> String {
    let words: Vec<_> = words.iter().map(|word| shell(word)).collect();
    format!("{} {verb} {}", state.layout().program(), words.join(" "))
}

pub fn state_rm(state: &StateHistory, address: &Address) -> String {
    command(state, "state rm", &[address.as_str()])
}

/// As blocks, or as commands in a Terragrunt unit. `shape` has comment lines that tell how the code is to change.
pub fn move_all<'a>(
    edit: &mut Edit,
    state: &StateHistory,
    shape: &str,
    moves: impl Iterator<Item = (&'a Address, Address)>,
) {
    if state.layout() == Layout::Unit {
        edit.steps.extend(shape.lines().map(|line| line.trim_start_matches(['#', ' ']).to_owned()));
        edit.commands.extend(moves.map(|(from, to)| command(state, "state mv", &[from.as_str(), to.as_str()])));
    } else {
        let comment = (!shape.is_empty()).then(|| format!("{shape}# The moved blocks go in the ROOT module.\n"));
        edit.hcl = comment.into_iter().chain(moves.map(|(from, to)| moved(from, &to))).collect::<Vec<_>>().join("\n");
    }
}
