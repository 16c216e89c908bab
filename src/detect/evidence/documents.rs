//! How a document differs from the others that its role and member have, live or declared.

use std::collections::BTreeSet;

use super::view::View;
use crate::model::Grant;

pub fn rivals<'a>(view: &'a View, grant: &'a Grant) -> impl Iterator<Item = &'a Grant> {
    let all = view.documents.get(&(&grant.role, &grant.member)).into_iter().flatten();
    all.copied().filter(move |other| *other != grant)
}

fn statements(view: &View, grant: &Grant) -> BTreeSet<String> {
    grant.document().into_iter().flat_map(|document| view.cloud.statements(document)).collect()
}

/// What the one says, and the other does not.
pub fn only_in(view: &View, one: &Grant, other: &Grant) -> BTreeSet<String> {
    &statements(view, one) - &statements(view, other)
}

/// What it says, less what all its rivals say too.
pub fn own_statements(view: &View, grant: &Grant) -> Vec<String> {
    let own = rivals(view, grant).map(|rival| only_in(view, grant, rival)).reduce(|all, more| &all | &more);
    Vec::from_iter(own.unwrap_or_else(|| statements(view, grant)))
}

/// All that it says, if there is no other.
pub fn statements_only_in(view: &View, one: &Grant, other: Option<&Grant>) -> Vec<String> {
    Vec::from_iter(other.map_or_else(|| statements(view, one), |other| only_in(view, one, other)))
}
