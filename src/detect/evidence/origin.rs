//! The version from which the edits to an undeclared document started.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::documents::{changes_of, other_side};
use super::view::View;
use crate::model::{Action, Grant, Member, Role};

/// It is remembered, as the edits leave the window in time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub grant: Grant,
    /// It came after the first read too, so nobody has accepted it either.
    pub is_new: bool,
}

pub type Origins<'a> = HashMap<(&'a Role, &'a Member), &'a Origin>;

/// None if the live document has not been edited since it was made, or since the first read.
pub fn origin(view: &View, live: &Grant, remembered: &Origins) -> Option<Origin> {
    let baseline = view.live()?.baseline;
    let adds = changes_of(view, live).iter().rev().filter(|change| change.action == Action::Added);
    let mut earliest = None;
    for add in adds.take_while(|add| add.bounds().1 > baseline) {
        let was_declared = view.was_declared_around(add);
        match other_side(view, add) {
            Some(replaced) if !was_declared || earliest.is_none() => earliest = Some(replaced),
            _ => return earliest.map(|grant| Origin { grant: grant.clone(), is_new: !was_declared }),
        }
    }
    let remembered = remembered.get(&(&live.role, &live.member)).copied().cloned();
    remembered.or(earliest.map(|grant| Origin { grant: grant.clone(), is_new: false }))
}
