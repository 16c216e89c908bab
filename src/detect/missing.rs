//! `missing`: declared, and not live. Someone lacks access that Terraform believes they have.

use super::draft::{Mark, Words, side};
use super::{Draft, View, phrase};
use crate::model::{Cause, Kind, Record, Severity, Side};

pub fn marks(view: &View) -> Vec<Mark> {
    let Some(live) = &view.facts.live else { return Vec::new() };
    let marks = view.declarers.iter().filter_map(|(grant, declarers)| {
        let is_ours = |record: &Record| {
            declarers.iter().any(|own| own.claim.assignment_name().is_none_or(|name| record.is_named(name)))
        };
        let cause = match (view.present(grant)?, view.record(grant)) {
            (false, _) => live.gone.then_some(Cause::ScopeGone),
            (true, Some(record)) if !is_ours(record) => Some(Cause::RecreatedOutside),
            (true, _) => return None,
        };
        Some(Mark {
            cause,
            resources: side(declarers, Side::Declares),
            sure: live.current && declarers.iter().any(|declarer| !declarer.state.failing),
            ..Mark::new(Kind::Missing, Severity::Medium, grant)
        })
    });
    marks.collect()
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(draft), phrase::access(view, draft));
    let declarers = phrase::resources(draft, Side::Declares);
    let states = phrase::list(draft.on(Side::Declares).iter().map(|resource| &resource.state), "states");
    let scope = view.facts.scope.short();
    let (summary, fix) = match draft.cause() {
        Some(Cause::ScopeGone) => (
            format!("the cloud answers 404 for {scope}, where {} {members} access", declarers.does("gives", "give")),
            format!(
                "Check that {scope} was deleted. If so, create it again and apply {states}, or delete {declarers}."
            ),
        ),
        Some(Cause::RecreatedOutside) => (
            format!(
                "{access} for {members} was deleted and made again by hand, so the next apply of {declarers} fails with RoleAssignmentExists"
            ),
            format!("Import the new assignment into {declarers}."),
        ),
        _ => (
            format!("{} {access}, which {}", members.does("lacks", "lack"), declarers.does("grants", "grant")),
            format!("Apply {states} to restore the grant. If it was removed on purpose, take it out of {declarers}."),
        ),
    };
    Words { summary, fix, caveat: None }
}
