//! The `oscillation` rule.

use std::collections::BTreeSet;

use super::draft::{Words, side};
use super::fight::Sides;
use super::removal::{Removal, removals};
use super::view::Claimant;
use super::{Draft, Explanation, Sign, View, conflict, foreseen, phrase};
use crate::model::{Action, Actor, Cause, Change, Grant, Side, Time};

pub const EXPLANATION: Explanation = Explanation {
    what: "A grant was added and removed at least `min_cycles` times each within `window`, against somebody's wish.",
    why: "Someone loses access over and over while every apply succeeds, so the outage seems to come and go by \
          itself.",
    example: "A deploy script grants a role that a binding owns. Each apply takes it away, and each deploy puts it \
              back.",
    action: "Let one writer manage the grant. The cause says who the sides are; between two resources, `flapwatch \
             fix ID` has the edits.",
};

/// The sides of the grant's last cycle, if it has had enough since `settled`.
pub fn sides(view: &View, grant: &Grant, settled: Option<Time>, in_conflict: bool) -> Option<Sides> {
    let start = (view.now - view.settings.window).max(settled.unwrap_or_default());
    let enough = |count: usize| count >= view.settings.min_cycles;
    let adds = view.changes(grant).iter().filter(|change| change.action == Action::Added && change.at > start);
    if !enough(adds.count()) {
        return None;
    }
    let recent = removals(view, grant).rev().take_while(|removal| removal.change.at > start);
    let cycles = recent.filter_map(|removal| Some((struggle(view, &removal, in_conflict)?, removal.change)));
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
fn struggle<'a>(view: &View<'a>, removal: &Removal<'_, 'a>, in_conflict: bool) -> Option<(Cause, Vec<Claimant<'a>>)> {
    let declarers = removal.declarers();
    let suspect = in_conflict || removal.is_by_another_than_the_adder() || removal.is_back_soon();
    if removal.is_tombstoning() || removal.awaits(&declarers) || (removal.is_unwitnessed(&declarers) && !suspect) {
        return None;
    }
    if !declarers.is_empty() && !removal.was_copied_into(&declarers) {
        let deliberate = removal.is_dropped_by(&declarers) && removal.change.by_terraform() != Some(false);
        let cause = if removal.is_replacement_by(&declarers) { Cause::PerpetualReplace } else { Cause::OutsideRemoves };
        return (!deliberate).then_some((cause, declarers));
    }
    let takers = removal.takers();
    if !takers.is_empty() {
        return Some((Cause::OutsideAdds, takers));
    }
    let by_machine = |change: &Change| change.actor.as_ref().is_some_and(Actor::is_machine);
    let between_machines = by_machine(removal.change)
        && removal.add.or(removal.back).is_some_and(by_machine)
        && removal.is_by_another_than_the_adder();
    (between_machines && !view.is_just_in_time(&removal.change.grant)).then_some((Cause::OutsideOnly, Vec::new()))
}

/// An owner and another claim both declare the grant, because a refresh copied it into the owner.
fn hidden_conflict(view: &View, grant: &Grant, removal: &Change) -> Option<Sides> {
    let declarers = view.declarers(grant);
    let (owners, others): (Vec<_>, Vec<_>) = declarers.iter().partition(|declarer| declarer.claim.covers(grant));
    if declarers.len() < 2 || owners.is_empty() || removal.by_terraform() == Some(false) {
        return None;
    }
    let owners_side = if others.is_empty() { Side::Both } else { Side::Removes };
    let resources = [side(&owners, owners_side), side(&others, Side::Declares)].concat();
    Some(Sides::new(grant, conflict::widest_pair(declarers), declarers, resources))
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(draft), phrase::access(view, draft));
    let (removers, declarers) = (phrase::resources(draft, Side::Removes), phrase::resources(draft, Side::Declares));
    let by = |action: Action, unknown: &str| {
        let changes = draft
            .grants()
            .into_iter()
            .filter_map(|grant| view.changes(grant).iter().rfind(|change| change.action == action)?.actor.as_ref());
        let names = phrase::list(changes.map(|actor| &actor.principal), "identities");
        if names.is_empty() { unknown.to_owned() } else { names }
    };
    let (adder, remover) = (by(Action::Added, "something else"), by(Action::Removed, "something else"));
    let keeps_losing = format!("{} {access}", members.does("keeps losing", "keep losing"));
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
            (format!("every apply deletes {declarers} and creates it again"), replacement_fix(view, draft))
        }
        Some(Cause::OutsideOnly) => (
            format!("{adder} grants it and {remover} removes it, and no watched state declares it"),
            format!(
                "Make {adder} and {remover} agree. If either runs Terraform, watch its state to see which resources \
                 fight."
            ),
        ),
        _ if draft.on(Side::Removes) == draft.on(Side::Declares) => {
            (format!("{removers} undo each other on every apply"), conflict::fix(draft))
        }
        _ => (
            format!("{} it, and {} it back", removers.does("removes", "remove"), declarers.does("puts", "put")),
            conflict::fix(draft),
        ),
    };
    Words { summary: format!("{keeps_losing}: {why}"), fix, caveat: None }
}

/// Names the likely cause where the source shows it.
pub fn replacement_fix(view: &View, draft: &Draft) -> String {
    let resources = draft.on(Side::Declares);
    let block =
        resources.first().and_then(|resource| view.state(&resource.state)?.code.as_ref()?.block(&resource.address));
    let argument = |name: &str| block.and_then(|block| block.arguments.get(name)).map_or("", String::as_str);
    let name = "`name = uuid()` is new on every plan: delete `name`, or use `uuidv5`.";
    let role = "A `role_definition_id` without its subscription never equals Azure's answer: use \
                `role_definition_name`, or put \
                the subscription in front.";
    let module = "`depends_on` on a module makes its data sources unknown on every plan: pass the values in instead.";
    let respelled = foreseen::about(view, draft).flat_map(|own| match &own.sign {
        Sign::Respelled(arguments) => &arguments[..],
        _ => &[],
    });
    let respelled: BTreeSet<_> = respelled.map(String::as_str).collect();
    if argument("name").contains("uuid()") {
        name.into()
    } else if argument("role_definition_id").starts_with("\"/providers/") {
        role.into()
    } else if !respelled.is_empty() {
        respelled.into_iter().map(respelling_fix).collect::<Vec<_>>().join(" ")
    } else if !view.facts.scope.is_azure() {
        format!("Look for `forces replacement` in a plan. There are two usual causes. {PROJECT} {module}")
    } else {
        format!("Look for `forces replacement` in a plan. There are three usual causes. {name} {role} {module}")
    }
}

const PROJECT: &str = "A `project` given by id never equals the number in a full name, nor the other way round: leave \
                       `project` out, or spell both alike.";

fn respelling_fix(argument: &str) -> String {
    let how = match argument {
        "project" => PROJECT,
        "principal_id" => "Azure answers in lower case: wrap the value in `lower()`.",
        "role_definition_id" => "Use `role_definition_name`, or put the subscription in front of the id.",
        "scope" | "parent_id" => "Use the `id` of the resource itself, or mind letter case and a slash at the end.",
        _ => "Write the value that the plan shows on the left of the arrow.",
    };
    format!("`{argument}` forces the replacement, as the code spells it another way than the cloud answers. {how}")
}
