//! The one place that asks what time it is.

use crate::model::Time;

pub fn now() -> Time {
    chrono::Utc::now().into()
}
