//! Collects the edits of one option.

use std::collections::BTreeSet;

use super::hcl;
use crate::detect::Claimant;
use crate::model::{Argument, Edit, FixOption, StateName};

const LITERALS: &str = "The values come from state, so they are literals, and a refresh may have copied in members \
                        that the code never had: compare them with it.";

/// The edits of an option, in the order in which their states were first touched.
#[derive(Default)]
pub struct Edits {
    edits: Vec<Edit>,
    shared_sources: BTreeSet<StateName>,
}

impl Edits {
    pub fn of(&mut self, side: Claimant) -> &mut Edit {
        if side.state.shares_source {
            self.shared_sources.insert(side.state.name.clone());
        }
        let index = self.edits.iter().position(|edit| edit.state == side.state.name).unwrap_or_else(|| {
            self.edits.push(Edit::of(&side.state.name));
            self.edits.len() - 1
        });
        &mut self.edits[index]
    }

    pub fn add(&mut self, side: Claimant, block: &str) {
        let hcl = &mut self.of(side).hcl;
        *hcl += &format!("{}{block}", if hcl.is_empty() { "" } else { "\n" });
    }

    /// `removed` cannot name one instance, and a module's block is not the root's to delete.
    pub fn forget(&mut self, side: Claimant) {
        let address = &side.claim.address;
        if let Some(list) = side.claim.list() {
            return self.leave_out(side, list);
        }
        if address.is_root_block() {
            self.of(side).delete.push(address.clone());
            return self.add(side, &hcl::removed(address));
        }
        let step = match address.key() {
            "" => format!("Change the module's input so that it no longer makes {address}."),
            key if key.starts_with("[\"") => {
                format!("Take {key} out of the input to `for_each` in {}.", address.unkeyed())
            }
            key => format!(
                "Take item {key} out of the list behind `count` in {}, with `moved` blocks for those after it.",
                address.unkeyed()
            ),
        };
        let edit = self.of(side);
        edit.commands.push(hcl::state_rm(address));
        edit.steps.push(step);
    }

    /// The resource stays, and only mirrors the cloud from then on.
    fn leave_out(&mut self, side: Claimant, list: &str) {
        let (address, edit) = (&side.claim.address, self.of(side));
        if address.is_root_block() {
            edit.delete_arguments.push(Argument { address: address.clone(), name: list.to_owned() });
        } else {
            edit.steps
                .push(format!("Have {address} leave `{list}` out, or make it null. An empty list would revoke all."));
        }
    }

    pub fn option(self, id: &str, summary: &str) -> FixOption {
        let states: Vec<_> = self.shared_sources.iter().map(StateName::as_str).collect();
        let warning = format!(
            "WARNING: the source of {} serves other states too. Pasted as it is, this gives one environment's grants \
             to all: make it depend on the workspace. ",
            states.join(" and ")
        );
        FixOption::new(
            id,
            &format!("{}{summary} {LITERALS}", if states.is_empty() { "" } else { &warning }),
            self.edits,
        )
    }
}
