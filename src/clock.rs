//! The one place that asks what time it is.

use crate::model::Time;

/// For what is tested with the clock in hand.
pub type Clock = std::sync::Arc<dyn Fn() -> Time + Send + Sync>;

pub fn now() -> Time {
    chrono::Utc::now().into()
}
