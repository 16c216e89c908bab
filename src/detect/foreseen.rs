//! Marks for what only a plan shows.

use super::draft::{Mark, side};
use super::{Foreseen, Key, Sign, View};
use crate::model::{Cause, Kind, Severity, Side, Territory};

pub fn marks(view: &View) -> Vec<Mark> {
    let marks = view.facts.foreseen.iter().filter_map(|Foreseen { sign, grant, resource }| {
        let writer = (resource.clone(), Side::Declares);
        Some(match sign {
            Sign::Race(destroyed) => Mark {
                cause: Some(Cause::DestroyRacesCreate),
                resources: vec![writer, (destroyed.clone(), Side::Removes)],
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
                resources: vec![writer],
                ..Mark::new(Kind::Conflict, Severity::High, grant)
            },
            Sign::Exists => Mark {
                resources: side(view.declarers(grant), Side::Declares),
                ..Mark::new(Kind::Duplicate, Severity::Medium, grant)
            },
            Sign::Destroyed | Sign::Unlisted => return None,
        })
    });
    marks.collect()
}
