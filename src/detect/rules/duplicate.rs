//! The `duplicate` rule.

use super::Explanation;
use crate::detect::Claimant;
use crate::detect::draft::{Mark, Words, side};
use crate::detect::{Draft, Key, Sign, View, advice, phrase};
use crate::model::{Kind, OnDestroy, Severity, Side, Territory};

pub const EXPLANATION: Explanation = Explanation {
    what: "Two resources declare one grant or own one territory, and agree for now.",
    why: "Destroying either revokes the grant for both. On Azure, the second one fails with `RoleAssignmentExists`.",
    example: "Blue and green states both grant `roles/cloudsql.client` to one account, and blue is torn down.",
    action: "Keep one, and forget the others with `removed`. Import an assignment that no state owns.",
    bad: r#"
resource "google_project_iam_member" "blue" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}

resource "google_project_iam_member" "green" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
    good: r#"
removed {
  from = google_project_iam_member.blue
  lifecycle {
    destroy = false
  }
}

resource "google_project_iam_member" "green" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
};

pub fn marks<'a>(view: &View<'a>) -> Vec<Mark> {
    let strict = |declarers: &[Claimant<'a>]| {
        declarers
            .iter()
            .filter(|declarer| !declarer.claim.lenient && declarer.claim.behaviour().on_destroy != OnDestroy::Nothing)
            .copied()
            .collect::<Vec<_>>()
    };
    let several = view.declarers.iter().filter(|(_, declarers)| declarers.len() > 1);
    let shared =
        several.map(|(grant, declarers)| (grant, strict(declarers))).filter(|(_, declarers)| declarers.len() > 1);
    let grants = shared.map(|(grant, declarers)| Mark {
        resources: side(&declarers, Side::Declares),
        ..Mark::new(Kind::Duplicate, Severity::Low, grant)
    });
    // Owners that agree on some grant are found through it.
    let empty =
        view.owners.iter().filter(|(_, owners)| owners.len() > 1 && owners.iter().all(|o| o.claim.exists_to_remove()));
    let territories = empty.filter_map(|(territory, owners)| {
        let key = match territory {
            Territory::Scope => Key::Scope(Kind::Duplicate),
            Territory::Role(role, condition) => Key::Role(Kind::Duplicate, role.clone(), condition.clone()),
            // Destroying an owner of these changes nothing.
            Territory::Holder(_) | Territory::Principal(..) | Territory::Member(..) => return None,
        };
        Some(Mark { resources: side(owners, Side::Declares), ..Mark::keyed(key, Kind::Duplicate, Severity::Low) })
    });
    grants.chain(territories).collect()
}

/// Two bindings that fight over one member do not "agree" because they share another.
pub fn drop_those_in_a_fight(drafts: &mut Vec<Draft>) {
    let fights: Vec<Draft> = drafts.iter().filter(|draft| draft.kind().is_fight()).cloned().collect();
    let fights: Vec<_> = fights.iter().map(Draft::resources).collect();
    for draft in drafts.iter_mut().filter(|draft| draft.kind() == Kind::Duplicate) {
        draft.marks.retain(|mark| {
            !fights.iter().any(|fight| mark.resources.iter().all(|(resource, _)| fight.contains_key(resource)))
        });
    }
    drafts.retain(|draft| !draft.is_empty());
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let resources = phrase::resources(draft, Side::Declares);
    if let Some(created) = phrase::planned(view, draft, &Sign::Exists) {
        let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
        let summary = format!(
            "{access} is already assigned to {members}, so creating it in {created} fails with {}",
            view.cloud.terms().exists_error
        );
        return Words::new(summary, "Declare it in one place only. If no other state owns it, import it.");
    }
    let summary = if draft.grants().is_empty() {
        format!("{resources} own the same grants on {}, and will fight when one gains a member", view.short_scope())
    } else {
        let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
        format!("{resources} each grant {access} to {members}, so destroying one revokes it for all")
    };
    let how = advice::how_to_drop(view, draft);
    let fix = format!("Keep one of them, and forget the others {how}. Deleting a block would revoke the grant.");
    Words::new(summary, fix)
}
