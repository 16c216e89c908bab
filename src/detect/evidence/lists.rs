//! Lists of which neither a source nor history tells whether they are written. They are never a finding on a guess.

use std::collections::BTreeSet;

use super::view::View;
use crate::model::{Grant, NotChecked, Resource};

/// The grant is in such a list, so the code may well declare it.
pub fn may_be_declared(view: &View, grant: &Grant) -> bool {
    let mut mirrors = view.undecided_over(grant).into_iter().filter_map(|list| list.claim.mirror.as_ref());
    mirrors.any(|mirror| mirror.grants.binary_search(grant).is_ok())
}

/// Those that would fight another resource if they were written.
pub fn undecided_lists(view: &View) -> Vec<NotChecked> {
    let at_stake = view.declarers.keys().flat_map(|grant| view.undecided_over(grant));
    let at_stake: BTreeSet<_> =
        at_stake.filter_map(|list| Some((list.resource(), list.claim.list()?, list.state.code.is_some()))).collect();
    let note = |(resource, list, has_source): (Resource, &str, bool)| {
        let how = if has_source { "its `source` does not tell" } else { "setting `source` would decide" };
        let why = format!("it would remove other resources' grants if the code sets it; {how}");
        NotChecked::new(
            &format!("`{list}` of {} in state {}", resource.address.type_and_name().0, resource.state),
            1,
            &why,
        )
    };
    NotChecked::sum(at_stake.into_iter().map(note).collect())
}
