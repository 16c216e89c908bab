//! What a kind of destination must be able to do.

use std::time::Duration;

use super::News;
use crate::model::Time;
use crate::net::Failure;
use crate::store::outbox::Outgoing;

/// One try at a time: the sender does the waiting and the trying again.
#[async_trait::async_trait]
pub trait Notifier: Send + Sync {
    /// How many messages one message can carry.
    fn most_at_once(&self) -> i64 {
        5000
    }

    /// Which of the due messages, oldest first, go in the next message. With none, the sender looks again soon.
    fn batch<'a>(&self, due: &'a [Outgoing], _now: Time) -> &'a [Outgoing] {
        due
    }

    async fn send(&self, messages: &[Outgoing]) -> Result<(), Failure>;

    /// Whether this answer means that nothing more must be sent to the address.
    fn is_closed_by(&self, _failure: &Failure) -> bool {
        false
    }

    /// The least time between two messages.
    fn pace(&self) -> Duration {
        Duration::ZERO
    }

    /// For a destination that forgets what is not repeated: how often to repeat it.
    fn remind_every(&self) -> Option<Duration> {
        None
    }

    /// `standing` is all that it was told of, and that still holds.
    async fn remind(&self, _standing: Vec<News>) -> Result<(), Failure> {
        Ok(())
    }

    /// Sends something that shows whether the address works, and pages nobody.
    async fn test(&self) -> Result<(), Failure>;
}
