//! A log tells the document that was written, and not the one that it replaced. This works that out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Read;
use crate::model::{Condition, Delta, Grant, Member, Role, Time};

/// Such logs give whole seconds.
const PRECISION: Duration = Duration::from_secs(1);

/// A write of the one document of a role and a member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentWrite {
    pub role: Role,
    pub member: Member,
    /// None if it was deleted, or if the log does not tell.
    pub document: Option<Arc<Condition>>,
    pub is_untold: bool,
}

impl DocumentWrite {
    pub fn is_about(&self, grant: &Grant) -> bool {
        (&self.role, &self.member) == (&grant.role, &grant.member)
    }

    fn grant(&self, document: Arc<Condition>) -> Grant {
        Grant { role: self.role.clone(), condition: Some(document), member: self.member.clone() }
    }
}

/// The document that the log last gave each role and member.
#[derive(Default)]
pub struct Documents<'a>(HashMap<(&'a Role, &'a Member), Option<Arc<Condition>>>);

impl<'a> Documents<'a> {
    /// What a write changed. Writes come oldest first.
    pub fn change(&mut self, write: &'a DocumentWrite, at: Time, reads: &[Read]) -> Delta {
        let place = (&write.role, &write.member);
        if write.is_untold {
            self.0.remove(&place);
            return Delta::default();
        }
        let before = self.0.insert(place, write.document.clone()).unwrap_or_else(|| found_gone(write, at, reads));
        if before == write.document {
            return Delta::default();
        }
        let grants = |document: Option<Arc<Condition>>| Vec::from_iter(document.map(|document| write.grant(document)));
        Delta { added: grants(write.document.clone()), removed: grants(before) }
    }
}

/// The document that the read after the write found gone.
fn found_gone(write: &DocumentWrite, at: Time, reads: &[Read]) -> Option<Arc<Condition>> {
    let around = reads.iter().filter(|read| read.after < at + PRECISION && at <= read.at);
    around.flat_map(|read| &read.delta.removed).find(|grant| write.is_about(grant))?.condition.clone()
}
