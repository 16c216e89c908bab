//! The `unmanaged` rule.

use std::collections::HashSet;

use super::Explanation;
use crate::detect::draft::{Mark, Words};
use crate::detect::evidence::lists::may_be_declared;
use crate::detect::{Draft, Key, Memory, View, phrase};
use crate::model::{Cause, Grant, Kind, Severity};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant is live, and no watched state declares it. The cloud's own agents, its default members and \
           just-in-time grants are left out.",
    why: "Nobody reviewed it, and nothing will remove it. What was there at the first read is one low finding a \
          scope; a grant that appears later is one of its own.",
    example: "A contractor is made an owner in the console.",
    action: "Revoke it, declare it, watch the state that declares it, or add an `[[ignore]]` with the reason.",
    bad: r#"
# Kim was given this role in the console too, and no block says so.
resource "google_project_iam_member" "ops" {
  project = "shop"
  role    = "roles/viewer"
  member  = "group:ops@example.com"
}
"#,
    good: r#"
resource "google_project_iam_member" "ops" {
  project = "shop"
  role    = "roles/viewer"
  member  = "group:ops@example.com"
}

resource "google_project_iam_member" "kim" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
};

pub fn marks(view: &View, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let readable = view.all_states_readable();
    // Those objects are Terraform's own, and `missing` tells of the edit.
    let edited: HashSet<_> = view.declarers.keys().filter_map(|declared| view.edited_into(declared)).collect();
    let undeclared = view.live_grants().filter(|grant| !view.is_declared(grant) && !edited.contains(grant));
    let mut marks = Vec::new();
    // A refresh copies a stranger into an undecided list too, and that makes it no less of one.
    let is_a_guess = |grant: &Grant| may_be_declared(view, grant) && !earlier.appeared.contains(grant);
    for grant in undeclared.filter(|grant| !is_left_out(view, grant) && !is_a_guess(grant)) {
        let (key, cause, severity) = if has_appeared(view, grant, earlier) {
            memory.appeared.insert(grant.clone());
            let traits = view.traits(grant);
            let alarming = traits.is_public || traits.is_admin;
            let severity = if alarming { Severity::High } else { Severity::Medium };
            (Key::Appeared(grant.clone()), Some(Cause::Appeared), severity)
        } else {
            (Key::Scope(Kind::Unmanaged), None, Severity::Low)
        };
        // A new owner or a public grant is worth telling even if an unreadable state may explain it.
        let sure = view.is_current() && (readable || severity == Severity::High);
        marks.push(Mark {
            key,
            cause,
            sure,
            expires: view.undecided_until(grant),
            ..Mark::new(Kind::Unmanaged, severity, grant)
        });
    }
    marks
}

fn is_left_out(view: &View, grant: &Grant) -> bool {
    let traits = view.traits(grant);
    traits.is_agent || traits.is_default || view.is_just_in_time(grant)
}

fn has_appeared(view: &View, grant: &Grant, earlier: &Memory) -> bool {
    let Some(add) = view.last_add(grant) else { return earlier.appeared.contains(grant) };
    // A grant that Terraform made and then forgot is no surprise.
    let declared = view.facts.states.iter().any(|state| state.around(add).any(|claim| claim.declares(grant)));
    !declared && view.live().is_some_and(|live| add.bounds().1 > live.baseline)
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let summary = match draft.grants().len() {
        _ if draft.cause().is_some() => format!("{members} was granted {access}, and no watched state declares it"),
        1 => format!("{members} holds {access}, and no watched state declares it"),
        count => format!("{count} grants on {} are declared in no watched state", view.short_scope()),
    };
    let fix = "Revoke what is not wanted. Declare the rest in Terraform, watch the state that does, or add an \
               `[[ignore]]` with the reason.";
    let undecided = draft.grants().into_iter().filter_map(|grant| view.undecided_until(grant)).max().map(|until| {
        format!(
            "It may be a just-in-time activation that the cloud has not listed yet, so no alert is sent before {until}."
        )
    });
    Words { caveat: undecided.or_else(|| phrase::blind_caveat(view)), ..Words::new(summary, fix) }
}
