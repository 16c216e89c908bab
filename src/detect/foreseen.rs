//! Marks for what only a plan shows.

use super::draft::{Mark, side};
use super::{Draft, Key, View};
use crate::model::{Cause, Grant, Kind, Resource, Severity, Side, Territory};

#[derive(Clone, Debug)]
pub struct Foreseen {
    pub sign: Sign,
    pub grant: Grant,
    /// The resource that writes or destroys the grant.
    pub resource: Resource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    /// This resource's destroy can come after the create, and undo it.
    Race(Resource),
    /// It is replaced only because these arguments are spelled another way than the cloud answers.
    Respelled(Vec<String>),
    /// It is a scope or a principal that is made anew, and nothing in the plan grants this again.
    Dropped(Cause),
    /// The cloud will refuse to make the assignment a second time.
    Exists,
    /// Its destroy revokes the grant. That alone is no finding.
    Destroyed,
}

/// What the plan shows of a finding's grants.
pub fn about<'a>(view: &'a View, draft: &'a Draft) -> impl Iterator<Item = &'a Foreseen> {
    let grants = draft.grants();
    view.facts.foreseen.iter().filter(move |own| grants.contains(&own.grant))
}

pub fn marks(view: &View) -> Vec<Mark> {
    let marks = view.facts.foreseen.iter().filter_map(|Foreseen { sign, grant, resource }| {
        let own = (resource.clone(), Side::Declares);
        Some(match sign {
            Sign::Race(destroyed) => Mark {
                cause: Some(Cause::DestroyRacesCreate),
                resources: vec![own, (destroyed.clone(), Side::Removes)],
                ..Mark::new(Kind::Missing, Severity::Medium, grant)
            },
            Sign::Dropped(_) if view.declarers(grant).is_empty() => return None,
            Sign::Dropped(cause) => Mark {
                cause: Some(*cause),
                resources: [side(view.declarers(grant), Side::Declares), vec![(resource.clone(), Side::Removes)]]
                    .concat(),
                ..Mark::new(Kind::Missing, Severity::Medium, grant)
            },
            Sign::Respelled(_) => Mark {
                key: Key::Fight(Territory::role_of(grant)),
                cause: Some(Cause::PerpetualReplace),
                resources: vec![own],
                ..Mark::new(Kind::Conflict, Severity::High, grant)
            },
            Sign::Exists => Mark {
                resources: side(view.declarers(grant), Side::Declares),
                ..Mark::new(Kind::Duplicate, Severity::Medium, grant)
            },
            Sign::Destroyed => return None,
        })
    });
    marks.collect()
}
