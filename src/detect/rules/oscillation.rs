//! The `oscillation` rule.

use super::Explanation;
use crate::detect::Claimant;
use crate::detect::draft::{Words, side};
use crate::detect::evidence::removal::{Removal, removals};
use crate::detect::evidence::sides::{Sides, leading_pair};
use crate::detect::{Draft, View, advice, phrase};
use crate::model::{Action, ActorType, Cause, Change, Grant, Side, Time};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant was added and removed at least `min_cycles` times each within `window`, against somebody's wish.",
    why: "Someone loses access over and over while every apply succeeds, so the outage seems to come and go by \
          itself.",
    example: "A deploy script grants a role that a binding owns. Each apply takes it away, and each deploy puts it \
              back.",
    action: "Let one writer manage the grant. The cause says who the sides are; between two resources, `flapwatch \
             fix ID` has the edits.",
    bad: r#"
# A deploy script grants this role to its own account.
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
  members = ["group:ops@example.com", "serviceAccount:deploy@shop.iam.gserviceaccount.com"]
}
"#,
};

/// A description that changes more often than this within the window holds something like `timestamp()`.
const MOST_EDITS: usize = 3;

/// The sides of the grant's last cycle, if it has had enough since `settled`.
pub fn sides(view: &View, grant: &Grant, settled: Option<Time>, in_conflict: bool) -> Option<Sides> {
    let start = (view.now - view.settings.window).max(settled.unwrap_or_default());
    let enough = |count: usize| count >= view.settings.min_cycles;
    let adds = view.changes(grant).iter().filter(|change| change.action == Action::Added && change.at > start);
    if !enough(adds.count()) {
        return None;
    }
    let recent = removals(view, grant).rev().take_while(|removal| removal.change.at > start);
    let cycles = recent.filter_map(|removal| Some((cause_of_cycle(view, &removal, in_conflict)?, removal.change)));
    let cycles: Vec<_> = cycles.take(view.settings.min_cycles).collect();
    let ((cause, then), last) = cycles.first().filter(|_| enough(cycles.len()))?;
    Some(hidden_conflict(view, grant, last).unwrap_or_else(|| {
        let (now, on) = match cause {
            Cause::OutsideAdds => (view.owners(grant), Side::Removes),
            _ => (view.declarers(grant).to_vec(), Side::Declares),
        };
        let claimants = if now.is_empty() { then } else { &now };
        Sides::new(grant, *cause, claimants, side(claimants, on))
    }))
}

/// Whose wish a removal crossed or served; None if it is no part of a cycle.
fn cause_of_cycle<'a>(
    view: &View<'a>,
    removal: &Removal<'_, 'a>,
    in_conflict: bool,
) -> Option<(Cause, Vec<Claimant<'a>>)> {
    let declarers = removal.declarers();
    let suspect = in_conflict || removal.is_by_another_than_the_adder() || removal.is_back_soon();
    if removal.is_tombstoning() || removal.awaits(&declarers) || (removal.is_unwitnessed(&declarers) && !suspect) {
        return None;
    }
    let documents = view.cloud.documents();
    if !declarers.is_empty() && !removal.was_copied_into(&declarers) {
        let deliberate = (removal.is_dropped_by(&declarers) || removal.went_with_one_of(&declarers))
            && removal.change.by_terraform() != Some(false);
        let cause = match removal.successor() {
            Some(next) if documents.says_more(next, Some(&removal.change.grant)) => Cause::OutsideAdds,
            Some(next) if !documents.says_more(&removal.change.grant, Some(next)) => return None,
            _ if removal.is_replacement_by(&declarers) => Cause::PerpetualReplace,
            _ => Cause::OutsideRemoves,
        };
        let is_rare = || view.count(&removal.change.grant, Action::Removed) <= MOST_EDITS;
        let is_edit = cause == Cause::PerpetualReplace && is_rare() && removal.is_edit_by(&declarers);
        return (!deliberate && !is_edit).then_some((cause, declarers));
    }
    // To put back what an edit took out of a document is no removal.
    if removal.successor().is_some_and(|next| !documents.says_more(&removal.change.grant, Some(next))) {
        return None;
    }
    let takers = Some(removal.takers()).filter(|own| !own.is_empty()).unwrap_or_else(|| removal.takers_by_a_list());
    if !takers.is_empty() {
        return Some((Cause::OutsideAdds, takers));
    }
    let by_machine =
        |change: &Change| change.actor.as_ref().is_some_and(|actor| view.cloud.actor_type(actor) != ActorType::Person);
    let between_machines = by_machine(removal.change)
        && removal.add.or(removal.back).is_some_and(by_machine)
        && removal.is_by_another_than_the_adder();
    (between_machines && !view.is_just_in_time(&removal.change.grant)).then_some((Cause::OutsideOnly, Vec::new()))
}

/// An owner and another claim both declare the grant, and no code shows that it was not a refresh that copied it in.
fn hidden_conflict(view: &View, grant: &Grant, removal: &Change) -> Option<Sides> {
    let declarers = view.declarers(grant);
    let (owners, others): (Vec<_>, Vec<_>) = declarers.iter().partition(|declarer| declarer.claim.covers(grant));
    let is_told = |owner: &Claimant| owner.state.is_told(&owner.claim.address, grant);
    if declarers.len() < 2 || owners.iter().all(is_told) || removal.by_terraform() == Some(false) {
        return None;
    }
    let owners_side = if others.is_empty() { Side::Both } else { Side::Removes };
    let resources = [side(&owners, owners_side), side(&others, Side::Declares)].concat();
    Some(Sides::new(grant, leading_pair(declarers), declarers, resources))
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let members = phrase::members(view, draft);
    let (removers, declarers) = (phrase::resources(draft, Side::Removes), phrase::resources(draft, Side::Declares));
    let by = |action: Action, unknown: &str| {
        let changes = draft
            .grants()
            .into_iter()
            .filter_map(|grant| view.changes(grant).iter().rfind(|change| change.action == action)?.actor.as_ref());
        let names = phrase::list(changes.map(|actor| view.actor_name(actor)), "identities");
        if names.is_empty() { unknown.to_owned() } else { names }
    };
    let (adder, remover) = (by(Action::Added, "something else"), by(Action::Removed, "something else"));
    // A member who has only just been drawn in has lost nothing yet.
    let mut lost = draft.grants();
    if lost.iter().any(|grant| view.count(grant, Action::Removed) > 0) {
        lost.retain(|grant| view.count(grant, Action::Removed) > 0);
    }
    let keeps_losing = format!(
        "{} {}",
        phrase::holders(view, &lost).does("keeps losing", "keep losing"),
        phrase::access_by(view, &lost)
    );
    let (why, fix) = match draft.cause() {
        Some(Cause::OutsideAdds) => (
            format!("{adder} grants it, and {} it on the next apply", removers.does("removes", "remove")),
            format!(
                "If the access is wanted, add {members} to {removers}. If not, stop whatever grants it: a script, or \
                 a state that is not watched."
            ),
        ),
        Some(Cause::OutsideRemoves) => (
            format!("{remover} removes it, and {} it on the next apply", declarers.does("restores", "restore")),
            format!(
                "Find what removes it: a clean-up job, or a binding or policy in a state that is not watched. Make \
                 that keep the grant, or take the grant out of {declarers}."
            ),
        ),
        Some(Cause::PerpetualReplace) => {
            (format!("every apply deletes {declarers} and creates it again"), advice::for_replacement(view, draft))
        }
        Some(Cause::OutsideOnly) => (
            format!("{adder} grants it and {remover} removes it, and no watched state declares it"),
            format!(
                "Make {adder} and {remover} agree. If either runs Terraform, watch its state to see which resources \
                 fight."
            ),
        ),
        _ if draft.on(Side::Removes) == draft.on(Side::Declares) => {
            (format!("{removers} undo each other on every apply"), advice::for_conflict(view, draft))
        }
        _ => (
            format!("{} it, and {} it back", removers.does("removes", "remove"), declarers.does("puts", "put")),
            advice::for_conflict(view, draft),
        ),
    };
    Words { because: Some(why), ..Words::new(keeps_losing, fix) }
}
