//! One edit of a document is one finding.
//!
//! The rules see each version as a grant of its own: the declared one is missing, and the live one is a stranger. This
//! joins those marks into one on the live version, and weighs it by what differs.

mod live;

use std::collections::BTreeMap;

use live::Live;

use super::draft::Mark;
use super::evidence::documents::{changes_of, live_rival, other_side, predecessor, rivals};
use super::{Memory, View};
use crate::model::{Action, Cause, Grant, Kind};

pub fn joined(view: &View, marks: Vec<Mark>, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let (mut all, mut by_slot) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for mark in marks {
        match mark.grant.as_ref().filter(|grant| grant.document().is_some()) {
            Some(grant) => by_slot.entry((grant.role.clone(), grant.member.clone())).or_default().push(mark),
            None => all.push(mark),
        }
    }
    for live in view.live_grants().filter(|grant| view.cloud.documents().has_deleted_ids(grant)) {
        by_slot.entry((live.role.clone(), live.member.clone())).or_default();
    }
    let origins = earlier.origins.iter().filter_map(|origin| Some((origin.grant.slot()?, origin))).collect();
    for (slot, mut marks) in by_slot {
        join_to_a_fight(view, &mut marks);
        marks.retain_mut(|mark| set_against_the_past(view, mark));
        if let Some(live) = view.live_version(&slot.0, &slot.1) {
            Live { view, grant: live, origins: &origins }.join(&mut marks, memory);
        }
        all.append(&mut marks);
    }
    all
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
    let documents = view.cloud.documents();
    let says_the_same =
        |live: &&Grant| !documents.says_more(live, Some(undone)) && !documents.says_more(undone, Some(live));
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
        (_, Some(Cause::Brief)) => mark.versus = predecessor(view, grant).cloned(),
        _ => return true,
    }
    view.cloud.documents().says_more(grant, mark.versus.as_ref())
}
