//! A finding shows a condition on each grant that has it, and is stored with that condition once.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Finding;

/// Pairs of places in a finding's grants: a grant that is stored without its condition, and the grant that has it.
#[derive(Serialize, Deserialize)]
pub struct SharedConditions(Vec<(usize, usize)>);

impl SharedConditions {
    /// Gives the finding with each condition only on the first grant that has it.
    pub fn take_from(finding: &Finding) -> (Cow<'_, Finding>, Self) {
        let (mut stored, mut first_with, mut pairs) = (Cow::Borrowed(finding), BTreeMap::new(), Vec::new());
        for (place, shown) in finding.grants.iter().enumerate() {
            let Some(condition) = &shown.grant.condition else { continue };
            let first = *first_with.entry(condition).or_insert(place);
            if first != place {
                stored.to_mut().grants[place].grant.condition = None;
                pairs.push((place, first));
            }
        }
        (stored, Self(pairs))
    }

    pub fn put_back(self, mut finding: Finding) -> Finding {
        for (place, first) in self.0 {
            if let Ok([shown, first]) = finding.grants.get_disjoint_mut([place, first]) {
                shown.grant.condition.clone_from(&first.grant.condition);
            }
        }
        finding
    }
}
