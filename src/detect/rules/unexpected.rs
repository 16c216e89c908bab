//! The `unexpected` rule.

use super::Explanation;
use crate::detect::draft::{Mark, Words, side};
use crate::detect::evidence::followed::{CAVEAT, followed};
use crate::detect::evidence::stranger::has_appeared;
use crate::detect::{Draft, Memory, View, advice, phrase};
use crate::model::{Action, Grant, Kind, Severity, Side};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant is live inside a binding's or a policy's territory, and nothing declares it.",
    why: "The next apply removes it, perhaps long after its holder has come to rely on it.",
    example: "Someone is given `roles/viewer` in the console, in a project where a binding owns that role.",
    action: "Declare it in the owner if it is wanted. Otherwise apply now.",
    bad: r#"
# Kim was given this role in the console.
resource "google_project_iam_binding" "viewers" {
  project = "shop"
  role    = "roles/viewer"
  members = ["group:ops@example.com"]
}
"#,
    good: r#"
resource "google_project_iam_binding" "viewers" {
  project = "shop"
  role    = "roles/viewer"
  members = ["group:ops@example.com", "user:kim@example.com"]
}
"#,
};

pub fn marks(view: &View, earlier: &Memory, memory: &mut Memory) -> Vec<Mark> {
    let taken_in = followed(view, Action::Added);
    let is_a_stranger = |grant: &&Grant| {
        !view.is_declared(grant) || (taken_in.contains_key(grant) && !earlier.is_dismissed(view, grant))
    };
    let marks = view.live_grants().filter(is_a_stranger).filter_map(|grant| {
        let owners = taken_in.get(grant).map_or_else(|| view.removers(grant), |(owner, _)| vec![*owner]);
        let resources = Some(side(&owners, Side::Removes)).filter(|owners| !owners.is_empty())?;
        // It would be high with no owner around it, and the next apply may be weeks away.
        let is_alarming =
            view.traits(grant).is_alarming() && !view.is_left_out(grant) && has_appeared(view, grant, earlier, memory);
        Some(Mark {
            resources,
            expires: taken_in.get(grant).map(|(_, ends)| *ends),
            sure: view.is_current() && (is_alarming || view.all_states_readable()),
            ..Mark::new(Kind::Unexpected, if is_alarming { Severity::High } else { Severity::Medium }, grant)
        })
    });
    marks.collect()
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let owners = phrase::resources(draft, Side::Removes);
    Words {
        summary: format!("{} {access}, and the next apply of {owners} removes it", members.does("holds", "hold")),
        because: None,
        fix: advice::for_unexpected_alias(view, draft).unwrap_or_else(|| {
            let place = phrase::places(view, draft, Side::Removes);
            format!("If the access is wanted, declare it in {place} before the next apply. If not, apply now.")
        }),
        caveat: if draft.grants().iter().any(|grant| view.is_declared(grant)) {
            Some(CAVEAT.into())
        } else {
            phrase::blind_caveat(view)
        },
    }
}
