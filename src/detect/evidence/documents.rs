//! How a document differs from the other versions of it, and how much harm that difference can do.

use std::collections::BTreeSet;

use super::view::View;
use crate::history::counterpart;
use crate::model::{Change, Grant, Home, NotChecked, Reach, Rewriting, Statement};

/// The other versions that are live or declared.
pub fn rivals<'a>(view: &View<'a>, grant: &Grant) -> Vec<&'a Grant> {
    let all = view.documents.get(&(grant.role.clone(), grant.member.clone())).into_iter().flatten();
    all.copied().filter(|other| *other != grant).collect()
}

/// None if it is live itself.
pub fn live_rival<'a>(view: &View<'a>, grant: &Grant) -> Option<&'a Grant> {
    view.live_version(&grant.role, &grant.member).filter(|live| *live != grant)
}

/// Those of every version, oldest first.
pub fn changes_of<'v, 'a>(view: &'v View<'a>, grant: &Grant) -> &'v [&'a Change] {
    view.document_changes.get(&(grant.role.clone(), grant.member.clone())).map_or(&[], Vec::as_slice)
}

/// The version that took the place of one that went, or whose place was taken by one that came.
pub fn other_side<'a>(view: &View<'a>, change: &Change) -> Option<&'a Grant> {
    change.grant.document()?;
    counterpart(changes_of(view, &change.grant), change).map(|other| &other.grant)
}

/// The version whose place it took when it last came.
pub fn predecessor<'a>(view: &View<'a>, grant: &Grant) -> Option<&'a Grant> {
    other_side(view, view.last_add(grant)?)
}

/// What it says and `versus` does not. Without that, what it says less what all its rivals say too.
pub fn own_statements(view: &View, grant: &Grant, versus: Option<&Grant>) -> Vec<Statement> {
    let (documents, rivals) = (view.cloud.documents(), rivals(view, grant));
    if versus.is_some() || rivals.is_empty() {
        return documents.statements(grant, versus);
    }
    let each = rivals.into_iter().flat_map(|rival| documents.statements(grant, Some(rival)));
    Vec::from_iter(each.collect::<BTreeSet<_>>())
}

/// Why a document, or what it has gained, does the most harm in the wrong hands.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Alarm {
    Wildcard,
    OtherOwner,
    /// Accounts that are not watched.
    Strangers(BTreeSet<Home>),
    Admin,
    Public,
}

pub fn alarm(view: &View, grant: &Grant, versus: Option<&Grant>) -> Option<Alarm> {
    let documents = view.cloud.documents();
    // A Deny that is taken away may be all that kept the rest of the document in bounds.
    let has_lost_a_deny =
        versus.is_some_and(|old| documents.statements(old, Some(grant)).iter().any(|own| own.is_deny));
    let gained = documents.statements(grant, versus);
    let strangers = strangers_in(view, &gained);
    let traits = view.traits(grant);
    match gained.iter().map(|statement| statement.reach).max() {
        Some(Reach::Public) => Some(Alarm::Public),
        Some(Reach::Admin) => Some(Alarm::Admin),
        _ if has_lost_a_deny && traits.is_public => Some(Alarm::Public),
        _ if has_lost_a_deny && traits.is_admin => Some(Alarm::Admin),
        _ if !strangers.is_empty() => Some(Alarm::Strangers(strangers)),
        Some(Reach::OtherOwner) => Some(Alarm::OtherOwner),
        // A new role for all of a repository's branches is the usual thing, and widening an old one is not.
        Some(Reach::Wildcard) if versus.is_some() => Some(Alarm::Wildcard),
        _ => None,
    }
}

pub fn strangers_in(view: &View, statements: &[Statement]) -> BTreeSet<Home> {
    let (scope, members) = (&view.facts.scope, statements.iter().flat_map(|statement| &statement.members));
    let own = view.cloud.label(scope).project.map(|id| Home::new(&id));
    let homes = members.filter_map(|member| view.cloud.home_of(Some(scope), member));
    homes.filter(|home| Some(home) != own.as_ref() && !view.facts.known_homes.contains(home)).collect()
}

/// The documents that the cloud will never show as they are written.
pub fn respelled(view: &View) -> Vec<NotChecked> {
    let notes = view.declarers.iter().chain(&view.awaiting).filter_map(|(grant, claimants)| {
        let why = view.cloud.documents().why_respelled(grant.document()?)?;
        Some(NotChecked::new(&format!("the document of {}", claimants.first()?.resource()), 1, why))
    });
    notes.collect()
}

pub fn rewriting(view: &View, written: &Grant, live: &Grant) -> Option<Rewriting> {
    view.cloud.documents().rewriting(written.document()?, live.document()?)
}
