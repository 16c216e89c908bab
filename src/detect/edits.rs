//! One edit of a document is one finding.
//!
//! The rules see each version as a grant of its own: the declared one is missing, and the live one is a stranger. This
//! joins those marks into one on the live version, and weighs it by what differs.

use std::collections::BTreeMap;

use super::draft::Mark;
use super::evidence::documents::{alarm, changes_of, live_rival, other_side, rivals};
use super::evidence::origin::{Origin, Origins, origin};
use super::{Key, Memory, View};
use crate::model::{Action, Cause, Grant, Kind, Severity, Side};

pub fn joined(view: &View, marks: Vec<Mark>, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let (mut all, mut by_slot) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for mark in marks {
        match mark.grant.as_ref().filter(|grant| grant.document().is_some()) {
            Some(grant) => by_slot.entry((grant.role.clone(), grant.member.clone())).or_default().push(mark),
            None => all.push(mark),
        }
    }
    for live in view.live_grants().filter(|grant| has_deleted_ids(view, grant)) {
        by_slot.entry((live.role.clone(), live.member.clone())).or_default();
    }
    let origins = earlier.origins.iter().filter_map(|origin| Some((origin.grant.slot()?, origin))).collect();
    for (slot, mut marks) in by_slot {
        join_to_a_fight(view, &mut marks);
        marks.retain_mut(|mark| set_against_the_past(view, mark));
        let versions = view.documents.get(&slot).into_iter().flatten();
        if let Some(live) = versions.copied().find(|grant| view.present(grant) == Some(true)) {
            Live { view, grant: live, origins: &origins }.join(&mut marks, memory);
        }
        all.append(&mut marks);
    }
    all
}

fn has_deleted_ids(view: &View, grant: &Grant) -> bool {
    grant.document().is_some_and(|document| !view.cloud.documents().deleted_ids(document).is_empty())
}

fn is_a_stranger(mark: &Mark) -> bool {
    matches!(mark.kind, Kind::Unexpected | Kind::Unmanaged) && mark.cause != Some(Cause::Brief)
}

/// A fight with something outside is over what that keeps changing, so its finding shows that version too.
fn join_to_a_fight(view: &View, marks: &mut Vec<Mark>) {
    let is_it = |mark: &&Mark| matches!(mark.cause, Some(Cause::OutsideAdds | Cause::OutsideRemoves));
    let Some((fight, contested)) =
        marks.iter().filter(is_it).find_map(|mark| Some((mark.clone(), mark.grant.clone()?)))
    else {
        return;
    };
    let mut versions = rivals(view, &contested).into_iter().chain([&contested]);
    let Some(declared) = versions.find(|grant| !view.declarers(grant).is_empty()) else { return };
    let mut undone = changes_of(view, declared).iter().rev().filter(|change| change.action == Action::Removed);
    let Some(undone) = undone.find(|change| other_side(view, change) == Some(declared)).map(|change| &change.grant)
    else {
        return;
    };
    // Any other edit is news, and must not hide in a fight that people know of.
    let says_the_same = |live: &&Grant| view.cloud.documents().statements(live, Some(undone)).is_empty();
    let outside = live_rival(view, declared).filter(says_the_same).unwrap_or(undone);
    marks.retain(|mark| mark.grant.as_ref().is_none_or(|grant| grant != declared && grant != outside));
    marks.iter_mut().filter(|mark| mark.key == fight.key).for_each(|mark| mark.versus = Some(declared.clone()));
    for (grant, versus) in [(declared, outside), (outside, declared)] {
        marks.push(Mark { grant: Some(grant.clone()), versus: Some(versus.clone()), ..fight.clone() });
    }
}

/// For a version that is gone. False if nothing went with it.
fn set_against_the_past(view: &View, mark: &mut Mark) -> bool {
    let Some(grant) = &mark.grant else { return true };
    match (mark.kind, mark.cause) {
        (Kind::Revoked, _) | (_, Some(Cause::PrincipalReplaced)) => mark.versus = live_rival(view, grant).cloned(),
        (_, Some(Cause::Brief)) => mark.versus = view.last_add(grant).and_then(|add| other_side(view, add)).cloned(),
        _ => return true,
    }
    !view.cloud.documents().statements(grant, mark.versus.as_ref()).is_empty()
}

/// The version of a document that is live.
struct Live<'v, 'a> {
    view: &'v View<'a>,
    grant: &'a Grant,
    origins: &'v Origins<'v>,
}

impl Live<'_, '_> {
    fn join(&self, marks: &mut Vec<Mark>, memory: &mut Memory) {
        let is_its_own = |mark: &Mark| mark.grant.as_ref() == Some(self.grant);
        let stranger = marks.extract_if(.., |mark| is_its_own(mark) && is_a_stranger(mark)).last();
        let is_explained = |mark: &Mark| {
            (is_its_own(mark) && !matches!(mark.kind, Kind::Duplicate | Kind::Unmanaged))
                || mark.cause == Some(Cause::PrincipalReplaced)
        };
        if marks.iter().any(is_explained) {
            return;
        }
        let is_replaced = |mark: &mut Mark| mark.kind == Kind::Missing && mark.cause.is_none();
        // Where a state has followed the edit, it is the live version's finding that people resolve.
        let missing =
            marks.extract_if(.., is_replaced).filter(|mark| mark.expires.is_none() || stranger.is_some()).last();
        let joined = match (missing, stranger) {
            (Some(Mark { grant: Some(declared), resources, sure, .. }), stranger) => {
                let mark = stranger.unwrap_or_else(|| Mark::new(Kind::Unexpected, Severity::Medium, self.grant));
                let resources = if self.view.declarers(self.grant).is_empty() || mark.resources.is_empty() {
                    [resources, mark.resources.clone()].concat()
                } else {
                    mark.resources.clone()
                };
                Some(self.against_terraform(Mark { resources, sure, ..mark }, &declared))
            }
            (_, Some(mark)) if mark.kind == Kind::Unexpected => Some(match self.last_wanted() {
                Some(wanted) => self.against_terraform(mark, &wanted),
                None => mark,
            }),
            (_, Some(mark)) => Some(self.undeclared(mark, memory)),
            (_, None) => has_deleted_ids(self.view, self.grant).then(|| self.with_ids_in_a_state()),
        };
        marks.extend(joined);
    }

    /// Where no version is missing: one that is fought over, that waits for its apply, or that a state has let go.
    fn last_wanted(&self) -> Option<Grant> {
        let is_beside = |grant: &&&Grant| grant.slot() == self.grant.slot();
        let declared = rivals(self.view, self.grant).into_iter().next();
        let wanted = declared.or_else(|| self.view.awaiting.keys().find(is_beside).copied()).cloned();
        let is_taken_in = !self.view.declarers(self.grant).is_empty();
        wanted.or_else(|| is_taken_in.then(|| origin(self.view, self.grant, self.origins))?.map(|origin| origin.grant))
    }

    fn against_terraform(&self, mark: Mark, wanted: &Grant) -> Mark {
        let (view, live, documents) = (self.view, self.grant, self.view.cloud.documents());
        let (gained, lost) = (documents.statements(live, Some(wanted)), documents.statements(wanted, Some(live)));
        let rewriting = wanted.document().zip(live.document()).and_then(|(one, other)| documents.rewriting(one, other));
        let is_ignored = mark
            .resources
            .iter()
            .flat_map(|(resource, _)| view.claims_of(resource))
            .any(|claim| claim.ignores_its_document() && (claim.declares(wanted) || claim.declares(live)));
        let is_only_a_loss = gained.is_empty() && !lost.is_empty() && lost.iter().all(|statement| !statement.is_deny);
        let (key, kind, cause) = match &rewriting {
            Some(own) if own.are_deleted => (Key::role(Kind::DeletedPrincipal, live), Kind::DeletedPrincipal, None),
            _ if is_ignored => (Key::Appeared(live.clone()), Kind::Unexpected, Some(Cause::IgnoredChange)),
            _ if is_only_a_loss => (Key::role(Kind::Missing, wanted), Kind::Missing, None),
            _ => (Key::role(Kind::Unexpected, live), Kind::Unexpected, None),
        };
        let severity = match rewriting {
            Some(own) if own.are_deleted => Severity::Medium,
            Some(_) => Severity::Low,
            None if alarm(view, live, Some(wanted)).is_some() => Severity::High,
            None if gained.is_empty() && lost.is_empty() => Severity::Low,
            None => Severity::Medium,
        };
        let side = if (kind, cause) == (Kind::Unexpected, None) { Side::Removes } else { Side::Declares };
        let resources = mark.resources.into_iter().map(|(resource, _)| (resource, side)).collect();
        Mark { key, kind, cause, severity, resources, versus: Some(wanted.clone()), ..mark }
    }

    fn undeclared(&self, mark: Mark, memory: &mut Memory) -> Mark {
        let (view, live) = (self.view, self.grant);
        let origin = mark.cause.and_then(|_| origin(view, live, self.origins));
        memory.origins.extend(origin.clone());
        let is_the_clouds_doing = |from: &Grant| {
            let rewriting = from
                .document()
                .zip(live.document())
                .and_then(|(one, other)| view.cloud.documents().rewriting(one, other));
            rewriting.is_some_and(|own| own.are_deleted)
        };
        let mark = match origin {
            Some(Origin { grant, is_new: false }) if grant == *live || is_the_clouds_doing(&grant) => {
                memory.appeared.remove(live);
                Mark {
                    versus: Some(grant).filter(|own| own != live),
                    ..super::rules::unmanaged::as_at_first(view, live)
                }
            }
            Some(Origin { grant, is_new }) if grant != *live => {
                let is_alarming =
                    alarm(view, live, Some(&grant)).is_some() || (is_new && alarm(view, live, None).is_some());
                let severity = if is_alarming { Severity::High } else { Severity::Medium };
                Mark { severity, versus: Some(grant), sure: mark.sure || (is_alarming && view.is_current()), ..mark }
            }
            _ if mark.cause.is_some() && alarm(view, live, None).is_some() => {
                Mark { severity: Severity::High, sure: view.is_current(), ..mark }
            }
            _ => mark,
        };
        match mark.severity == Severity::Low && has_deleted_ids(view, live) {
            true => Mark { key: Key::role(Kind::DeletedPrincipal, live), kind: Kind::DeletedPrincipal, ..mark },
            false => mark,
        }
    }

    /// A refresh has copied the ids into a state.
    fn with_ids_in_a_state(&self) -> Mark {
        let (view, declarers) = (self.view, self.view.declarers(self.grant));
        let severity = if declarers.is_empty() { Severity::Low } else { Severity::Medium };
        Mark {
            resources: super::draft::side(declarers, Side::Declares),
            versus: view.last_add(self.grant).and_then(|add| other_side(view, add)).cloned(),
            sure: view.is_current(),
            ..Mark::new(Kind::DeletedPrincipal, severity, self.grant)
        }
    }
}
