//! Changes to a policy, and the applies that can have made them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Author, Cloud, Grant, Names, StateName, Time};

/// A lock that is older was left by a crash, and a change that is older is not of the apply that wrote a state.
pub const LONGEST_APPLY: Duration = Duration::from_hours(1);

word_type! {
    Action { Removed, Added }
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

word_type! {
    Client {
        Terraform,
        Gcloud,
        /// Another cloud's own command line.
        Cli,
        Console,
        Cloudformation,
        ControlTower,
        Organizations,
        Other,
    }
}

/// Who made a change, as an audit log tells it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Actor {
    pub principal: String,
    /// Who impersonated the principal, or the name of the session in which it acted.
    pub via: Option<String>,
    pub client: Option<Client>,
    /// In an answer, where the principal is an id: what people call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Actor {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.via.iter().chain([&self.principal]).chain(&self.name)
    }
}

/// A write of a state, which came between two reads of it; or, for an old version, between its apply's start and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_at: Option<Time>,
    #[serde(flatten)]
    pub author: Author,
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

/// When a change was made, by whom, and in which apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Occasion {
    /// When it happened if the audit log tells; otherwise when a read showed it.
    pub at: Time,
    /// Only where the log does not tell the time: the reads before and after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Time>>)]
    pub between: Option<(Time, Time)>,
    pub actor: Option<Actor>,
    /// The apply whose claims explain it.
    pub state: Option<StateName>,
    pub serial: Option<u64>,
    #[serde(flatten)]
    pub author: Author,
}

impl Change {
    pub fn occasion(&self, names: &Names, cloud: &dyn Cloud) -> Occasion {
        let (state, serial) = self.writer.clone().map(|writer| (writer.state, writer.serial)).unzip();
        let between = self.between.filter(|_| !self.is_timed());
        let actor = self.actor.as_ref().map(|actor| names.named_actor(actor, cloud));
        let author = self.writer.as_ref().map(|writer| writer.author.clone()).unwrap_or_default();
        Occasion { at: self.at, between, actor, state, serial, author }
    }

    /// Whether Terraform made it; None where no log names the client.
    pub fn by_terraform(&self) -> Option<bool> {
        Some(self.actor.as_ref()?.client? == Client::Terraform)
    }

    /// Whether a log tells its time. Otherwise `at` is only when a read showed it.
    pub fn is_timed(&self) -> bool {
        self.between.is_none_or(|(_, shown_at)| shown_at != self.at)
    }

    /// Its time if a log tells that, and otherwise that of the read before it.
    pub fn earliest(&self) -> Time {
        if self.is_timed() { self.at } else { self.bounds().0 }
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
