//! Pieces of the sentences that rules write.

use std::collections::BTreeSet;

use super::{Draft, Sign, View};
use crate::model::{Grant, Side};

/// A sentence names this many things and counts the rest.
const NAMED: usize = 2;

pub fn list(items: impl IntoIterator<Item = impl ToString>, plural: &str) -> String {
    let items: BTreeSet<_> = items.into_iter().map(|item| item.to_string()).collect();
    let items = Vec::from_iter(items);
    match items.as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] if first.len() <= NAMED => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more {plural}", items[..NAMED].join(", "), items.len() - NAMED),
    }
}

/// The subject of a sentence, which knows whether its verb takes an s.
pub struct Subject {
    text: String,
    plural: bool,
}

impl Subject {
    pub fn of(items: impl IntoIterator<Item = impl ToString>, plural: &str) -> Self {
        let items: BTreeSet<_> = items.into_iter().map(|item| item.to_string()).collect();
        Self { plural: items.len() > 1, text: list(items, plural) }
    }

    pub fn is_plural(&self) -> bool {
        self.plural
    }

    pub fn does(&self, one: &str, several: &str) -> String {
        format!("{} {}", self.text, if self.plural { several } else { one })
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn members(view: &View, draft: &Draft) -> Subject {
    holders(view, &draft.grants())
}

pub fn holders(view: &View, grants: &BTreeSet<&Grant>) -> Subject {
    Subject::of(grants.iter().map(|grant| member(view, grant)), "members")
}

pub fn member(view: &View, grant: &Grant) -> String {
    view.who(grant).label(view.cloud.short_member(&grant.member))
}

/// Addresses alone where one state has them all; with their states otherwise.
pub fn resources(draft: &Draft, side: Side) -> Subject {
    let states: BTreeSet<_> = draft.resources().keys().map(|resource| &resource.state).collect();
    let names = draft.on(side).into_iter().map(|resource| match states.len() {
        1 => resource.address.to_string(),
        _ => resource.to_string(),
    });
    Subject::of(names, "resources")
}

/// The same, for advice: a resource in a module goes by the input that the user can change.
pub fn places(view: &View, draft: &Draft, side: Side) -> Subject {
    let states: BTreeSet<_> = draft.resources().keys().map(|resource| &resource.state).collect();
    let names = draft.on(side).into_iter().map(|resource| match (view.trail(resource), states.len()) {
        (Some(trail), 1) => trail.site().to_string(),
        (Some(trail), _) => format!("{} in state {}", trail.site(), resource.state),
        (None, 1) => resource.address.to_string(),
        (None, _) => resource.to_string(),
    });
    Subject::of(names, "resources")
}

/// The plan's resources that show this sign for one of the finding's grants.
pub fn planned(view: &View, draft: &Draft, sign: &Sign) -> Option<Subject> {
    let signs = draft.foreseen(view).filter(|foreseen| foreseen.sign == *sign);
    Some(Subject::of(signs.map(|foreseen| &foreseen.resource.address), "resources"))
        .filter(|subject| !subject.text.is_empty())
}

/// The block that a finding about code is about.
pub fn block(draft: &Draft) -> String {
    list(draft.resources().keys().map(|resource| resource.address.block()), "blocks")
}

/// "roles/viewer on projects/p"
pub fn access(view: &View, draft: &Draft) -> String {
    access_by(view, &draft.grants())
}

pub fn access_by(view: &View, grants: &BTreeSet<&Grant>) -> String {
    format!(
        "{} on {}",
        list(grants.iter().map(|grant| grant.role_label(view.role_name(grant))), "roles"),
        view.short_scope()
    )
}

pub fn blind_caveat(view: &View) -> Option<String> {
    view.facts.blind.then(|| "A watched state has never been read, and it may declare this.".to_owned())
}
