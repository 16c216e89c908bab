//! Whether a finding that no rule drafts any more has ended, and how.

use std::collections::BTreeSet;

use super::{Standing, Tracked};
use crate::detect::View;
use crate::model::{Action, Candidate, Cause, Finding, Grant, Ignores, Kind, Status, roughly};

/// The status of a finding that no rule has drafted this time.
pub fn status(view: &View, finding: &Finding, ignores: &Ignores) -> Status {
    let states: Vec<_> = finding.resources.iter().filter_map(|involved| view.state(&involved.resource.state)).collect();
    // A fight decides its own end.
    let needs_live = !finding.kind.is_fight() && !finding.kind.is_from_states();
    let is_seen_to_be_over = !needs_live || (view.is_current() && states.iter().all(|state| !state.failing));
    if states.iter().any(|state| !state.watched) {
        Status::Unwatched
    } else if is_seen_to_be_over {
        Status::Resolved
    } else if !ignores.all.is_empty() && ignores.matches(&as_ignores_see_it(view, finding), view.now) {
        Status::Ignored
    } else {
        Status::Open
    }
}

fn as_ignores_see_it<'a>(view: &View, finding: &'a Finding) -> Candidate<'a> {
    let mut candidate = Candidate::of(finding, view.facts.clouds);
    candidate.grants.iter_mut().for_each(|named| named.lets_in = &[]);
    candidate
}

pub fn ended(view: &View, record: &Tracked, status: Status) -> Tracked {
    let mut finding = Finding { status, ..record.finding.clone() };
    let grants: BTreeSet<_> = record.finding.grants.iter().map(|shown| &shown.grant).collect();
    finding.ending = match status {
        Status::Open => None,
        Status::Resolved => {
            let (closing, facts) = (closing(view, &record.finding, &grants), facts(view, &record.finding, &grants));
            let parts = Vec::from_iter(closing.into_iter().chain(facts));
            Some(if parts.is_empty() { "nothing shows it any more".into() } else { parts.join("; ") })
        }
        Status::Merged if finding.fight => Some("a wider fight covers it".into()),
        Status::Merged if grants.iter().all(|grant| grant.document().is_some()) => {
            Some("another finding about that document covers it".into())
        }
        Status::Merged => Some("it became part of a fight".into()),
        Status::Unwatched => Some("its state or its scope is no longer watched".into()),
        Status::Ignored => Some("an [[ignore]] matches it".into()),
    };
    if status == Status::Resolved && !finding.kind.is_about_code() {
        for shown in &mut finding.grants {
            (shown.present, shown.role_is_void) = (view.present(&shown.grant), false);
        }
        finding.last_removal = view.last_occasion(&grants, Action::Removed).or(finding.last_removal);
        finding.last_add = view.last_occasion(&grants, Action::Added).or(finding.last_add);
    }
    let standing = if status == Status::Open { record.standing.clone() } else { Standing::default() };
    Tracked { key: record.key.clone(), finding, standing }
}

/// None unless a person or time ended it.
fn closing(view: &View, finding: &Finding, grants: &BTreeSet<&Grant>) -> Option<String> {
    if let Some(by_hand) = &finding.by_hand {
        return Some(
            by_hand.by.as_ref().map_or("it was resolved by hand".into(), |by| format!("{by} resolved it by hand")),
        );
    }
    let can_run_out = finding.kind == Kind::Revoked || finding.cause == Some(Cause::Brief) || finding.fight;
    let quiet = view.settings.resolve_after;
    let last_change = grants.iter().filter_map(|grant| Some(view.changes(grant).last()?.at)).max();
    let is_quiet = last_change.unwrap_or(finding.first_seen) + quiet <= view.now;
    let is_gone = view.facts.live.as_ref().is_some_and(|live| live.gone);
    (can_run_out && is_quiet && !is_gone && mending(view, finding, grants).is_none())
        .then(|| format!("it timed out, as nothing changed for {}", roughly(quiet)))
}

/// What ended a fight between resources, if their code did.
fn mending(view: &View, finding: &Finding, grants: &BTreeSet<&Grant>) -> Option<String> {
    let the_grant = if grants.len() > 1 { "the grants" } else { "the grant" };
    match finding.cause.filter(|cause| cause.is_between_resources())? {
        _ if grants.iter().all(|grant| !view.is_declared(grant)) => {
            Some(format!("no resource declares {the_grant} any more"))
        }
        _ if grants.iter().all(|grant| view.removers(grant).is_empty()) => {
            Some(format!("no resource removes {the_grant} any more"))
        }
        _ if grants.iter().all(|grant| !view.is_declared(grant) || view.removers(grant).is_empty()) => {
            Some("no resource removes what another declares any more".into())
        }
        _ => None,
    }
}

/// What has become of its grants.
fn facts(view: &View, finding: &Finding, grants: &BTreeSet<&Grant>) -> Option<String> {
    if let Some(how) = of_an_edit(view, finding) {
        return Some(how);
    }
    let all = |is_so: &dyn Fn(&Grant) -> bool| grants.iter().all(|grant| is_so(grant));
    let [are_held, are_gone] = [true, false].map(|present| all(&|grant| view.present(grant) == Some(present)));
    let (are_declared, are_undeclared) =
        (all(&|grant| view.is_declared(grant)), all(&|grant| !view.is_declared(grant)));
    let (the_grant, is, was) =
        if grants.len() > 1 { ("the grants", "are", "were") } else { ("the grant", "is", "was") };
    // Only the code can show that a change by hand is wanted now.
    let is_told = finding.resources.iter().all(|involved| {
        let state = view.state(&involved.resource.state);
        state.is_some_and(|state| state.is_planned || all(&|grant| state.is_told(&involved.resource.address, grant)))
    });
    let is_followed =
        |action| !is_told && (all(&|grant| view.changes(grant).last().is_none_or(|last| last.action == action)));
    Some(match finding.kind {
        Kind::UnstableKey | Kind::ModuleFanout => "the code no longer has this fault".into(),
        Kind::Duplicate => "no two resources declare the same any more".into(),
        _ if view.facts.live.as_ref().is_some_and(|live| live.gone) => "the scope was deleted".into(),
        Kind::Conflict | Kind::Oscillation => {
            let access = if are_held { "in place" } else { "gone" };
            let access = (are_held || are_gone).then(|| match view.is_current() {
                true => format!("the access is {access}"),
                false => format!("the access was {access} when it was last read, at {}", view.known_until()),
            });
            return mending(view, finding, grants)
                .into_iter()
                .chain(access)
                .reduce(|how, access| format!("{how}, and {access}"));
        }
        Kind::Missing if finding.cause == Some(Cause::RoleDeleted) && are_held && are_declared => {
            "the role is back".into()
        }
        Kind::Missing if finding.cause == Some(Cause::RoleDeleted) => {
            format!("no resource declares {the_grant} any more")
        }
        Kind::Missing | Kind::Revoked if are_held => format!("{the_grant} {is} back"),
        Kind::Missing if are_undeclared && is_followed(Action::Removed) => {
            format!("{the_grant} {is} still gone, and in no state any more; the code was not seen")
        }
        Kind::Unexpected if are_held && are_declared && is_followed(Action::Added) => {
            format!("{the_grant} {is} still held, and now in a state; the code was not seen")
        }
        Kind::Missing if are_undeclared => format!("no resource declares {the_grant} any more"),
        Kind::Missing => "some grants are back, and no resource declares the others any more".into(),
        Kind::Revoked => format!("{the_grant} {is} still gone"),
        _ if finding.cause == Some(Cause::Brief) && !are_declared => return None,
        _ if are_gone => format!("{the_grant} {was} removed"),
        _ if are_declared => format!("{the_grant} {is} now declared in Terraform"),
        _ if all(&|grant| view.is_declared(grant) || view.present(grant) == Some(false)) => {
            "some grants were removed, and the others are now declared in Terraform".into()
        }
        Kind::Unexpected => format!("no resource removes {the_grant} any more"),
        Kind::Unmanaged | Kind::DeletedPrincipal => format!("{the_grant} {is} still held, and no longer of this kind"),
    })
}

/// None unless the finding was about documents that were live, and each still has some version.
fn of_an_edit(view: &View, finding: &Finding) -> Option<String> {
    let edited = finding.grants.iter().filter(|shown| shown.present == Some(true)).map(|shown| &shown.grant);
    let each = edited
        .filter(|_| !finding.fight && finding.kind != Kind::Duplicate)
        .map(|grant| Some((grant, view.live_version(&grant.role, &grant.member)?)));
    let each = each.collect::<Option<Vec<_>>>().filter(|each| !each.is_empty())?;
    let is_told = |grant: &Grant| {
        let mut claimants = view.declarers(grant).iter();
        claimants
            .any(|own| own.state.is_planned || (own.state.is_told(&own.claim.address, grant) && !own.claim.lenient))
    };
    Some(
        match (each.iter().all(|(edited, live)| edited == live), each.iter().all(|(_, live)| view.is_declared(live))) {
            (true, true) if finding.kind == Kind::Unmanaged => return None,
            (true, true) if each.iter().all(|(_, live)| is_told(live)) => "the code now has the change",
            (true, true) => "the document is still changed, and a state has followed; nothing shows that the code has",
            (false, true) => "the document is now as Terraform declares it",
            (false, false) if each.iter().all(|(edited, live)| edited != live) => {
                "the change to the document was undone"
            }
            _ => return None,
        }
        .into(),
    )
}
