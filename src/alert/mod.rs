//! Tells destinations the news, through an outbox in the database.

mod courier;
mod destination;
mod outbox;
mod slack;
mod webhook;

pub use courier::deliver;
pub use destination::{Destination, Route, destinations, each_destination};
pub use outbox::fill_outbox;

use serde::{Deserialize, Serialize};

use crate::lifecycle::Event;
use crate::model::{Finding, Time};

/// A webhook's body. The outbox holds this for every kind of destination.
#[derive(Serialize, Deserialize)]
struct Message {
    r#type: Event,
    timestamp: Time,
    data: Finding,
}
