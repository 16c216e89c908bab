//! Tells destinations the news, through an outbox in the database.

mod alertmanager;
mod courier;
mod destination;
mod outbox;
mod slack;
mod slack_post;
mod webhook;

pub use courier::deliver;
pub use destination::{Destination, Route, destinations, each_destination};
pub use outbox::{fill_outbox, tell_of_sources};

use serde::{Deserialize, Serialize};

use crate::model::{Finding, SourceError, Time};

/// A webhook's body. The outbox holds this for every kind of destination.
#[derive(Serialize, Deserialize)]
struct Message {
    #[serde(flatten)]
    news: News,
    timestamp: Time,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
enum News {
    #[serde(rename = "finding.opened")]
    Opened(Finding),
    #[serde(rename = "finding.worsened")]
    Worsened(Finding),
    #[serde(rename = "finding.resolved")]
    Resolved(Finding),
    #[serde(rename = "source.failing")]
    Failing(SourceError),
    #[serde(rename = "source.recovered")]
    Recovered(SourceError),
}
