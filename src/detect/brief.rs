//! An owner or a public grant that came and went between two reads. Only the audit log shows it.
//!
//! It is `unmanaged`, and about the past: it ends after `resolve_after`, or when someone resolves it.

use super::draft::{Mark, Words};
use super::evidence::removal::removals;
use super::evidence::stranger::is_left_out;
use super::{Draft, Key, Memory, View, phrase};
use crate::model::{Cause, Change, Grant, Kind, Severity, roughly};

pub fn marks(view: &View, earlier: &Memory) -> Vec<Mark> {
    let gone = view.changes.keys().filter(|grant| view.present(grant) == Some(false));
    let alarming = gone.filter(|grant| view.traits(grant).is_alarming() && !is_left_out(view, grant));
    let marks = alarming.filter(|grant| !earlier.is_dismissed(view, grant)).filter_map(|grant| {
        let (_, removal) = last_visit(view, grant)?;
        let expires = removal.at + view.settings.resolve_after;
        (expires > view.known_until()).then(|| Mark {
            key: Key::Brief((*grant).clone()),
            cause: Some(Cause::Brief),
            sure: view.is_current(),
            expires: Some(expires),
            ..Mark::new(Kind::Unmanaged, Severity::High, grant)
        })
    });
    marks.collect()
}

/// The last add and removal that no read showed, and that no watched state explains.
fn last_visit<'a>(view: &View<'a>, grant: &Grant) -> Option<(&'a Change, &'a Change)> {
    let (baseline, states) = (view.live()?.baseline, &view.facts.states);
    let may_be_terraforms = |add: &Change| {
        states.iter().any(|state| {
            // Two applies between two reads of a state leave no claim behind.
            let was_applied = add.by_terraform() == Some(true) && state.apply_during(add).is_some();
            was_applied || state.around(add).any(|claim| claim.declares(grant))
        })
    };
    let mut visits = removals(view, grant).rev().filter_map(|removal| Some((removal.add?, removal.change)));
    visits.find(|(add, removal)| {
        add.between.is_none() && removal.between.is_none() && add.at > baseline && !may_be_terraforms(add)
    })
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let visit = draft.grants().first().and_then(|grant| last_visit(view, grant));
    let when = visit.map(|(add, removal)| format!(" for {} from {}", roughly(removal.at.since(add.at)), add.at));
    let who = visit.and_then(|(add, _)| add.actor.as_ref()).map_or("whoever granted it", |actor| &actor.principal);
    Words::new(
        format!("{members} held {access}{}, and no watched state declared it", when.unwrap_or_default()),
        format!(
            "Ask {who} why, and look in the audit log for what was done with it. The grant is gone, so resolve this \
             finding once you know."
        ),
    )
}
