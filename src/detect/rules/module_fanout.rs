//! The `module_fanout` rule.

use std::collections::BTreeMap;

use super::Explanation;
use crate::detect::draft::Words;
use crate::detect::{Draft, View, phrase};
use crate::model::{Address, Flaw, Granting, Kind};

pub const EXPLANATION: Explanation = Explanation {
    what: "Several instances of a module that grants roles hold the same cloud object.",
    why: "Dropping any one instance deletes the real object for all of them.",
    example: "`for_each` over role assignments sits on a module that also makes the resource group.",
    action: "Forget every copy but one, and move `for_each` onto the assignment: `flapwatch \
             fix ID` has the steps.",
    bad: r#"
# The module makes the resource group as well as one assignment.
module "app" {
  source   = "./app"
  for_each = var.grants
  grant    = each.value
}
"#,
    good: r#"
# The `for_each` is now on the assignment, inside the module.
module "app" {
  source = "./app"
  grants = var.grants
}
"#,
};

/// Of one module's blocks, this many repeat its fix. The others point to the first.
const WITH_THE_FIX: usize = 4;

/// `shared` has the copies of each object that several module instances hold.
pub fn find(shared: &[Vec<Address>], grants: &[Granting]) -> Vec<(Address, Flaw)> {
    let mut modules: BTreeMap<Address, Vec<Vec<Address>>> = BTreeMap::new();
    let (shared, apart): (Vec<_>, Vec<_>) = shared.iter().partition(|copies| copies.len() > 1);
    for copies in shared {
        modules.entry(Address::fanned_out(copies).block()).or_default().push(copies.clone());
    }
    let mut flaws = BTreeMap::new();
    for (module, shared) in modules {
        let inside =
            grants.iter().filter(|granting| granting.address.block().as_str().starts_with(&format!("{module}.")));
        let holds_more = apart.iter().copied().flatten().any(|block| block.as_str().starts_with(&format!("{module}.")));
        let flaw = Flaw {
            kind: Kind::ModuleFanout,
            cause: None,
            grants: inside.cloned().collect(),
            shared,
            holds_more,
            fixed_with: None,
        };
        if !flaw.grants.is_empty() {
            flaws.extend(by_block(&flaw));
        }
    }
    Vec::from_iter(flaws)
}

/// A block's finding has the whole module's fix or none of it, as half of it would delete the rest.
fn by_block(whole: &Flaw) -> Vec<(Address, Flaw)> {
    let mut blocks: BTreeMap<Address, Vec<Vec<Address>>> = BTreeMap::new();
    for copies in &whole.shared {
        blocks.entry(copies[0].block()).or_default().push(copies.clone());
    }
    let first = blocks.keys().next().cloned();
    let flaw = |index, shared| match index {
        ..WITH_THE_FIX => whole.clone(),
        _ => Flaw { grants: Vec::new(), shared, fixed_with: first.clone(), ..*whole },
    };
    blocks.into_iter().enumerate().map(|(index, (block, shared))| (block, flaw(index, shared))).collect()
}

pub fn words(_: &View, draft: &Draft) -> Words {
    let (block, count) = (phrase::block(draft), draft.resources().len());
    Words {
        summary: format!(
            "{count} module instances hold the same {block}, so dropping any one of them deletes it for \
                          all"
        ),
        because: None,
        fix: "Move `for_each` from the module onto the role assignment, or the shared object out of the module. Do \
              not just drop the spare instances: that deletes the real object. \
              Forget every copy but one, with `moved` and `removed` blocks, and move the rest."
            .into(),
        caveat: None,
    }
}
