//! New keys for a block whose keys do not identify its grants.

use std::collections::BTreeSet;

use super::hcl;
use crate::history::StateHistory;
use crate::model::{Address, Cause, Clouds, Edit, FixOption, Flaw};
use crate::terraform::quoted;

pub fn option(state: &StateHistory, flaw: &Flaw, clouds: Clouds) -> Option<FixOption> {
    let first = flaw.grants.first()?;
    let block = state.code.as_ref().and_then(|code| code.block(&first.address));
    let id_argument = clouds.of(&first.grant.as_ref()?.0).terms().role_id_argument;
    let by_id = block.zip(id_argument).is_some_and(|(block, argument)| block.arguments.contains_key(argument));
    let mut moves = Vec::new();
    for granting in &flaw.grants {
        let (_, grant) = granting.grant.as_ref()?;
        let role = granting.role_name.as_deref().filter(|_| !by_id).unwrap_or(grant.role.as_str());
        let key = quoted(&format!("{}/{role}", grant.member).to_lowercase());
        moves.push((&granting.address, Address::new(&format!("{}[{key}]", granting.address.unkeyed()))));
    }
    // One pair on several scopes needs a name for each scope, which only the code has.
    if moves.iter().map(|(_, to)| to).collect::<BTreeSet<_>>().len() < moves.len() {
        return None;
    }
    let is_id = id_argument.is_some() && first.role_name.is_none();
    let role = if by_id || is_id { "basename(g.role)" } else { "g.role" };
    let shape = format!(
        "# In {}, with your own names for the list and its fields:\n#   for_each = {{ for g in var.grants : \
         lower(\"${{g.principal}}/${{{role}}}\") => g }}\n\
         # Use flatten() first if the list is nested, and add the scope's name to the key if a pair can have several.\n\
         # The keys must come out as the moves have them.\n",
        first.address.block()
    );
    let summary =
        "Key each grant by principal and role, and move each instance to its new key. The plan must destroy nothing.";
    // The new keys come from the state, and the code may have moved on unseen.
    let steps = Vec::from_iter((flaw.cause == Some(Cause::IgnoredChange)).then(|| {
        format!(
            "Delete `ignore_changes` from {}. Where the code now names another principal or role than the new keys, \
             put the old one back for this apply. Change it in the next, which then revokes the old holder's access.",
            first.address.block()
        )
    }));
    let hcl = hcl::for_source(state, hcl::moves(&shape, moves.into_iter().filter(|(from, to)| *from != to)));
    let edit = Edit { steps, hcl, ..Edit::of(&state.name) };
    Some(FixOption::new("full_key", summary, vec![edit]))
}
