//! What findings say about documents. People see one as the statements gained and lost, whichever rule found it.
//!
//! All that comes from a document stands between “ and ”, which is what a mask takes out of a sentence.

use std::collections::BTreeSet;

use super::draft::Words;
use super::evidence::documents::{Alarm, alarm, own_statements, rewriting};
use super::evidence::followed::CAVEAT;
use super::phrase::{self, Subject};
use super::{Draft, View, advice};
use crate::model::{Cause, Grant, Kind, Member, Rewriting, Severity, Side, Statement};

/// In place of some of a rule's own words, where a finding is about documents.
pub fn reworded(view: &View, draft: &Draft, words: Words) -> Words {
    let grants = draft.grants();
    let words = match super::new_roles::words(view, draft, &words) {
        Some(own) => own,
        None if grants.is_empty() || grants.iter().any(|grant| grant.document().is_none()) => return words,
        None => {
            let names = grants.iter().map(|grant| view.cloud.documents().name(&view.facts.scope, grant));
            About { view, draft, name: Subject::of(names, "documents") }.words(words)
        }
    };
    let is_a_stranger = matches!(draft.kind(), Kind::Unexpected | Kind::Unmanaged) && draft.severity() > Severity::Low;
    let alarms = draft.marks.iter().filter(|_| is_a_stranger);
    let worst = alarms.filter_map(|mark| alarm(view, mark.grant.as_ref()?, mark.versus.as_ref())).max();
    let why = match worst {
        None => return words,
        Some(Alarm::Public) => return Words { summary: format!("Public access: {}", words.summary), ..words },
        Some(Alarm::Admin) => "That is as much as an administrator has.".to_owned(),
        Some(Alarm::OtherOwner) => "That subject belongs to another owner than those that were trusted.".to_owned(),
        Some(Alarm::Wildcard) => "That lets in every subject that fits.".to_owned(),
        Some(Alarm::Strangers(homes)) => {
            let homes = Subject::of(homes.iter().map(|home| format!("“{home}”")), "accounts");
            format!("{} no account that is watched.", homes.does("is", "are"))
        }
    };
    Words { caveat: Some(words.caveat.iter().fold(why, |why, more| format!("{why} {more}"))), ..words }
}

pub fn quoted(statements: &[Statement]) -> String {
    phrase::list(statements.iter().map(|statement| format!("“{}”", statement.brief)), "statements")
}

fn named(members: impl IntoIterator<Item = impl std::fmt::Display>) -> Subject {
    Subject::of(members.into_iter().map(|member| format!("“{member}”")), "principals")
}

/// A finding whose grants are all documents.
struct About<'v, 'a> {
    view: &'v View<'a>,
    draft: &'v Draft,
    name: Subject,
}

impl About<'_, '_> {
    fn words(&self, words: Words) -> Words {
        let Self { view, draft, name } = self;
        let (declarers, owners) = (phrase::resources(draft, Side::Declares), phrase::resources(draft, Side::Removes));
        let is_followed = draft.grants().iter().any(|grant| !view.declarers(grant).is_empty());
        let edit = |summary, fix| Words { caveat: is_followed.then(|| CAVEAT.into()), ..Words::new(summary, fix) };
        let [place, owners_place] = [Side::Declares, Side::Removes].map(|side| phrase::places(view, draft, side));
        match (draft.kind(), draft.cause(), self.difference(|_| true)) {
            (_, Some(Cause::DocumentVsDocument), _) => self.of_rivals(words),
            (_, Some(Cause::OutsideAdds | Cause::OutsideRemoves), Some(_)) => self.of_a_fight(words),
            (_, Some(Cause::PrincipalReplaced), _) => self.of_a_replacement(),
            (Kind::DeletedPrincipal, ..) => self.of_a_deletion(),
            (Kind::Unexpected, ..)
                if draft.severity() == Severity::Low
                    && let Some(Rewriting { written, live, .. }) = self.rewritings().next() =>
            {
                Words::new(
                    format!(
                        "every plan shows a change to {name}, as the cloud turns {} into {}",
                        named(&written),
                        named(&live)
                    ),
                    "If those are the same, write it in the code as the cloud has it.",
                )
            }
            (Kind::Unexpected, Some(Cause::IgnoredChange), Some(difference)) => Words::new(
                format!("{} changed, and no apply undoes that: it {difference}", name.does("was", "were")),
                format!(
                    "`ignore_changes` in {declarers} covers the document, so an apply does nothing. If the change is not \
                     wanted, undo it by hand, or take that `ignore_changes` out and apply. If it is, apply with \
                     `-refresh-only`: this then ends after `resolve_after`, or when you resolve it on the page."
                ),
            ),
            (Kind::Unexpected, _, Some(difference)) => edit(
                format!("the next apply of {owners} undoes a change to {name}: it {difference}"),
                format!("If the change is wanted, make it in {owners_place} before the next apply. If not, apply now."),
            ),
            (Kind::Missing, None, Some(difference)) => edit(
                format!(
                    "{} not what {}: it {difference}",
                    name.does("is", "are"),
                    declarers.does("declares", "declare")
                ),
                format!("Apply to undo the change. If it is wanted, make the same change in {place}."),
            ),
            (Kind::Missing, None, None)
                if !view.is_plan() && draft.grants().iter().all(|own| view.cloud.documents().makes_its_holder(own)) =>
            {
                let (members, declares) = (phrase::members(view, draft), declarers.does("declares", "declare"));
                let states = phrase::list(draft.on(Side::Declares).iter().map(|own| &own.state), "states");
                Words {
                    summary: format!(
                        "{} deleted from {}, though {declares} it",
                        members.does("was", "were"),
                        view.short_scope()
                    ),
                    fix: format!(
                        "Apply {states} to make it again. If it was deleted on purpose, take {place} out of the code."
                    ),
                    ..words
                }
            }
            (Kind::Missing, None | Some(Cause::ScopeGone), None)
                if !view.is_plan()
                    && let Some(role) = view.cloud.role_that_is(&view.facts.scope) =>
            {
                Words::new(
                    format!(
                        "{name} is deleted, disabled or empty, though {} it",
                        declarers.does("declares", "declare")
                    ),
                    format!("{} If it is to stay so, take {place} out of the code.", view.cloud.how_to_restore(&role)),
                )
            }
            (Kind::Missing, None, None) if !view.is_plan() => Words {
                summary: format!(
                    "{} gone, though {} it: {}",
                    name.does("is", "are"),
                    declarers.does("declares", "declare"),
                    self.own()
                ),
                ..words
            },
            (Kind::Unmanaged, Some(Cause::Appeared), Some(difference)) => Words {
                summary: format!(
                    "{} changed, and no watched state declares it: it {difference}",
                    name.does("was", "were")
                ),
                ..words
            },
            (Kind::Unmanaged, Some(Cause::Appeared), None) => Words {
                summary: format!("{name} was written, and no watched state declares it: {}", self.own()),
                ..words
            },
            (Kind::Unmanaged, None, _) if draft.severity() == Severity::Low => words,
            (Kind::Revoked, _, Some(_)) => Words {
                summary: format!(
                    "{owners} {} {name}, without {}",
                    if view.is_plan() { "would overwrite" } else { "overwrote" },
                    self.own()
                ),
                fix: format!(
                    "If that is still needed, add those statements to the document in {owners_place}, and apply."
                ),
                ..words
            },
            (Kind::Unmanaged | Kind::Unexpected | Kind::Revoked, ..) => {
                Words { summary: format!("{}: {}", words.summary, self.own()), ..words }
            }
            _ => words,
        }
    }

    /// Each marked version, with the one that it is set against.
    fn pairs(&self) -> impl Iterator<Item = (&Grant, &Grant)> {
        self.draft.marks.iter().filter_map(|mark| mark.grant.as_ref().zip(mark.versus.as_ref()))
    }

    fn own(&self) -> String {
        let marks = self.draft.marks.iter().filter_map(|mark| Some((mark.grant.as_ref()?, mark.versus.as_ref())));
        let all = Vec::from_iter(marks.flat_map(|(grant, versus)| own_statements(self.view, grant, versus)));
        if all.is_empty() { "it has no statement".into() } else { quoted(&all) }
    }

    /// What some of the marked versions have gained, and what they have lost.
    fn gained_and_lost(&self, is_it: impl Fn(&Grant) -> bool) -> Option<[Vec<Statement>; 2]> {
        let documents = self.view.cloud.documents();
        let each = self.pairs().filter(|(grant, _)| is_it(grant));
        each.map(|(new, old)| [documents.statements(new, Some(old)), documents.statements(old, Some(new))]).reduce(
            |[mut gained, mut lost], [more_gained, more_lost]| {
                gained.extend(more_gained);
                lost.extend(more_lost);
                [gained, lost]
            },
        )
    }

    /// None if no version is set against another.
    fn difference(&self, is_it: impl Fn(&Grant) -> bool) -> Option<String> {
        let [gained, lost] = self.gained_and_lost(is_it)?;
        Some(match (gained.is_empty(), lost.is_empty()) {
            (false, false) => format!("has gained {}, and lost {}", quoted(&gained), quoted(&lost)),
            (false, true) => format!("has gained {}", quoted(&gained)),
            (true, false) => format!("has lost {}", quoted(&lost)),
            (true, true) => "allows the same, in other statements or another version".into(),
        })
    }

    fn rewritings(&self) -> impl Iterator<Item = Rewriting> {
        self.pairs().filter_map(|(live, written)| rewriting(self.view, written, live))
    }

    fn of_rivals(&self, words: Words) -> Words {
        let Self { view, draft, name } = self;
        let can_be_renamed = |grant: &&Grant| view.cloud.provider().and_then(|own| own.renamed(grant, "")).is_some();
        let owners = phrase::resources(draft, Side::Removes);
        Words {
            summary: format!("{} at every apply", name.does("loses statements", "lose statements")),
            because: Some(format!(
                "{} there",
                owners.does("writes a document of its own", "each write a document of their own")
            )),
            fix: format!(
                "There is room for one document only. {} one resource hold all the statements, and forget the others {}. \
                 Do not just delete a block: destroying it deletes the document, for the other side too.",
                if draft.grants().iter().all(can_be_renamed) { "Give one of them another name. Or let" } else { "Let" },
                advice::how_to_drop(view, draft),
            ),
            ..words
        }
    }

    fn of_a_fight(&self, words: Words) -> Words {
        let Self { view, draft, name } = self;
        let is_outside = |grant: &Grant| view.declarers(grant).is_empty();
        let Some([gained, lost]) = self.gained_and_lost(is_outside) else { return words };
        let writes = self.pairs().filter(|(grant, _)| is_outside(grant)).filter_map(|(grant, _)| view.last_add(grant));
        let writers = phrase::list(writes.filter_map(|add| Some(view.actor_name(add.actor.as_ref()?))), "identities");
        let writer = if writers.is_empty() { "something else".into() } else { writers };
        let side = if gained.is_empty() { Side::Declares } else { Side::Removes };
        let (resources, place) = (phrase::resources(draft, side), phrase::places(view, draft, side));
        let (summary, because, fix) = match (gained.is_empty(), lost.is_empty()) {
            (true, true) => return words,
            (true, false) => (
                format!("{} {}", name.does("keeps losing", "keep losing"), quoted(&lost)),
                format!("{writer} takes it out, and {} it on the next apply", resources.does("restores", "restore")),
                format!("Stop the job that takes it out. Or, if it is not wanted, take it out of {place}."),
            ),
            (false, _) => (
                format!("{} {}", name.does("keeps gaining and losing", "keep gaining and losing"), quoted(&gained)),
                format!("{writer} adds it, and {} it on the next apply", resources.does("strips", "strip")),
                format!(
                    "If it is wanted, add {} to the document in {place}. If not, stop the job that adds it.",
                    quoted(&gained)
                ),
            ),
        };
        Words { summary, because: Some(because), fix, ..words }
    }

    fn of_a_replacement(&self) -> Words {
        let Self { view, draft, name } = self;
        let lost = self.gained_and_lost(|_| true).into_iter().flat_map(|[own, _]| own);
        let members = BTreeSet::from_iter(lost.flat_map(|statement| statement.members));
        let who = if members.is_empty() { "the principal".to_owned() } else { named(&members).to_string() };
        let replaced = phrase::resources(draft, Side::Removes);
        Words::new(
            format!(
                "{name} would no longer hold for {who}: this plan deletes {replaced}, and a document is bound to its unique id"
            ),
            format!(
                "If it is made anew, then right after this apply, {}. If it goes for good, take it out of {} first. If nothing \
                 was meant to be deleted, undo what forces that, or {} for a rename.",
                self.how_to_write_again(),
                phrase::places(view, draft, Side::Declares),
                advice::how_to_move(view, draft)
            ),
        )
    }

    fn of_a_deletion(&self) -> Words {
        let Self { view, draft, name } = self;
        let documents = draft.grants().into_iter().filter_map(Grant::document);
        let ids = BTreeSet::from_iter(documents.flat_map(|document| view.cloud.documents().deleted_ids(document)));
        let deleted: BTreeSet<Member> = self.rewritings().flat_map(|rewriting| rewriting.written).collect();
        let who = if deleted.is_empty() { "a principal".to_owned() } else { named(&deleted).to_string() };
        let was = if deleted.len() > 1 { "were" } else { "was" };
        let summary = format!(
            "{name} no longer holds for {who}, which {was} deleted: it has only the old unique id, {}",
            named(&ids)
        );
        let holders = |is_made_again: bool| {
            let own = view.facts.accounts.iter().filter(|(_, account)| deleted.contains(&account.member));
            let own = own.filter(|(_, account)| ids.contains(&account.unique_id) != is_made_again);
            Some(phrase::list(own.map(|(state, _)| state), "states")).filter(|states| !states.is_empty())
        };
        let (again, place) = (self.how_to_write_again(), phrase::places(view, draft, Side::Declares));
        let fix = match (holders(true), holders(false)) {
            _ if draft.on(Side::Declares).is_empty() => {
                "Take the id out of the document, or name the principal again if it has been made anew.".into()
            }
            (Some(states), None) => format!("State {states} has made it again, so {again}."),
            (_, Some(states)) => {
                format!("State {states} still has the deleted one. Apply that to make it again, and then {again}.")
            }
            (None, None) => format!(
                "If it has been made again, {again}. Otherwise take it out of {place}, as an apply fails on a principal \
                 that does not exist."
            ),
        };
        Words::new(summary, fix)
    }

    fn how_to_write_again(&self) -> String {
        let declarers = self.draft.on(Side::Declares);
        let states = phrase::list(declarers.iter().map(|resource| &resource.state), "states");
        match declarers.iter().flat_map(|own| self.view.claims_of(own)).any(|claim| claim.ignores_its_document()) {
            true => {
                format!("write the document again by hand: under `ignore_changes`, an apply of {states} does nothing")
            }
            false => format!("apply {states} to write the document again"),
        }
    }
}
