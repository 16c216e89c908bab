//! An owner or a public grant that came and went before anyone was told: between two reads, or within `confirm_after`.
//!
//! It is `unmanaged`, and about the past: it ends after `resolve_after`, or when someone resolves it.

use super::draft::{Mark, Words};
use super::evidence::documents::{alarm, live_rival, predecessor};
use super::evidence::removal::removals;
use super::{Draft, Key, Memory, View, phrase};
use crate::model::{Cause, Change, Grant, Kind, Severity, roughly};

pub fn marks(view: &View, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let just_gone = earlier.unconfirmed.iter().filter(|grant| view.present(grant) == Some(false));
    memory.untold = earlier.untold.iter().filter(|(_, at)| *at > view.now - view.settings.horizon()).cloned().collect();
    memory.untold.extend(just_gone.map(|grant| (grant.clone(), view.now)));
    // A stranger who is back has a finding of its own, and that is no end of this one.
    let is_back = |grant| view.present(grant) == Some(true) && !view.is_declared(grant);
    let visitors = view.changes.keys().filter(|grant| view.present(grant) == Some(false) || is_back(grant));
    let is_alarming = |grant: &Grant| match grant.document() {
        Some(_) => alarm(view, grant, predecessor(view, grant)).is_some(),
        None => view.traits(grant).is_alarming(),
    };
    // What an edit gave has not gone while the next version still gives it.
    let goes_on = |grant: &Grant| {
        grant.document().is_some()
            && live_rival(view, grant).is_some_and(|live| alarm(view, grant, Some(live)).is_none())
    };
    let alarming = visitors.filter(|grant| is_alarming(grant) && !view.is_left_out(grant) && !goes_on(grant));
    let marks = alarming.filter(|grant| !earlier.is_dismissed(view, grant)).filter_map(|grant| {
        let (_, removal) = last_visit(view, grant, memory)?;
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

/// The last visit that nobody was told of.
fn last_visit<'a>(view: &View<'a>, grant: &Grant, memory: &Memory) -> Option<(&'a Change, &'a Change)> {
    visits(view, grant)?.into_iter().rfind(|(add, removal)| {
        let was_unseen = add.between.is_none() && removal.between.is_none();
        was_unseen || memory.untold.iter().any(|(own, ended_by)| own == grant && removal.bounds().0 <= *ended_by)
    })
}

/// Each add and removal since the first read that no watched state explains.
fn visits<'a>(view: &View<'a>, grant: &Grant) -> Option<Vec<(&'a Change, &'a Change)>> {
    let (baseline, states) = (view.live()?.baseline, &view.facts.states);
    let may_be_terraforms = |add: &Change| {
        states.iter().any(|state| {
            // Two applies between two reads of a state leave no claim behind.
            let was_applied = add.by_terraform() == Some(true) && state.apply_during(add).is_some();
            was_applied || state.around(add).any(|claim| claim.declares(grant))
        })
    };
    let all = removals(view, grant).filter_map(|removal| Some((removal.add?, removal.change)));
    Some(all.filter(|(add, _)| add.at > baseline && !may_be_terraforms(add)).collect())
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let visit = draft.grants().first().and_then(|grant| visits(view, grant)?.pop());
    let when = visit.map(|(add, removal)| match add.is_timed() && removal.is_timed() {
        true => format!(" for {} from {}", roughly(removal.at.since(add.at)), add.at),
        false => format!(" for some time between {} and {}", add.earliest(), removal.at),
    });
    let who = visit
        .and_then(|(add, _)| add.actor.as_ref())
        .map_or("whoever granted it".into(), |actor| view.actor_name(actor));
    Words::new(
        format!("{members} held {access}{}, and no watched state declared it", when.unwrap_or_default()),
        format!(
            "Ask {who} why, and look in the audit log for what was done with it. The grant is gone, so resolve this \
             finding once you know."
        ),
    )
}
