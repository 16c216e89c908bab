//! Lists that may only mirror the cloud.
//!
//! A state holds the live value of such an argument whether or not the code sets it, and leaving it out is the usual way.
//! So it declares and owns something only where it is written.

use serde::{Deserialize, Serialize};

use super::{Claim, Grant, InForce, Territory};

/// What a source or a plan shows of such an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writing {
    Written,
    LeftOut,
    /// `ignore_changes` names it.
    Ignored,
    #[default]
    Unknown,
}

/// What a list holds that is not known to be in force. It may explain a grant, and insists on nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mirror {
    #[serde(with = "super::policy::compact_grants")]
    pub grants: Vec<Grant>,
    /// What it would own. None under `ignore_changes`, where it surely owns nothing.
    pub territory: Option<Territory>,
}

impl Writing {
    pub fn or(self, otherwise: Self) -> Self {
        if self == Self::Unknown { otherwise } else { self }
    }
}

impl Claim {
    /// The argument, if this is the claim of such a list.
    pub fn list(&self) -> Option<&str> {
        match &self.behaviour().in_force {
            InForce::IfWritten(argument) => Some(argument),
            InForce::Always | InForce::UnlessIgnored(_) => None,
        }
    }

    /// What is left of a list's claim, given how it is written.
    pub fn given(self, writing: Writing) -> Option<Self> {
        match writing {
            Writing::LeftOut => None,
            Writing::Written => Some(self),
            Writing::Ignored => Some(self.explaining_only()),
            Writing::Unknown => {
                let mirror = Some(Box::new(Mirror { grants: self.declares, territory: self.territory }));
                Some(Self { mirror, declares: Vec::new(), territory: None, ..self })
            }
        }
    }

    /// Its grants are then never `missing` or `unmanaged`.
    pub fn explaining_only(self) -> Self {
        let mirror = Some(Box::new(Mirror { grants: self.declares, territory: None }));
        Self { mirror, declares: Vec::new(), territory: None, ..self }
    }

    /// What it would own, for a list of which nothing tells whether it is written.
    pub fn undecided_territory(&self) -> Option<&Territory> {
        self.mirror.as_ref()?.territory.as_ref()
    }

    /// For an undecided list that history shows to have been written. It may have been deleted from the code since, so
    /// an entry that it shares with another resource is no duplicate.
    pub fn put_in_force(&mut self) {
        if let Some(mirror) = self.mirror.take() {
            (self.declares, self.territory, self.lenient) = (mirror.grants, mirror.territory, true);
        }
    }
}
