//! Collects the edits of one option.

use std::collections::BTreeSet;

use super::{expected, hcl, inputs};
use crate::detect::{Claimant, View};
use crate::history::StateHistory;
use crate::model::{
    Address, Argument, CodeChange, Edit, FixOption, Grant, Layout, Operation, Patch, Place, StateName, at_most, symbol,
};

const LITERALS: &str = " The values come from state, so they are literals, and a refresh may have copied in members \
                        that the code never had: compare them with it.";
const SHARED: &str = "serves other states too. Pasted as it is, this gives one environment's grants to all. `fix --write` \
                      keeps the code's own expressions, and checks each state. ";
const GRANTS_NAMED: usize = 5;

/// The edits of an option, in the order in which their states were first touched.
pub struct Edits<'a> {
    pub view: &'a View<'a>,
    edits: Vec<Edit>,
    shared_sources: BTreeSet<StateName>,
    /// The resources that it takes out of the code, or whose lists it does.
    forgotten: Vec<Claimant<'a>>,
    /// It needs members that a plan does not know.
    is_impossible: bool,
}

/// With nothing to change yet.
pub fn patch_for(state: &StateHistory) -> Patch {
    Patch { shares_source: state.shares_source, ..Patch::default() }
}

impl<'a> Edits<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, edits: Vec::new(), shared_sources: BTreeSet::new(), forgotten: Vec::new(), is_impossible: false }
    }

    pub fn of(&mut self, side: Claimant) -> &mut Edit {
        if side.state.shares_source {
            self.shared_sources.insert(side.state.name.clone());
        }
        let index = self.edits.iter().position(|edit| edit.state == side.state.name).unwrap_or_else(|| {
            self.edits.push(Edit { patch: Some(patch_for(side.state)), ..Edit::of(&side.state.name) });
            self.edits.len() - 1
        });
        &mut self.edits[index]
    }

    pub fn patch(&mut self, side: Claimant) -> &mut Patch {
        self.of(side).patch.get_or_insert_default()
    }

    pub fn add(&mut self, side: Claimant, block: &str) {
        let hcl = &mut self.of(side).hcl;
        *hcl += &format!("{}{block}", if hcl.is_empty() { "" } else { "\n" });
    }

    /// A resource that takes over a part of what this one declares.
    pub fn add_heir(&mut self, side: Claimant, heir: Address, blocks: &str) {
        self.add(side, blocks);
        if !side.claim.address.is_in_module() && side.state.layout() != Layout::Unit {
            self.patch(side).heirs.push((side.claim.address.clone(), heir));
        }
    }

    /// A step that `fix --write` cannot make, and why not.
    pub fn by_hand(&mut self, side: Claimant, step: String, why: String) {
        self.of(side).steps.push(step);
        self.patch(side).obstacle.get_or_insert(why);
    }

    /// A step that asks for no change, and that people must know of.
    pub fn note(&mut self, side: Claimant, note: String) {
        self.of(side).steps.push(note.clone());
        self.patch(side).notes.push(note);
    }

    /// Has the resource's state applied, if no edit does, so that a grant that it has lost comes back.
    pub fn restore(&mut self, side: Claimant) {
        let is_lost = |grant| self.view.present(grant) == Some(false);
        if side.claim.declares.iter().any(is_lost) && self.edits.iter().all(|edit| edit.state != side.state.name) {
            let step = "Change nothing here. Its apply gives back the access that is lost now.".to_owned();
            self.edits.push(Edit { steps: vec![step], patch: Some(Patch::default()), ..Edit::of(&side.state.name) });
        }
    }

    pub fn change(&mut self, side: Claimant, place: Place, operation: Operation) {
        self.patch(side).changes.push(CodeChange { place, operation });
    }

    /// Has `fix --write` see that the resource's code still says what its state does. It may have the `added` grants too.
    pub fn expect(&mut self, side: Claimant, added: &[&Grant]) {
        let expected = expected::of(self.view, side, added);
        let expects = &mut self.patch(side).expects;
        if !expects.contains(&expected) {
            expects.push(expected);
        }
    }

    /// Takes the resource out of the code, and out of the state without destroying it.
    pub fn forget(&mut self, side: Claimant<'a>) {
        let address = &side.claim.address;
        self.is_impossible |= side.state.open_ended.contains(address);
        self.forgotten.push(side);
        if let Some(list) = side.claim.list() {
            return self.leave_out(side, list);
        }
        self.drop_from_state(side);
        if side.state.has_own_block(address) {
            self.of(side).delete.push(address.clone());
            self.expect(side, &[]);
        } else if side.state.has_own_instance(address) {
            let step = self.step_to_take_out(side);
            self.of(side).steps.push(step);
            self.expect(side, &[]);
            self.change(side, Place::block(address), Operation::RemoveInstance);
        } else if let Err(why) = self.take_out_of_input(side) {
            self.by_hand(side, self.step_to_take_out(side), why);
        }
    }

    pub fn drop_from_state(&mut self, side: Claimant) {
        let address = &side.claim.address;
        match (side.state.uncreated.contains(address), side.state.has_own_block(address)) {
            (true, _) => {}
            (false, true) => self.add(side, &hcl::removed(address)),
            (false, false) => self.add(side, &hcl::forgotten(address)),
        }
    }

    fn take_out_of_input(&mut self, side: Claimant<'a>) -> Result<(), String> {
        let located = inputs::locate(self.view, side)?;
        let (entry, item) = located.entry()?;
        let site = located.trail.site();
        if entry.is_none() {
            return Err(format!("no entry of {site} stands for {}", side.claim.address));
        } else if !side.claim.kind.is_single() && !located.is_all_of_the_owner() {
            // The owner would come back with fewer members, and revoke the rest.
            return Err(format!("other inputs than {site} may give {} members too", side.claim.address));
        }
        let place = located.place(entry);
        let step = match &item {
            Some(item) => format!("Take {item:?} out of {}.", located.described(&place)),
            None => format!("Delete {}.", located.described(&place)),
        };
        self.of(side).steps.push(step);
        self.expect(side, &[]);
        self.change(side, place, item.map_or(Operation::RemoveEntry, Operation::RemoveItem));
        Ok(())
    }

    fn step_to_take_out(&self, side: Claimant) -> String {
        let address = &side.claim.address;
        let grants = side
            .claim
            .declares
            .iter()
            .map(|grant| format!("{} for {}", grant.role_label(self.view.role_name(grant)), grant.member));
        let grants = at_most(GRANTS_NAMED, grants.collect()).join(", ");
        match (self.view.trail(&side.resource()), address.key()) {
            (Some(trail), _) if !side.claim.kind.is_single() && !trail.is_only_input() => format!(
                "Take {grants} out of {}, and out of any other input that gives the same. The plan must NOT create \
                 {address} again: that would revoke the role from all whom it does not list.",
                trail.site()
            ),
            (Some(trail), _) => format!("Take {grants} out of {}, so that it no longer makes {address}.", trail.site()),
            _ if address.is_in_module() => {
                format!("Take {grants} out of the module's input, so that it no longer makes {address}.")
            }
            (None, key) if key.starts_with("[\"") => {
                format!("Take {key} out of the input to `for_each` in {}.", address.unkeyed())
            }
            (None, key) => format!(
                "Take item {key} out of the list behind `count` in {}. If others follow it, rename the block, and give each \
                 of its other instances a `moved` block.",
                address.unkeyed()
            ),
        }
    }

    /// The resource stays, and only mirrors the cloud from then on.
    fn leave_out(&mut self, side: Claimant, list: &str) {
        let address = &side.claim.address;
        if side.state.has_own_block(address) {
            self.of(side).delete_arguments.push(Argument { address: address.clone(), name: list.to_owned() });
            return self.expect(side, &[]);
        } else if side.state.has_own_instance(address) {
            self.of(side)
                .steps
                .push(format!("Make `{list}` null for {address} alone. An empty list would revoke all."));
            self.change(side, Place::argument(address, list), Operation::Set("null".into()));
            return self.expect(side, &[]);
        }
        let from = self.view.trail(&side.resource()).map(|trail| format!(" It comes from {}.", trail.site()));
        let step = format!(
            "Have {address} leave `{list}` out, or make it null. An empty list would revoke all.{}",
            from.unwrap_or_default()
        );
        self.by_hand(side, step, format!("`{list}` of {address} is set in a block that is not its alone"));
    }

    /// Notes which of the forgotten grants need no resource in the edited code.
    fn leave_to_others(&mut self) {
        let edited: BTreeSet<_> =
            self.edits.iter().filter(|edit| edit.changes_code()).map(|edit| edit.state.clone()).collect();
        for side in std::mem::take(&mut self.forgotten) {
            let view = self.view;
            let is_left = |grant: &&Grant| {
                view.traits(grant).deleted.is_some()
                    || view.declarers(grant).iter().any(|other| !edited.contains(&other.state.name))
            };
            self.patch(side).left_to_others.extend(side.claim.declares.iter().filter(is_left).cloned());
        }
    }

    pub fn option(mut self, id: &str, summary: &str) -> Option<FixOption> {
        self.leave_to_others();
        for edit in &mut self.edits {
            edit.hcl = hcl::for_source(self.view.state(&edit.state)?, std::mem::take(&mut edit.hcl));
        }
        let states: Vec<_> = self.shared_sources.iter().map(StateName::as_str).collect();
        let warning = format!("WARNING: the source of {} {SHARED}", states.join(" and "));
        let warning = if states.is_empty() { "" } else { &warning };
        let literals = if self.edits.iter().any(|edit| edit.hcl.contains("resource \"")) { LITERALS } else { "" };
        // A symbol is no value that could be written out.
        let has_symbols =
            self.edits.iter().any(|edit| edit.steps.iter().chain([&edit.hcl]).any(|text| symbol::is_in(text)));
        (!self.is_impossible && !has_symbols)
            .then(|| FixOption::new(id, &format!("{warning}{summary}{literals}"), self.edits))
    }
}

/// An option's summary, without the warnings for those who paste its edits.
pub fn as_written(summary: &str) -> &str {
    summary.rsplit(SHARED).next().unwrap_or(summary).trim_end_matches(LITERALS)
}
