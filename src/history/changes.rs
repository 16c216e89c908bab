use crate::model::{Action, Change, Delta, Time};

/// A read of a scope that differed from the one before.
#[derive(Clone, Debug)]
pub struct Read {
    pub after: Time,
    pub at: Time,
    pub delta: Delta,
}

/// Every change, oldest first.
pub fn changes(reads: &[Read]) -> Vec<Change> {
    let mut changes = Vec::new();
    for read in reads {
        for (action, grants) in [(Action::Removed, &read.delta.removed), (Action::Added, &read.delta.added)] {
            changes.extend(grants.iter().map(|grant| Change {
                grant: grant.clone(),
                action,
                at: read.at,
                between: Some((read.after, read.at)),
                actor: None,
                writer: None,
            }));
        }
    }
    changes
}
