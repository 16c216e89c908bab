//! Privileged Identity Management. An activation is an ordinary assignment, and only a second list says that it is one.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;

use super::client::{AUTHORIZATION, Azure};
use super::names::subscription_of;
use crate::cloud::reader::BRIEF;
use crate::history::SKEW;
use crate::model::{GrantObject, Scope, Time};
use crate::net::Failure;

/// The list can show an activation four and a half minutes after its assignment was made.
const LAG: Duration = Duration::from_mins(5);
/// For the whole list with its retries, as the assignments wait for it.
const PATIENCE: Duration = Duration::from_secs(20);

pub enum Activations {
    /// The assignments' ids, in lower case.
    Listed(HashSet<String>),
    /// A tenant without a licence for PIM refuses the call.
    Refused,
    Unreadable(Failure),
}

#[derive(Deserialize)]
struct Schedule {
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    assignment_type: Option<String>,
    origin_role_assignment_id: Option<String>,
}

impl Azure {
    pub async fn activations(&self, reader: &Scope) -> Activations {
        // The calls about management groups are few a minute, so this one may wait long for its turn.
        let patience = if subscription_of(reader).is_some() { PATIENCE } else { PATIENCE + Duration::from_mins(1) };
        match tokio::time::timeout(patience, self.activated(reader)).await {
            Ok(Ok(ids)) => Activations::Listed(ids),
            Ok(Err(failure)) if failure.is_final_answer() => Activations::Refused,
            Ok(Err(failure)) => Activations::Unreadable(failure),
            Err(_) => Activations::Unreadable(Failure::passing("timed out")),
        }
    }

    pub async fn activated(&self, reader: &Scope) -> Result<HashSet<String>, Failure> {
        let path = format!("{AUTHORIZATION}/roleAssignmentScheduleInstances");
        let url = self.url(reader.as_str(), &path, &[("api-version", "2020-10-01")])?;
        let schedules: Vec<Schedule> = self.list(BRIEF, url).await.whole()?;
        let activated = schedules
            .into_iter()
            .map(|schedule| schedule.properties)
            .filter(|schedule| schedule.assignment_type.as_deref() == Some("Activated"));
        Ok(activated.filter_map(|schedule| Some(schedule.origin_role_assignment_id?.to_lowercase())).collect())
    }
}

impl Activations {
    /// An assignment that was read at `at`, with what this list says of it.
    pub fn object(&self, id: String, created: Option<String>, at: Time) -> GrantObject {
        let just_in_time = matches!(self, Self::Listed(ids) if ids.contains(&id.to_lowercase()));
        let may_be_listed_later = !just_in_time && !matches!(self, Self::Refused);
        let made = created.as_ref().and_then(|time| time.parse::<Time>().ok());
        let recently_made = made.filter(|made| at < *made + LAG && *made < at + SKEW);
        let undecided_until = recently_made.filter(|_| may_be_listed_later).map(|made| made + LAG);
        GrantObject { id, created, just_in_time, undecided_until }
    }

    pub fn outcome(self) -> Result<(), Failure> {
        match self {
            Self::Listed(_) | Self::Refused => Ok(()),
            Self::Unreadable(failure) => Err(failure.at("PIM")),
        }
    }
}
