//! The `conflict` rule.

use std::collections::{BTreeSet, HashMap};

use super::Explanation;
use crate::detect::Claimant;
use crate::detect::draft::Words;
use crate::detect::evidence::sides::Sides;
use crate::detect::{Draft, View, advice, phrase};
use crate::model::{Action, Cause, Grant, Presence, Resource, Side, StateName, Territory, counted, symbol};

const REMOVERS_KEPT: usize = 8;

pub const EXPLANATION: Explanation = Explanation {
    what: "One resource declares a grant that another removes.",
    why: "Each apply undoes the last, and each plan is clean right after its own apply. It shows in the states \
          before anyone has lost access.",
    example: "One team's `google_project_iam_binding` owns `roles/viewer`, and another's \
              `google_project_iam_member` grants it too.",
    action: "Use members only, or one owner only: `flapwatch fix ID` has the edits. Never just delete the binding, \
             which empties the role.",
    bad: r#"
resource "google_project_iam_binding" "viewers" {
  project = "shop"
  role    = "roles/viewer"
  members = ["group:ops@example.com"]
}

resource "google_project_iam_member" "kim" {
  project = "shop"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
"#,
    good: r#"
removed {
  from = google_project_iam_binding.viewers
  lifecycle {
    destroy = false
  }
}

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

/// For each territory, the owners that no grant has been found against yet.
///
/// With hundreds of rival owners, each grant has nearly all of them against it. So a grant takes its first few, and
/// those that no other grant has taken: its finding still names them all.
#[derive(Default)]
pub struct Unnamed<'a>(HashMap<Territory, Vec<Claimant<'a>>>);

impl<'a> Unnamed<'a> {
    /// Now, or once their code is applied.
    fn removers(&mut self, view: &View<'a>, grant: &Grant) -> Vec<Claimant<'a>> {
        let removes = |owner: &Claimant| {
            owner.claim.would_cover(grant) && !owner.claim.declares(grant) && !owner.claim.awaits(grant)
        };
        let mut removers = Vec::new();
        for territory in Territory::over(grant) {
            let lists = [view.owners.get(&territory), view.awaited_owners.get(&territory)];
            let owners = lists.into_iter().flatten().flatten().copied();
            removers.extend(owners.clone().filter(removes).take(REMOVERS_KEPT));
            if lists.into_iter().flatten().map(Vec::len).sum::<usize>() > REMOVERS_KEPT {
                let unnamed = self.0.entry(territory).or_insert_with(|| owners.collect());
                let first = removers.clone();
                let is_new = |owner: &Claimant| first.iter().all(|own| !std::ptr::eq(own.claim, owner.claim));
                removers.extend(unnamed.extract_if(.., |owner| removes(owner)).filter(is_new));
            }
        }
        removers
    }
}

/// Those that want the grant and those that remove it.
fn opponents<'a>(view: &View<'a>, grant: &Grant, unnamed: &mut Unnamed<'a>) -> (Vec<Claimant<'a>>, Vec<Claimant<'a>>) {
    let mut declarers = [view.declarers(grant), view.awaiting.get(grant).map_or(&[], Vec::as_slice)].concat();
    if declarers.is_empty() {
        return Default::default();
    }
    let mut removers = unnamed.removers(view, grant);
    // A resource that is gone from the code does not meet what is only in the code. The two are often one edit.
    let is_leaving = |own: &Claimant| own.claim.presence() == Presence::Leaving;
    if declarers.iter().all(|own| own.claim.awaits(grant)) {
        removers.retain(|own| !is_leaving(own));
    }
    if removers.iter().all(|own| own.claim.is_awaited() || own.claim.leaving().contains(grant)) {
        declarers.retain(|own| !is_leaving(own));
    }
    (declarers, removers)
}

pub fn sides<'a>(view: &View<'a>, grant: &Grant, unnamed: &mut Unnamed<'a>) -> Option<Sides> {
    let (declarers, removers) = opponents(view, grant, unnamed);
    Sides::of_conflict(grant, &declarers, &removers)
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(view, draft), phrase::access(view, draft));
    let (removers, declarers) = (phrase::resources(draft, Side::Removes), phrase::resources(draft, Side::Declares));
    if draft.cause() == Some(Cause::PerpetualReplace) {
        let summary = format!(
            "every apply replaces {declarers}, so {} {access} for a moment each time",
            members.does("loses", "lose")
        );
        return Words::new(summary, advice::for_replacement(view, draft));
    }
    let (lost, held): (BTreeSet<_>, _) =
        draft.grants().into_iter().partition(|grant| !view.is_plan() && is_lost(view, grant));
    let have_lost =
        format!("{} {}", phrase::holders(view, &lost).does("has lost", "have lost"), phrase::access_by(view, &lost));
    let summary = match (lost.len(), held.len()) {
        (0, _) => format!("{members} will lose {access}"),
        (_, 0) => have_lost,
        (_, more) => format!("{have_lost}, and {} will follow", counted(more, "more grant")),
    };
    let why = if draft.on(Side::Removes) == draft.on(Side::Declares) {
        format!("{removers} each remove what the other grants")
    } else {
        format!("{} what {}", removers.does("removes", "remove"), declarers.does("grants", "grant"))
    };
    let seen = draft.grants().iter().any(|grant| view.count(grant, Action::Removed) > 0);
    let has_source = |owner: &&Resource| {
        let code = view.state(&owner.state).and_then(|state| state.code.as_ref());
        code.is_some_and(|code| !code.may_be_unread(&owner.address) || code.block(&owner.address).is_some())
    };
    let excusable =
        !seen && !draft.on(Side::Removes).iter().all(has_source) && draft.cause() != Some(Cause::MemberVsRemove);
    let is_source_set = |owner: &&Resource| view.state(&owner.state).is_some_and(|state| state.code.is_some());
    let how = match draft.on(Side::Removes).iter().all(is_source_set) {
        true => "its block was not found in `source`, and `not_checked` lists what could not be read there",
        false => "set `source` to have that checked",
    };
    let caveat = format!(
        "No removal has been seen yet. `ignore_changes` on what the owner lists would excuse this, and a \
         state does not show it: {how}."
    );
    Words {
        summary,
        because: Some(why),
        fix: advice::for_conflict(view, draft),
        caveat: symbol_caveat(view, draft).or_else(|| unapplied_caveat(view, draft)).or(excusable.then_some(caveat)),
    }
}

fn symbol_caveat(view: &View, draft: &Draft) -> Option<String> {
    let listed =
        draft.on(Side::Removes).into_iter().flat_map(|owner| view.claims_of(owner)).flat_map(|claim| &claim.declares);
    let mut names: BTreeSet<_> =
        draft.grants().into_iter().chain(listed).flat_map(Grant::texts).flat_map(symbol::names_in).collect();
    // What they fight over is the same on both sides, whatever it stands for.
    if let crate::detect::Key::Fight(territory) = &draft.key {
        let shared = territory.as_grant();
        names.retain(|name| shared.texts().flat_map(symbol::names_in).all(|own| own != *name));
    }
    let names = Some(phrase::list(names.into_iter().map(symbol::written), "values")).filter(|list| !list.is_empty())?;
    Some(format!(
        "The code does not tell {names}. If the owner turns out to list the same, there is no fight until one of the two changes."
    ))
}

fn unapplied_caveat(view: &View, draft: &Draft) -> Option<String> {
    let has_no_state = |name: &&StateName| view.state(name).is_some_and(|state| state.is_code_alone());
    let alone: BTreeSet<_> = draft.resources().into_keys().map(|own| &own.state).filter(has_no_state).collect();
    if !alone.is_empty() {
        let roots = phrase::list(alone, "root modules");
        return Some(format!(
            "No state of {roots} was read, so this rests on the code alone, with the defaults of its variables."
        ));
    }
    let grants = draft.grants();
    let is_unapplied = |resource: &&Resource| {
        view.claims_of(resource).any(|claim| {
            claim.is_awaited() || grants.iter().any(|grant| claim.awaits(grant) || claim.leaving().contains(grant))
        })
    };
    let waiting =
        Some(phrase::list(draft.resources().into_keys().filter(is_unapplied).map(|own| &own.address), "resources"))
            .filter(|list| !list.is_empty())?;
    Some(format!("The code of {waiting} has not been applied yet, so this can be mended before anyone loses access."))
}

/// A read from before the grant was declared does not show that it was lost.
fn is_lost(view: &View, grant: &Grant) -> bool {
    let is_read_since = |declarer: &Claimant| {
        declarer.state.editions.last().is_none_or(|edition| edition.apply.at <= view.known_until())
    };
    view.present(grant) == Some(false)
        && !view.declarers(grant).is_empty()
        && (view.count(grant, Action::Removed) > 0 || view.declarers(grant).iter().all(is_read_since))
}
