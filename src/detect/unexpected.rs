//! `unexpected`: live, inside a territory, and declared by no one. The next apply removes it.

use super::draft::{Mark, Words, side};
use super::{Draft, View, phrase};
use crate::model::{Kind, Severity, Side};

pub fn marks(view: &View) -> Vec<Mark> {
    let sure = view.is_current() && view.all_states_readable();
    let marks = view.live_grants().filter(|grant| !view.is_declared(grant)).filter_map(|grant| {
        let resources = side(&view.removers(grant), Side::Removes);
        (!resources.is_empty()).then(|| Mark {
            resources,
            sure,
            ..Mark::new(Kind::Unexpected, Severity::Medium, grant)
        })
    });
    marks.collect()
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let (members, access) = (phrase::members(draft), phrase::access(view, draft));
    let owners = phrase::resources(draft, Side::Removes);
    Words {
        summary: format!("{} {access}, and the next apply of {owners} removes it", members.does("holds", "hold")),
        fix: format!("If the access is wanted, declare it in {owners} before the next apply. If not, apply now."),
        caveat: phrase::blind_caveat(view),
    }
}
