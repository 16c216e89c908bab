//! Tells destinations the news.
//!
//! A message goes into the outbox in the same transaction as its finding, and stays there until it is delivered. So each is
//! sent at least once, and those about one subject arrive in order. Every kind of destination is a `Notifier`.

mod alertmanager;
mod config;
mod database;
mod destination;
mod message;
mod notifier;
mod outbox;
mod sender;
mod slack;
mod slack_post;
mod slack_words;
mod webhook;

pub use config::{DestinationTable, Settings};
pub use database::tell_of_the_database;
pub use destination::{Destination, Service};
use message::{Message, News};
pub use outbox::{Route, fill_outbox, tell_of_sources};
pub use sender::Sender;
