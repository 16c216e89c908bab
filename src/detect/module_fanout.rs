//! `module_fanout`: several instances of a module that grants roles hold the same object.
//!
//! `for_each` over the grants sits on the module, so everything else in it is multiplied too.

use std::collections::BTreeMap;

use super::draft::Words;
use super::{Draft, View, phrase};
use crate::model::{Address, Flaw, Granting, Kind};

/// `shared` has the copies of each object that several module instances hold.
pub fn find(shared: &[Vec<Address>], grants: &[Granting]) -> Vec<(Address, Flaw)> {
    let mut modules: BTreeMap<Address, Vec<Vec<Address>>> = BTreeMap::new();
    for copies in shared {
        modules.entry(Address::fanned_out(copies).block()).or_default().push(copies.clone());
    }
    let mut flaws = BTreeMap::new();
    for (module, shared) in modules {
        let inside =
            grants.iter().filter(|granting| granting.address.block().as_str().starts_with(&format!("{module}.")));
        let flaw = Flaw { kind: Kind::ModuleFanout, cause: None, grants: inside.cloned().collect(), shared };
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
        summary: format!("{count} module instances hold the same {block}, so dropping any one of them deletes it for all"),
        fix: "Move `for_each` from the module onto the role assignment. Do not just drop the spare instances: that deletes the \
              real object. First `terraform state rm` every copy but one, then move the rest."
            .into(),
        caveat: None,
    }
}
