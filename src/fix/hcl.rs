//! The blocks and commands that fixes are made of. Whatever comes from a state stays text in them.

use crate::history::StateHistory;
use crate::model::{Address, Layout, digest};
use crate::terraform::{quoted, shell};

pub fn moved(from: &Address, to: &Address) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn import(to: &Address, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {}\n}}\n", quoted(id))
}

pub fn removed(from: &Address) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

/// `removed` can name neither one instance nor a resource whose block stays, so it first moves to a name of its own.
pub fn forgotten(address: &Address) -> String {
    let name = Address::new(&format!("{}.forgotten_{}", address.type_and_name().0, &digest(address.as_str())[..6]));
    format!("{}\n{}", moved(address, &name), removed(&name))
}

pub fn state_rm(state: &StateHistory, address: &Address) -> String {
    format!("{} state rm {}", state.layout().program(), shell(address.as_str()))
}

/// `shape` has comment lines that tell how the code is to change.
pub fn moves<'a>(shape: &str, moves: impl Iterator<Item = (&'a Address, Address)>) -> String {
    let comment = (!shape.is_empty()).then(|| format!("{shape}# The moved blocks go in the ROOT module.\n"));
    comment.into_iter().chain(moves.map(|(from, to)| moved(from, &to))).collect::<Vec<_>>().join("\n")
}

/// As the state's source can take them. A Terragrunt unit has no file for blocks, so it has one generated.
pub fn for_source(state: &StateHistory, blocks: String) -> String {
    if state.layout() != Layout::Unit || blocks.is_empty() {
        return blocks;
    }
    let (name, contents) = (format!("iam_{}", &digest(&blocks)[..6]), blocks.replace("${", "$${").replace("%{", "%%{"));
    format!(
        "generate \"{name}\" {{\n  path      = \"{name}.tf\"\n  if_exists = \"overwrite_terragrunt\"\n  \
         contents  = <<EOF\n{contents}EOF\n}}\n"
    )
}
