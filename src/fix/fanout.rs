//! Undoing a module's fan-out. This is the dangerous one: Terraform deletes the real object with any spare copy.

use std::collections::BTreeSet;

use super::hcl;
use crate::history::StateHistory;
use crate::model::{Address, Edit, FixOption, Flaw};

pub fn option(state: &StateHistory, flaw: &Flaw) -> FixOption {
    if let Some(block) = &flaw.fixed_with {
        let summary = format!("One fix covers every shared block of this module. The finding about {block} has it.");
        return FixOption::new("one_copy", &summary, Vec::new());
    }
    let mut blocks = Vec::from_iter(flaw.shared.iter().flat_map(|copies| &copies[1..]).map(hcl::forgotten));
    let module = Address::fanned_out(&flaw.shared[0]);
    let depth = module.steps().len() - 1;
    // The module's key comes off, and a grant takes it.
    let without_key = |address: &Address| {
        Address::of_steps(
            address.steps().into_iter().enumerate().map(|(i, (name, key))| (name, if i == depth { "" } else { key })),
        )
    };
    let kept: Vec<_> = flaw.shared.iter().map(|copies| (&copies[0], without_key(&copies[0]))).collect();
    let grants = flaw.grants.iter().map(|granting| {
        let key = granting.address.steps().get(depth).map_or("", |(_, key)| key).to_owned();
        (&granting.address, Address::new(&format!("{}{key}", without_key(&granting.address))))
    });
    let is_one_object_each = kept.iter().map(|(_, to)| to).collect::<BTreeSet<_>>().len() == kept.len();
    let summary = if is_one_object_each
        && !flaw.holds_more
        && flaw.grants.iter().all(|granting| granting.address.key().is_empty())
    {
        let shape = format!(
            "# Take for_each off {}, and pass its map in as one input. In the module, on each resource that grants a \
             role:\n#   for_each = var.grants\n",
            module.block()
        );
        blocks.insert(0, hcl::moves(&shape, kept.into_iter().chain(grants)));
        "Move `for_each` onto the assignment, and each resource to its new address. Forget the spare copies in the same \
         change, or the apply deletes the shared object. Apply only a plan that destroys nothing."
    } else {
        "Move one copy of each shared object out of the module, with a `moved` block, and pass its id in. Forget the spare \
         copies in the same change, or the apply deletes the object. Apply only a plan that destroys nothing."
    };
    let edit = Edit { hcl: hcl::for_source(state, blocks.join("\n")), ..Edit::of(&state.name) };
    FixOption::new("one_copy", summary, vec![edit])
}
