//! The `unmanaged` rule.

use std::collections::{BTreeSet, HashSet};

use super::Explanation;
use crate::detect::draft::{Mark, Words};
use crate::detect::evidence::lists::may_be_declared;
use crate::detect::evidence::stranger::has_appeared;
use crate::detect::phrase::Subject;
use crate::detect::{Draft, Key, Memory, View, brief, phrase};
use crate::model::{Cause, Grant, GrantTraits, Kind, Severity, counted};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant is live, and no watched state declares it. The cloud's own agents, its default members and \
           just-in-time grants are left out.",
    why: "Nobody reviewed it, and nothing will remove it. What was there at the first read is one low finding a \
          scope. A public grant is a finding of its own, and so is one that appears later, or an owner that came \
          and went between two reads.",
    example: "A contractor is made an owner in the console.",
    action: "Revoke it, or watch the state that declares it. `flapwatch adopt` prints the Terraform that imports it, \
             or an exact `[[ignore]]`.",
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
    // Those objects are Terraform's own, and `missing` tells of the edit.
    let edited: HashSet<_> = view.declarers.keys().filter_map(|declared| view.edited_into(declared)).collect();
    let undeclared = view.live_grants().filter(|grant| !view.is_declared(grant) && !edited.contains(grant));
    let mut marks = Vec::new();
    // A refresh copies a stranger into an undecided list too, and that makes it no less of one.
    let is_a_guess = |grant: &Grant| may_be_declared(view, grant) && !earlier.appeared.contains(grant);
    for grant in undeclared.filter(|grant| !view.is_left_out(grant) && !is_a_guess(grant)) {
        if !has_appeared(view, grant, earlier, memory) {
            marks.push(as_at_first(view, grant));
            continue;
        }
        let severity = if view.traits(grant).is_alarming() { Severity::High } else { Severity::Medium };
        marks.push(Mark {
            key: Key::Appeared(grant.clone()),
            cause: Some(Cause::Appeared),
            ..mark(view, grant, severity)
        });
    }
    marks
}

/// For a grant that was there at the first read.
pub fn as_at_first(view: &View, grant: &Grant) -> Mark {
    match view.traits(grant).is_public {
        true => mark(view, grant, Severity::Medium),
        false => Mark { key: Key::Scope(Kind::Unmanaged), ..mark(view, grant, Severity::Low) },
    }
}

fn mark(view: &View, grant: &Grant, severity: Severity) -> Mark {
    // A new owner or a public grant is worth telling even if an unreadable state may explain it.
    let sure = view.is_current() && (severity == Severity::High || view.all_states_readable());
    Mark { sure, expires: view.undecided_until(grant), ..Mark::new(Kind::Unmanaged, severity, grant) }
}

pub fn words(view: &View, draft: &Draft) -> Words {
    if draft.cause() == Some(Cause::Brief) {
        return brief::words(view, draft);
    }
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let summary = match draft.grants().len() {
        _ if draft.cause().is_some() => format!("{members} was granted {access}, and no watched state declares it"),
        count @ 2.. if draft.key == Key::Scope(Kind::Unmanaged) => {
            let owners = holders(view, draft, |traits| traits.is_admin);
            let among = match owners.len() {
                0 => String::new(),
                owned => format!(", with {} among them: {}", counted(owned, "owner"), phrase::list(owners, "owners")),
            };
            format!("{count} grants on {} are declared in no watched state{among}", view.short_scope())
        }
        _ => format!("{} {access}, and no watched state declares it", members.does("holds", "hold")),
    };
    let fix = advice(view, draft);
    let undecided = draft.grants().into_iter().filter_map(|grant| view.undecided_until(grant)).max().map(|until| {
        format!(
            "It may be a just-in-time activation that the cloud has not listed yet, so no alert is sent before {until}."
        )
    });
    Words { caveat: undecided.or_else(|| phrase::blind_caveat(view)), ..Words::new(summary, fix) }
}

fn holders(view: &View, draft: &Draft, is_it: fn(&GrantTraits) -> bool) -> BTreeSet<String> {
    let grants = draft.grants().into_iter().filter(|grant| is_it(&view.traits(grant)));
    grants.map(|grant| phrase::member(view, grant)).collect()
}

fn advice(view: &View, draft: &Draft) -> String {
    let tools = BTreeSet::from_iter(draft.marks.iter().filter_map(|mark| mark.preset.as_ref()).map(|own| own.tool));
    let presets = phrase::list(tools.iter().map(|tool| format!("`preset = \"{tool}\"`")), "presets");
    let tools = phrase::list(tools.iter().map(|tool| tool.label()), "tools");
    let of_tools = draft.marks.iter().filter(|mark| mark.preset.is_some()).count();
    let accept =
        format!("An `[[ignore]]` with {presets} accepts them, and `flapwatch adopt --format ignore` prints that.");
    if of_tools == draft.marks.len() {
        return format!("These are kept by {tools}, so do not import them. {accept}");
    } else if let Some(tool) = draft.marks.iter().map(|mark| mark.tool).reduce(Option::and).flatten() {
        return format!(
            "This role seems to be kept by {}, but nothing shows that this is as that tool made it. Find out who did. \
             If it is wanted, `flapwatch adopt --format ignore` prints an exact `[[ignore]]`.",
            tool.label()
        );
    }
    let mut sentences = vec![
        "Revoke what is not wanted, and have `flapwatch adopt` print the Terraform that imports the rest.".to_owned(),
        "With `--format ignore` it prints exact `[[ignore]]` entries instead.".to_owned(),
    ];
    if of_tools > 0 {
        sentences.push(format!("{of_tools} of them are kept by {tools}. {accept}"));
    }
    let accounts = holders(view, draft, |traits| traits.is_default_account);
    if !accounts.is_empty() {
        let accounts = Subject::of(accounts, "accounts").does("is a default account", "are default accounts");
        sentences.push(format!(
            "{accounts} of {}: find out what runs on that access before you revoke it.",
            view.cloud.terms().cloud
        ));
    }
    let agents = holders(view, draft, |traits| traits.agent_home.is_some());
    if !agents.is_empty() {
        let agents = Subject::of(agents, "agents").does("serves", "serve");
        sentences.push(format!(
            "{agents} a project or a parent that is not seen to be watched: whoever controls that has this access."
        ));
    }
    let people = holders(view, draft, |traits| traits.is_person);
    if !people.is_empty() {
        let people = Subject::of(people, "members").does("is a person", "are people");
        sentences.push(format!("{people}: ask whether the access is still needed."));
    }
    sentences.join(" ")
}
