//! The one mark of a document's live version: against what Terraform wants, or else against what it was at first.

use crate::detect::draft::{Mark, side};
use crate::detect::evidence::documents::{alarm, other_side, predecessor, rewriting, rivals};
use crate::detect::evidence::origin::{Origin, Origins, origin};
use crate::detect::rules::unmanaged::as_at_first;
use crate::detect::{Key, Memory, View};
use crate::model::{Cause, Change, Grant, Kind, Severity, Side};

/// The version of a document that is live.
pub struct Live<'v, 'a> {
    pub view: &'v View<'a>,
    pub grant: &'a Grant,
    pub origins: &'v Origins<'v>,
}

impl Live<'_, '_> {
    /// Each version of each document has a finding of its own, so that a mute hides no other edit.
    fn key(&self) -> Key {
        Key::Appeared(self.grant.clone())
    }

    pub fn join(&self, marks: &mut Vec<Mark>, memory: &mut Memory) {
        let is_its_own = |mark: &Mark| mark.grant.as_ref() == Some(self.grant);
        let stranger = marks.extract_if(.., |mark| is_its_own(mark) && is_a_stranger(mark)).last();
        let is_explained = |mark: &Mark| {
            (is_its_own(mark) && !matches!(mark.kind, Kind::Duplicate | Kind::Unmanaged))
                || mark.cause == Some(Cause::PrincipalReplaced)
        };
        if marks.iter().any(is_explained) {
            return;
        }
        let is_replaced = |mark: &mut Mark| mark.kind == Kind::Missing && mark.cause.is_none();
        // Where a state has followed the edit, it is the live version's finding that people resolve.
        let missing =
            marks.extract_if(.., is_replaced).filter(|mark| mark.expires.is_none() || stranger.is_some()).last();
        let joined = match (missing, stranger) {
            (Some(Mark { grant: Some(declared), resources, sure, .. }), stranger) => {
                let mark = stranger.unwrap_or_else(|| Mark::new(Kind::Unexpected, Severity::Medium, self.grant));
                let resources = if self.view.declarers(self.grant).is_empty() || mark.resources.is_empty() {
                    [resources, mark.resources.clone()].concat()
                } else {
                    mark.resources.clone()
                };
                Some(self.against_terraform(Mark { resources, sure, ..mark }, &declared))
            }
            (_, Some(mark)) if mark.kind == Kind::Unexpected => Some(match self.last_wanted() {
                Some(wanted) => self.against_terraform(mark, &wanted),
                None => mark,
            }),
            (_, Some(mark)) => Some(self.undeclared(mark, memory)),
            (_, None) => self.view.cloud.documents().has_deleted_ids(self.grant).then(|| self.with_ids_in_a_state()),
        };
        marks.extend(joined);
    }

    /// Where no version is missing: one that is fought over, that waits for its apply, or that a state has let go.
    fn last_wanted(&self) -> Option<Grant> {
        let declared = rivals(self.view, self.grant).into_iter().next();
        let wanted = declared.or_else(|| self.view.awaited_version(self.grant)).cloned();
        let is_taken_in = !self.view.declarers(self.grant).is_empty();
        wanted.or_else(|| is_taken_in.then(|| origin(self.view, self.grant, self.origins))?.map(|origin| origin.grant))
    }

    /// Then the cloud's own spelling was there already, and something other than an apply has changed it.
    fn was_respelled_before(&self, wanted: &Grant) -> bool {
        let is_by_hand = |add: &&Change| self.view.facts.states.iter().all(|state| state.apply_during(add).is_none());
        let before = self.view.last_add(self.grant).filter(is_by_hand).and_then(|add| other_side(self.view, add));
        before.is_some_and(|before| rewriting(self.view, wanted, before).is_some())
    }

    fn against_terraform(&self, mark: Mark, wanted: &Grant) -> Mark {
        let (view, live, documents) = (self.view, self.grant, self.view.cloud.documents());
        let (gained, lost) = (documents.statements(live, Some(wanted)), documents.statements(wanted, Some(live)));
        let rewriting =
            rewriting(view, wanted, live).filter(|own| own.are_deleted || !self.was_respelled_before(wanted));
        let is_ignored = mark
            .resources
            .iter()
            .flat_map(|(resource, _)| view.claims_of(resource))
            .any(|claim| claim.ignores_its_document() && (claim.declares(wanted) || claim.declares(live)));
        let is_only_a_loss = gained.is_empty() && !lost.is_empty() && lost.iter().all(|statement| !statement.is_deny);
        let (kind, cause) = match &rewriting {
            Some(own) if own.are_deleted => (Kind::DeletedPrincipal, None),
            _ if is_ignored => (Kind::Unexpected, Some(Cause::IgnoredChange)),
            _ if is_only_a_loss => (Kind::Missing, None),
            _ => (Kind::Unexpected, None),
        };
        let severity = match rewriting {
            Some(own) if own.are_deleted => Severity::Medium,
            Some(_) => Severity::Low,
            None if alarm(view, live, Some(wanted)).is_some() => Severity::High,
            None if gained.is_empty() && lost.is_empty() => Severity::Low,
            None => Severity::Medium,
        };
        let side = if (kind, cause) == (Kind::Unexpected, None) { Side::Removes } else { Side::Declares };
        let resources = mark.resources.into_iter().map(|(resource, _)| (resource, side)).collect();
        Mark { key: self.key(), kind, cause, severity, resources, versus: Some(wanted.clone()), ..mark }
    }

    fn undeclared(&self, mark: Mark, memory: &mut Memory) -> Mark {
        let (view, live) = (self.view, self.grant);
        let origin = mark.cause.and_then(|_| origin(view, live, self.origins));
        let as_made = || mark.cause.map(|_| Origin { grant: live.clone(), is_new: true });
        memory.origins.extend(origin.clone().or_else(as_made));
        let is_the_clouds_doing = |from: &Grant| rewriting(view, from, live).is_some_and(|own| own.are_deleted);
        let mark = match origin {
            Some(Origin { grant, is_new: false }) if grant == *live || is_the_clouds_doing(&grant) => {
                memory.appeared.remove(live);
                Mark { versus: Some(grant).filter(|own| own != live), ..as_at_first(view, live) }
            }
            Some(Origin { grant, is_new }) if grant != *live => {
                let is_alarming =
                    alarm(view, live, Some(&grant)).is_some() || (is_new && alarm(view, live, None).is_some());
                let severity = if is_alarming { Severity::High } else { Severity::Medium };
                Mark { severity, versus: Some(grant), sure: mark.sure || (is_alarming && view.is_current()), ..mark }
            }
            _ if mark.cause.is_some() && alarm(view, live, None).is_some() => {
                Mark { severity: Severity::High, sure: view.is_current(), ..mark }
            }
            _ => mark,
        };
        match mark.severity == Severity::Low && view.cloud.documents().has_deleted_ids(live) {
            true => Mark { key: self.key(), kind: Kind::DeletedPrincipal, ..mark },
            false => mark,
        }
    }

    /// A refresh has copied the ids into a state.
    fn with_ids_in_a_state(&self) -> Mark {
        let (view, declarers) = (self.view, self.view.declarers(self.grant));
        let severity = if declarers.is_empty() { Severity::Low } else { Severity::Medium };
        Mark {
            key: self.key(),
            resources: side(declarers, Side::Declares),
            versus: predecessor(view, self.grant).cloned(),
            sure: view.is_current(),
            ..Mark::new(Kind::DeletedPrincipal, severity, self.grant)
        }
    }
}

fn is_a_stranger(mark: &Mark) -> bool {
    matches!(mark.kind, Kind::Unexpected | Kind::Unmanaged) && mark.cause != Some(Cause::Brief)
}
