//! The `deleted_principal` rule.

use super::Explanation;
use crate::detect::draft::{Mark, Words, side};
use crate::detect::{Draft, View, advice, phrase};
use crate::model::{Grant, Kind, Severity, Side, StateName};

pub const EXPLANATION: Explanation = Explanation {
    what: "A policy still lists a principal that was deleted.",
    why: "Applying again cannot restore the grant, and undeleting the principal brings its access back.",
    example: "A service account is deleted, and its entry becomes `deleted:serviceAccount:NAME?uid=123`. On Azure, \
              Graph no longer knows an assignment's principal.",
    action: "Apply if the account has been made again. Otherwise undelete the principal, or take it out of the code. \
             Remove the `deleted:` entry by hand.",
    bad: r#"
# The account is in another state, and is deleted there.
resource "google_project_iam_member" "worker" {
  project = "shop"
  role    = "roles/viewer"
  member  = "serviceAccount:worker@shop.iam.gserviceaccount.com"
}
"#,
    good: r#"
# The grant now goes when its account does.
resource "google_project_iam_member" "worker" {
  project = "shop"
  role    = "roles/viewer"
  member  = google_service_account.worker.member
}
"#,
};

pub fn marks(view: &View) -> Vec<Mark> {
    let tombstones = view.live_grants().filter(|grant| view.traits(grant).deleted.is_some());
    let marks = tombstones.map(|tombstone| {
        // A new account under the old name is another principal, and is not at fault.
        let former = view.before_deletion(tombstone).filter(|former| view.present(former) == Some(false));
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
    if draft.grants().into_iter().any(|grant| view.before_deletion(grant).as_ref() == Some(grant)) {
        return words_for_an_id(view, draft);
    }
    let former = draft.grants().into_iter().filter_map(|grant| view.traits(grant).deleted);
    let members =
        phrase::Subject::of(former.map(|deleted| view.cloud.short_member(&deleted.member).to_owned()), "members");
    let (access, declarers) = (phrase::access(view, draft), phrase::places(view, draft, Side::Declares));
    let deleted = members.does("was deleted, and is", "were deleted, and are");
    let member_resource = advice::member_resource(view, draft);
    let clean = format!("Remove the `deleted:` entry from the policy by hand: an {member_resource} never removes one.");
    let fix = if draft.on(Side::Declares).is_empty() {
        clean
    } else if let Some(holder) = draft.grants().into_iter().find_map(|tombstone| made_again_in(view, tombstone)) {
        let states = phrase::list(draft.on(Side::Declares).iter().map(|resource| &resource.state), "states");
        format!(
            "State {holder} has made a new account under that name, so apply {states} to grant it the role. {clean}"
        )
    } else {
        format!("Undelete the principal if that was a mistake; otherwise take it out of {declarers}. {clean}")
    };
    Words::new(format!("{deleted} still listed for {access}"), fix)
}

/// The policy shows nothing: it is the directory that no longer knows the member.
fn words_for_an_id(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let fix = match draft.on(Side::Declares).is_empty() {
        true => "Restore the principal if deleting it was a mistake; otherwise revoke the grant.".to_owned(),
        false => format!(
            "Restore the principal if deleting it was a mistake. Otherwise take it out of {}, or put in the id of the one \
             that has taken its place.",
            phrase::places(view, draft, Side::Declares)
        ),
    };
    let summary = format!("{} still listed for {access}", members.does("was deleted, and is", "were deleted, and are"));
    let caveat =
        "The only sign is that the directory does not know the id, which is so for another tenant's principal too.";
    Words { caveat: Some(caveat.into()), ..Words::new(summary, fix) }
}

/// The state that holds another account under a deleted one's name.
fn made_again_in<'a>(view: &'a View, tombstone: &Grant) -> Option<&'a StateName> {
    let deleted = view.traits(tombstone).deleted?;
    let (member, old_id) = (deleted.member, deleted.unique_id?);
    let mut accounts = view.facts.accounts.iter();
    accounts.find(|(_, account)| account.member == member && account.unique_id != old_id).map(|(state, _)| state)
}
