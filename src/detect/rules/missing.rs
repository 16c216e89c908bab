//! The `missing` rule.

use super::Explanation;
use crate::detect::draft::{Mark, Words, side};
use crate::detect::evidence::followed::{CAVEAT, followed};
use crate::detect::{Draft, Memory, Sign, View, advice, phrase};
use crate::model::{Action, Cause, Grant, GrantObject, Kind, Severity, Side};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant is declared and not live, or a plan would leave it so.",
    why: "Someone lacks access that Terraform believes they have.",
    example: "Two states declare one member, and one of them destroys its resource. Or a member is renamed with no \
              `moved` block, and the destroy runs after the create. Or a plan replaces a service, \
              and its policy goes with it.",
    action: "Apply the state that declares it. In a plan, use `moved` or `removed` so that nothing is destroyed.",
    bad: r#"
# This block was called "kim".
resource "google_project_iam_member" "auditor" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
    good: r#"
moved {
  from = google_project_iam_member.kim
  to   = google_project_iam_member.auditor
}

resource "google_project_iam_member" "auditor" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
};

pub fn marks(view: &View, earlier: &Memory) -> Vec<Mark> {
    let Some(live) = &view.facts.live else { return Vec::new() };
    let marks = view.declarers.iter().filter_map(|(grant, declarers)| {
        let is_ours = |object: &GrantObject| {
            declarers.iter().any(|declarer| declarer.claim.assignment_name().is_none_or(|name| object.is_named(name)))
        };
        let cause = match (view.present(grant)?, view.object(grant)) {
            (false, _) if view.edited_into(grant).is_some() => Some(Cause::EditedOutside),
            (false, _) => live.gone.then_some(Cause::ScopeGone),
            (true, _) if view.facts.names.is_void(&grant.role) => Some(Cause::RoleDeleted),
            (true, Some(object)) if !is_ours(object) && !object.just_in_time => Some(Cause::RecreatedOutside),
            (true, _) => return None,
        };
        let is_unbounded_admin = |live: &Grant| live.condition.is_none() && view.traits(live).is_admin;
        let severity =
            if view.edited_into(grant).is_some_and(is_unbounded_admin) { Severity::High } else { Severity::Medium };
        Some(Mark {
            cause,
            resources: side(declarers, Side::Declares),
            sure: live.current && declarers.iter().any(|declarer| !declarer.state.failing),
            ..Mark::new(Kind::Missing, severity, grant)
        })
    });
    let let_go = followed(view, Action::Removed).into_iter().filter(|(grant, _)| !earlier.is_dismissed(view, grant));
    let let_go = let_go.map(|(grant, (declarer, ends))| Mark {
        resources: side(&[declarer], Side::Declares),
        sure: live.current && !declarer.state.failing,
        expires: Some(ends),
        ..Mark::new(Kind::Missing, Severity::Medium, grant)
    });
    marks.chain(let_go).collect()
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let declarers = phrase::resources(draft, Side::Declares);
    let destroyers = phrase::resources(draft, Side::Removes);
    let states = phrase::list(draft.on(Side::Declares).iter().map(|resource| &resource.state), "states");
    let (scope, place) = (view.short_scope(), phrase::places(view, draft, Side::Declares));
    let (forget, moves) = (advice::how_to_forget(view, draft), advice::how_to_move(view, draft));
    let (summary, fix) = match draft.cause() {
        Some(Cause::ScopeGone) => (
            format!("the cloud answers 404 for {scope}, where {} {members} access", declarers.does("gives", "give")),
            format!("Check that {scope} was deleted. If so, create it again and apply {states}, or delete {place}."),
        ),
        Some(Cause::RoleDeleted) if !draft.on(Side::Removes).is_empty() => (
            format!(
                "{members} would lose {access}: this plan deletes or disables {destroyers}, and {} that role",
                declarers.does("still grants", "still grant")
            ),
            format!(
                "Change {place} to grant another role, and apply {states} first. If the role was not meant to go, undo \
                 what forces that, or {moves} for a rename."
            ),
        ),
        Some(Cause::RoleDeleted) => (
            format!(
                "{} nothing from {access}: the role is deleted, disabled or empty, and {} it",
                members.does("gets", "get"),
                declarers.does("still grants", "still grant")
            ),
            format!(
                "{} If it is to stay so, take the grant out of {place}.",
                draft.grants().first().map(|grant| view.cloud.how_to_restore(&grant.role)).unwrap_or_default()
            ),
        ),
        Some(Cause::RecreatedOutside) => (
            format!(
                "{access} for {members} was deleted and made again by hand, so the next apply of {declarers} fails with {}",
                view.cloud.terms().exists_error
            ),
            format!("Import the new assignment into {declarers}."),
        ),
        Some(Cause::EditedOutside) => (
            format!("{access} for {members} was edited outside of Terraform: {}", edit(view, draft)),
            format!("Apply {states} to undo the edit. If it is wanted, make the same edit to `condition` in {place}."),
        ),
        Some(Cause::DestroyRacesCreate) if is_replacement(view, draft) => (
            format!("{members} would lose {access}: replacing {destroyers} grants it first, and revokes it last"),
            format!(
                "Take `create_before_destroy` off {destroyers}, and off any resource that passes it on by a dependency."
            ),
        ),
        Some(Cause::DestroyRacesCreate) => (
            format!(
                "{members} can lose {access}: destroying {destroyers} may come after creating {declarers}, and undo it"
            ),
            format!("For a rename, {moves}. Or forget the old resource: {forget}."),
        ),
        Some(Cause::ParentReplaced) => (
            format!(
                "{members} would lose {access}: {destroyers} is made anew without its grants, and this plan does not \
                 write {declarers} again"
            ),
            format!(
                "Apply {states} right after this apply. Or, where the grant is in the same module, have one apply do \
                 both: add `replace_triggered_by` to its `lifecycle`, with the `id` of {destroyers}. If nothing was \
                 meant to be deleted, undo what forces that, or {moves} for a rename."
            ),
        ),
        Some(Cause::PrincipalReplaced) => (
            format!(
                "{members} would lose {access}: {destroyers} is made anew as another principal, and {} it only to the old one",
                declarers.does("grants", "grant")
            ),
            format!(
                "Apply {states} right after this apply, with the new principal's id wherever the code has the old one's. If \
                 nothing was meant to be deleted, undo what forces that, or {moves} for a rename."
            ),
        ),
        _ if let Some(destroyed) = phrase::planned(view, draft, &Sign::Destroyed) => (
            format!(
                "destroying {destroyed} takes {access} from {members}, though {} it",
                declarers.does("still grants", "still grant")
            ),
            format!("Forget {destroyed} instead: {forget}."),
        ),
        _ if let Some(updated) = phrase::planned(view, draft, &Sign::Unlisted) => (
            format!(
                "updating {updated} takes {access} from {members}, though {} it",
                declarers.does("still grants", "still grant")
            ),
            format!("Apply {states} right after this apply, or leave the grant in {updated}."),
        ),
        _ if view.is_plan() => (
            format!("{members} would be without {access}, which {} still", declarers.does("grants", "grant")),
            format!("Apply {states} to restore the grant."),
        ),
        _ => (
            format!("{} {access}, which {}", members.does("lacks", "lack"), declarers.does("grants", "grant")),
            advice::for_missing_alias(view, draft).unwrap_or_else(|| {
                format!("Apply {states} to restore the grant. If it was removed on purpose, take it out of {place}.")
            }),
        ),
    };
    let is_let_go = !view.is_plan() && draft.grants().iter().any(|grant| view.declarers(grant).is_empty());
    Words { caveat: is_let_go.then(|| CAVEAT.to_owned()), ..Words::new(summary, fix) }
}

fn edit(view: &View, draft: &Draft) -> &'static str {
    let conditions =
        |declared: &Grant| Some((declared.condition.is_some(), view.edited_into(declared)?.condition.is_some()));
    match draft.grants().into_iter().find_map(conditions) {
        Some((true, false)) => "its condition was removed, so it gives more than the code says",
        Some((false, true)) => "it was given a condition, so it gives less than the code says",
        _ => "its condition was changed",
    }
}

/// Whether each race is between a resource and its own replacement, so that there is nothing to move.
fn is_replacement(view: &View, draft: &Draft) -> bool {
    !draft.foreseen(view).any(|write| matches!(&write.sign, Sign::Race(destroyed) if *destroyed != write.resource))
}
