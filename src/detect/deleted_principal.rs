//! The `deleted_principal` rule.

use super::draft::{Mark, Words, side};
use super::{Draft, Explanation, View, phrase};
use crate::model::{Grant, Kind, Severity, Side, StateName};

pub const EXPLANATION: Explanation = Explanation {
    what: "A policy still lists a principal that was deleted.",
    why: "Applying again cannot restore the grant, and undeleting the principal brings its access back.",
    example: "A service account is deleted, and its entry becomes `deleted:serviceAccount:NAME?uid=123`.",
    action: "Apply if the account has been made again. Otherwise undelete the principal, or take it out of the code. \
             Remove the `deleted:` entry by hand.",
};

pub fn marks(view: &View) -> Vec<Mark> {
    let tombstones = view.live_grants().filter(|grant| grant.member.is_deleted());
    let marks = tombstones.map(|tombstone| {
        // A new account under the old name is another principal, and is not at fault.
        let former = tombstone.before_deletion().filter(|former| view.present(former) == Some(false));
        let declarers: Vec<_> = former.iter().chain([tombstone]).flat_map(|g| view.declarers(g)).copied().collect();
        let severity = if declarers.is_empty() { Severity::Low } else { Severity::Medium };
        Mark {
            stands_for: former,
            resources: side(&declarers, Side::Declares),
            sure: view.is_current(),
            ..Mark::new(Kind::DeletedPrincipal, severity, tombstone)
        }
    });
    marks.collect()
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let former = draft.grants().into_iter().filter_map(|grant| grant.member.before_deletion());
    let members = phrase::Subject::of(former.map(|member| member.short().to_owned()), "members");
    let (access, declarers) = (phrase::access(view, draft), phrase::resources(draft, Side::Declares));
    let deleted = members.does("was deleted, and is", "were deleted, and are");
    let clean = "Remove the `deleted:` entry from the policy by hand: an `_iam_member` never removes one.";
    let fix = if draft.on(Side::Declares).is_empty() {
        clean.to_owned()
    } else if let Some(holder) = draft.grants().into_iter().find_map(|tombstone| made_again_in(view, tombstone)) {
        let states = phrase::list(draft.on(Side::Declares).iter().map(|resource| &resource.state), "states");
        format!(
            "State {holder} has made a new account under that name, so apply {states} to grant it the role. {clean}"
        )
    } else {
        format!("Undelete the principal if that was a mistake; otherwise take it out of {declarers}. {clean}")
    };
    Words { summary: format!("{deleted} still listed for {access}"), fix, caveat: None }
}

/// The state that holds another account under a deleted one's name.
fn made_again_in<'a>(view: &'a View, tombstone: &Grant) -> Option<&'a StateName> {
    let (member, old_id) = (tombstone.member.before_deletion()?, tombstone.member.deleted_id()?);
    let mut accounts = view.facts.accounts.iter();
    accounts.find(|(_, account)| account.member == member && account.unique_id != old_id).map(|(state, _)| state)
}
