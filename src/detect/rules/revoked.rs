//! The `revoked` rule.

use std::time::Duration;

use super::Explanation;
use crate::detect::Claimant;
use crate::detect::draft::{Mark, Words, side};
use crate::detect::evidence::removal::{Removal, removals};
use crate::detect::{Draft, Key, Memory, View, advice, phrase};
use crate::model::{Cause, Grant, Kind, Resource, Severity, Side};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant that Terraform never declared is gone: a new owner took it, an owner swept an old one, or one of \
           the cloud's own agents lost it.",
    why: "A new binding's plan does not show whom it removes, and a service breaks when its agent loses a role.",
    example: "A plan says `1 to add` for a binding of `roles/editor`, and the apply takes that role from the Google \
              APIs agent.",
    action: "Declare the grant in the owner if it is still needed. Otherwise the finding ends after \
             `resolve_after`.",
    bad: r#"
resource "google_project_iam_binding" "editors" {
  project = "shop"
  role    = "roles/editor"
  members = ["group:ops@example.com"]
}
"#,
    good: r#"
resource "google_project_iam_member" "ops" {
  project = "shop"
  role    = "roles/editor"
  member  = "group:ops@example.com"
}
"#,
};

const OLD: Duration = Duration::from_hours(24);

pub fn marks(view: &View, earlier: &Memory) -> Vec<Mark> {
    let gone = view.changes.keys().filter(|grant| view.live().is_some() && view.present(grant) == Some(false));
    gone.filter(|grant| !earlier.is_dismissed(view, grant)).filter_map(|grant| mark(view, grant)).collect()
}

fn mark(view: &View, grant: &Grant) -> Option<Mark> {
    let removal = removals(view, grant).next_back()?;
    let expires = removal.change.at + view.settings.resolve_after;
    if expires <= view.known_until() || removal.is_tombstoning() || view.is_just_in_time(grant) {
        return None;
    }
    let (cause, owner) = cause(view, &removal).filter(|(_, owner)| owner.is_none_or(|owner| owner.state.watched))?;
    // This looks through all of history, so it comes last, and starts where a declaration is most likely.
    let states = view.facts.states.iter();
    let ever = states.clone().flat_map(|state| &state.editions).flat_map(|edition| edition.about(grant));
    if states.flat_map(|state| state.before(removal.change)).chain(ever).any(|claim| claim.declares(grant)) {
        return None;
    }
    let traits = view.traits(grant);
    let severity = match cause {
        _ if traits.is_agent || traits.is_admin => Severity::High,
        Cause::Swept => Severity::Low,
        _ => Severity::Medium,
    };
    Some(Mark {
        key: owner.map_or_else(|| Key::role(Kind::Revoked, grant), |owner| Key::Owner(owner.resource())),
        cause: Some(cause),
        resources: side(owner.as_slice(), Side::Removes),
        sure: view.is_current() && (severity == Severity::High || view.all_states_readable()),
        expires: Some(expires),
        ..Mark::new(Kind::Revoked, severity, grant)
    })
}

fn cause<'a>(view: &View, removal: &Removal<'_, 'a>) -> Option<(Cause, Option<Claimant<'a>>)> {
    let (change, grant) = (removal.change, &removal.change.grant);
    let agent = view.traits(grant).is_agent;
    if removal.is_prehistory() {
        // Terraform may have declared it then, and nothing tells.
        return (agent && change.by_terraform() == Some(false)).then_some((Cause::Agent, None));
    }
    let mut takers = removal.takers();
    takers.retain(|taker| agent || !taker.claim.exists_to_remove());
    let is_new = |taker: &&Claimant| !taker.state.before(change).any(|claim| claim.covers(grant));
    let baseline = view.live()?.baseline;
    let old = removal.add.is_none_or(|add| add.at <= baseline || change.at.since(add.at) > OLD);
    match (takers.iter().find(is_new), takers.first()) {
        (Some(new), _) => Some((Cause::NewOwner, Some(*new))),
        (None, Some(owner)) if old => Some((Cause::Swept, Some(*owner))),
        (None, owner) => agent.then_some((Cause::Agent, owner.copied())),
    }
}

pub fn words(view: &View, draft: &Draft) -> Words {
    // A plan's removals lie ahead. Where it has any, they are what the sentence is about.
    let planned = draft.narrowed(|grant| view.changes(grant).last().is_some_and(|change| change.at > view.now));
    let (is_planned, draft) = if view.is_plan() && !planned.is_empty() { (true, &planned) } else { (false, draft) };
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let owner = phrase::resources(draft, Side::Removes);
    let is_destroyed = draft.on(Side::Removes).iter().all(|resource| {
        view.state(&resource.state)
            .is_none_or(|state| state.claims().iter().all(|claim| claim.address != resource.address))
    });
    let (cloud, member_resource) = (view.cloud.terms().cloud, advice::member_resource(view, draft));
    let took = if is_planned { "would take" } else { "took" };
    let summary = match draft.cause() {
        Some(Cause::NewOwner) => {
            format!("the new {owner} {took} {access} from {members}, which its plan does not show")
        }
        Some(Cause::Swept) if is_destroyed => {
            format!("destroying {owner} {took} the long-held {access} from {members}")
        }
        Some(Cause::Swept) => format!("an apply of {owner} {took} the long-held {access} from {members}"),
        _ => format!("{cloud}'s own {members} lost {access}, which can break the service that it runs"),
    };
    let place = phrase::places(view, draft, Side::Removes);
    let fix = match (is_planned, is_destroyed) {
        _ if draft.on(Side::Removes).is_empty() => {
            "Grant the role again, unless the service is no longer used.".to_owned()
        }
        (true, true) => format!(
            "Destroying an owner revokes others' grants too. To stop managing these, forget {owner} instead: {}.",
            advice::how_to_forget(view, draft)
        ),
        (true, false) => format!("Add {members} to {place}, or use {member_resource}, which removes nobody."),
        (false, true) => format!(
            "If the access is still needed, declare it as an {member_resource} and apply. If not, do nothing, and this \
             ends by itself."
        ),
        (false, false) => format!(
            "If the access is still needed, declare it in {place} and apply: a grant made by hand would be removed \
             again. If not, do nothing, and this ends by itself."
        ),
    };
    let is_later = |owner: &&Resource| view.claims_of(owner).any(|claim| claim.behaviour().removes_later);
    let waits = is_planned && draft.cause() == Some(Cause::NewOwner) && draft.on(Side::Removes).iter().any(is_later);
    let caveat = waits.then(|| "This apply removes nothing yet. The next one does, whatever it is for.".to_owned());
    Words { caveat: caveat.or_else(|| other_takers(view, draft)), ..Words::new(summary, fix) }
}

/// Where several states were applied at the time, the sentence names only one.
fn other_takers(view: &View, draft: &Draft) -> Option<String> {
    let named = draft.on(Side::Removes);
    let takers = draft
        .grants()
        .into_iter()
        .filter_map(|grant| removals(view, grant).next_back())
        .flat_map(|removal| removal.takers());
    let others =
        takers.filter(|taker| named.iter().all(|own| own.state != taker.state.name)).map(|taker| taker.resource());
    let others = Some(phrase::list(others, "resources")).filter(|list| !list.is_empty() && !view.is_plan())?;
    Some(format!("It may also have been {others}: nothing tells which apply it was."))
}
