//! The blocks and commands that fixes are made of. Whatever comes from a state stays text in them.

use crate::model::Address;
use crate::terraform::{quoted, shell};

pub fn moved(from: &Address, to: &Address) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn import(to: &Address, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {}\n}}\n", quoted(id))
}

pub fn state_rm(address: &Address) -> String {
    format!("terraform state rm {}", shell(address.as_str()))
}

pub fn removed(from: &Address) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}
