//! The sentences of advice that several rules, or several clouds, share.

use std::collections::BTreeSet;

use super::evidence::alias::suspects;
use super::{Draft, Sign, View, phrase};
use crate::model::{Cause, Grant, Layout, OwnWay, Resource, Side};

pub const UNKNOWN_DATA_SOURCES: &str =
    "`depends_on` on a module makes its data sources unknown on every plan: pass the values in instead.";

pub(super) fn member_resource(view: &View, draft: &Draft) -> &'static str {
    view.cloud.member_resource(&view.facts.scope, draft.grants().first().copied())
}

fn is_in_a_unit(view: &View, draft: &Draft) -> bool {
    let mut states = draft.resources().into_keys().filter_map(|resource| view.state(&resource.state));
    states.any(|state| state.layout() == Layout::Unit)
}

/// `removed` can name neither one instance nor a block that stays, and a Terragrunt unit has no file for it.
pub(super) fn how_to_forget(view: &View, draft: &Draft) -> &'static str {
    match is_in_a_unit(view, draft) {
        true => "with a `moved` and a `removed` block (`destroy = false`) that the unit generates",
        false => "with a `removed` block (`destroy = false`; after a `moved` one if its block stays)",
    }
}

/// The same, where the advice itself is to take the resources out of the code.
pub(super) fn how_to_drop(view: &View, draft: &Draft) -> &'static str {
    let is_a_block =
        |resource: &Resource| view.state(&resource.state).is_some_and(|state| state.has_own_block(&resource.address));
    match draft.resources().into_keys().all(is_a_block) {
        true => "with a `removed` block (`destroy = false`)",
        false => how_to_forget(view, draft),
    }
}

pub(super) fn how_to_move(view: &View, draft: &Draft) -> &'static str {
    if is_in_a_unit(view, draft) { "have the unit generate a `moved` block" } else { "add a `moved` block" }
}

pub(super) fn for_conflict(view: &View, draft: &Draft) -> String {
    let (owners, how) = (phrase::places(view, draft, Side::Removes), how_to_drop(view, draft));
    if draft.cause() == Some(Cause::MemberVsRemove) {
        let declarers = phrase::places(view, draft, Side::Declares);
        return format!(
            "The two sides want opposite things, so their owners must decide: delete either {owners} or the grant in \
             {declarers}."
        );
    }
    if draft.cause() == Some(Cause::BindingVsBinding) && view.cloud.is_by_holder(&view.facts.scope) {
        return format!(
            "A holder has one entry there. Put all its permissions in one of {owners}, and forget the others {how}."
        );
    }
    let shares_a_resource = |grant: &&Grant| view.cloud.provider().is_some_and(|own| own.go_together(grant, grant));
    if draft.cause() == Some(Cause::BindingVsBinding) && draft.grants().iter().all(shares_a_resource) {
        return format!(
            "Only one resource can set these. Put them all in one of {owners}, and forget the others {how}."
        );
    }
    let member_resource = member_resource(view, draft);
    if draft.on(Side::Removes).iter().all(|owner| view.trail(owner).is_some_and(|trail| trail.is_one_name())) {
        return format!(
            "Each call of the module makes an owner that lists only its own member. Have the module declare an \
             {member_resource} instead, and forget each owner, {how}: destroying one revokes its grants, for the other \
             side too."
        );
    }
    if draft.on(Side::Removes).iter().any(|owner| view.trail(owner).is_some()) {
        let own_way = draft.on(Side::Removes).into_iter().find_map(|owner| {
            match view.cloud.provider()?.own_way(&owner.address, view.trail(owner)?.input?.0)? {
                OwnWay::Switch { input, value } => {
                    Some(format!("have the module add members only, with `{input} = \"{value}\"`"))
                }
                OwnWay::Entries { input } => Some(format!("move the module's grants to `{input}`")),
            }
        });
        let other_way = own_way.unwrap_or_else(|| format!("declare each grant as an {member_resource}"));
        let one_of = if owners.is_plural() { "one of " } else { "" };
        return format!(
            "Let one kind of resource manage these grants. Either put them all in {one_of}{owners}, or {other_way}. Forget each \
             resource that goes, {how}: destroying one revokes its grants, for the other side too."
        );
    }
    let lists = draft.grants().into_iter().flat_map(|grant| view.owners(grant));
    let (lists, parents): (BTreeSet<_>, Vec<_>) =
        lists.filter_map(|owner| Some((owner.claim.list()?, &owner.claim.address))).unzip();
    if let Some(list) = lists.first() {
        let owners = phrase::list(parents, "resources");
        return format!(
            "Let one kind of resource manage these grants. Either delete `{list}` from {owners}, which revokes nothing, and \
             declare each of its entries as an {member_resource}; or put every grant in `{list}`, and forget the other \
             resources {how}."
        );
    }
    format!(
        "Let one kind of resource manage these grants. Either forget {owners} {how} and declare each grant as an \
         {member_resource}, or list every member in one owner and forget the other resources the same way. Do not just \
         delete a block: destroying it revokes its grants, for the other side too."
    )
}

/// For a resource that every apply replaces. It names the likely cause where the source or the plan shows it.
pub(super) fn for_replacement(view: &View, draft: &Draft) -> String {
    let resources = draft.on(Side::Declares);
    let block =
        resources.first().and_then(|resource| view.state(&resource.state)?.code.as_ref()?.block(&resource.address));
    let respelled = draft.foreseen(view).flat_map(|foreseen| match &foreseen.sign {
        Sign::Respelled(arguments) => &arguments[..],
        _ => &[],
    });
    let respelled = respelled.map(String::as_str).collect();
    view.cloud.provider().map(|provider| provider.replacement_advice(block, &respelled)).unwrap_or_default()
}

/// Names each argument that forces a replacement, with what the cloud advises for it. None if there is no argument.
pub fn respelling(arguments: &BTreeSet<&str>, advice: impl Fn(&str) -> Option<&'static str>) -> Option<String> {
    let sentences = arguments.iter().map(|argument| {
        let how = advice(argument).unwrap_or("Write the value that the plan shows on the left of the arrow.");
        format!("`{argument}` forces the replacement, as the code spells it another way than the cloud answers. {how}")
    });
    (!arguments.is_empty()).then(|| sentences.collect::<Vec<_>>().join(" "))
}

/// For grants that are declared and not live, if they may be live under another address.
pub(super) fn for_missing_alias(view: &View, draft: &Draft) -> Option<String> {
    for_alias(view, draft.grants().into_iter().flat_map(|declared| suspects(view, declared)))
}

/// For grants that are live and not declared, if they may be declared under another address.
pub(super) fn for_unexpected_alias(view: &View, draft: &Draft) -> Option<String> {
    let live = draft.grants();
    let same_role = view.declarers.keys().filter(|declared| live.iter().any(|other| other.role == declared.role));
    for_alias(view, same_role.flat_map(|declared| suspects(view, declared)).filter(|(_, other)| live.contains(other)))
}

fn for_alias<'a>(view: &View, pairs: impl Iterator<Item = (&'a Grant, &'a Grant)>) -> Option<String> {
    let short = |grant: &'a Grant| view.cloud.short_member(&grant.member);
    let (declared, live): (Vec<_>, Vec<_>) = pairs.map(|(declared, live)| (short(declared), short(live))).unzip();
    (!declared.is_empty()).then(|| {
        format!(
            "An apply has not changed this. {} may be an alias of {}, as {} lists a grant under the primary address: if \
             so, write that address in the code. If not, apply again and see what removes the grant.",
            phrase::list(declared, "members"),
            phrase::list(live, "members"),
            view.cloud.terms().cloud,
        )
    })
}
