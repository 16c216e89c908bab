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
    action: "Run `terraform state rm` on every copy but one, then move `for_each` onto the assignment: `flapwatch \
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
        let flaw =
            Flaw { kind: Kind::ModuleFanout, cause: None, grants: inside.cloned().collect(), shared, holds_more };
        // Each block's finding has the whole module's fix: half of it would delete the rest.
        flaws.extend(
            flaw.shared.iter().filter(|_| !flaw.grants.is_empty()).map(|copies| (copies[0].block(), flaw.clone())),
        );
    }
    Vec::from_iter(flaws)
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
              First `terraform state rm` every copy but one, then move the rest."
            .into(),
        caveat: None,
    }
}
