//! Changes to a policy, and the applies that can have made them.

use serde::{Deserialize, Serialize};

use super::{Grant, StateName, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Removed,
    Added,
}

impl Action {
    /// Of a removal and an add at one instant, the removal came first: that is how a grant is replaced.
    pub fn order_within_an_instant(self) -> u8 {
        match self {
            Self::Removed => 0,
            Self::Added => 1,
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Client {
    Terraform,
    Gcloud,
    /// Another cloud's own command line.
    Cli,
    Console,
    Other,
}

/// Who made a change, as an audit log tells it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Actor {
    pub principal: String,
    /// Who impersonated the principal, or the name of the session in which it acted.
    pub via: Option<String>,
    pub client: Option<Client>,
    /// In a finding, where the principal is an id: what people call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Actor {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.via.iter().chain([&self.principal]).chain(&self.name)
    }
}

/// A write of a state, which happened after one read of it and was seen by the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apply {
    pub serial: u64,
    /// None for a state's first read.
    pub after: Option<Time>,
    pub at: Time,
}

/// The apply that went with a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    pub state: StateName,
    pub serial: u64,
}

/// One grant added or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub grant: Grant,
    pub action: Action,
    /// When it happened if the log tells; otherwise when a read showed it.
    pub at: Time,
    /// The reads of the scope before and after it, if they show it.
    pub between: Option<(Time, Time)>,
    pub actor: Option<Actor>,
    #[serde(flatten)]
    pub writer: Option<Writer>,
}

impl Change {
    /// Whether Terraform made it; None where no log names the client.
    pub fn by_terraform(&self) -> Option<bool> {
        Some(self.actor.as_ref()?.client? == Client::Terraform)
    }

    /// The earliest and the latest that it can have happened.
    pub fn bounds(&self) -> (Time, Time) {
        self.between.unwrap_or((self.at, self.at))
    }
}

impl Apply {
    pub fn precedes(&self, change: &Change) -> bool {
        self.at <= change.bounds().0
    }

    /// Whether the two can have happened together.
    pub fn overlaps(&self, change: &Change) -> bool {
        let latest = change.bounds().1;
        !self.precedes(change) && self.after.map_or(self.at <= latest, |after| after < latest)
    }
}
