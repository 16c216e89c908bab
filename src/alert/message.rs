//! What there is to tell.

use serde::{Deserialize, Serialize};

use crate::model::{Finding, SourceError, Time};
use crate::net::Failure;
use crate::store::outbox::Outgoing;

/// A webhook's body. The outbox holds this for every kind of destination.
#[derive(Serialize, Deserialize)]
pub struct Message {
    #[serde(flatten)]
    pub news: News,
    pub timestamp: Time,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub enum News {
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

impl Message {
    pub fn news_in(messages: &[Outgoing]) -> Result<Vec<News>, Failure> {
        let messages = messages.iter().map(|message| serde_json::from_str::<Self>(&message.body));
        messages.map(|message| Ok(message.map_err(Failure::lasting)?.news)).collect()
    }
}
