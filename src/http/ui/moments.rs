//! A finding's changes, grouped by the apply or the person that made them together.

use std::collections::HashSet;
use std::time::Duration;

use crate::cloud::short_member;
use crate::detect::phrase;
use crate::model::{Action, Author, Grant};
use crate::query::ShownChange;
use crate::report::lines;

/// An apply writes its grants in batches, and no pause between two of them is taken to be longer than this.
const LONGEST_PAUSE: Duration = Duration::from_mins(2);

pub struct Moment<'a> {
    /// Oldest first, and never none.
    pub changes: Vec<&'a ShownChange>,
    grants: HashSet<&'a Grant>,
}

/// The changes come oldest first.
pub fn moments(changes: &[ShownChange]) -> Vec<Moment<'_>> {
    let mut moments: Vec<Moment> = Vec::new();
    for change in changes {
        match moments.last_mut().filter(|last| last.goes_on_with(change)) {
            Some(last) => {
                last.changes.push(change);
                last.grants.insert(&change.grant);
            }
            None => moments.push(Moment { changes: vec![change], grants: [&change.grant].into() }),
        }
    }
    moments
}

impl Moment<'_> {
    fn goes_on_with(&self, next: &ShownChange) -> bool {
        let Some(last) = self.changes.last() else { return false };
        let (pause, is_a_repeat) = (next.at.since(last.at), self.grants.contains(&next.grant));
        let is_by_another = last.actor.as_ref().zip(next.actor.as_ref()).is_some_and(|(one, other)| one != other);
        match (&last.state, &next.state) {
            _ if is_by_another => false,
            // A state may be written several times between two of its reads, and only the last serial is known.
            (Some(one), Some(other)) => {
                (one, last.serial, &last.author) == (other, next.serial, &next.author)
                    && (!is_a_repeat || pause <= LONGEST_PAUSE)
            }
            _ if is_a_repeat => false,
            _ if last.actor.is_some() && next.actor.is_some() => pause <= LONGEST_PAUSE,
            (None, None) => pause.is_zero(),
            _ => false,
        }
    }

    /// "2026-12-01 09:00:00", or "between A and B" where only two reads tell.
    pub fn when(&self) -> String {
        match self.changes[0].between {
            Some((after, before)) => format!("between {} and {}", super::when(&after), super::when(&before)),
            None => super::when(&self.changes[0].at),
        }
    }

    pub fn apply(&self) -> Option<String> {
        self.changes
            .iter()
            .find_map(|change| Some(format!("apply of {}, serial {}", change.state.as_ref()?, change.serial?)))
    }

    pub fn author(&self) -> Option<&Author> {
        self.changes.iter().map(|change| &change.author).find(|author| !author.is_unknown())
    }

    pub fn actor(&self) -> Option<String> {
        self.changes.iter().find_map(|change| change.actor.as_ref()).map(lines::actor)
    }

    /// "removed kim@example.com; added 180 members"
    pub fn what(&self) -> String {
        let of = |action: Action| {
            let changes = self.changes.iter().filter(|change| change.action == action);
            let members = phrase::list(
                changes.flat_map(|change| match change.grant.document() {
                    Some(_) => Vec::from_iter(change.statements.iter().map(|statement| format!("“{statement}”"))),
                    None => vec![short_member(&change.scope, &change.grant.member, &change.who)],
                }),
                if self.changes[0].grant.document().is_some() { "statements" } else { "members" },
            );
            (!members.is_empty()).then(|| format!("{action} {members}"))
        };
        let first = self.changes[0].action;
        let other = if first == Action::Added { Action::Removed } else { Action::Added };
        Vec::from_iter([first, other].into_iter().filter_map(of)).join("; ")
    }
}
