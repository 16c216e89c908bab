//! The time axis on which the spans of a period are drawn.

use crate::model::Time;
use crate::query::{HeldGrant, Period};

/// In hundredths of the axis. A grant that lasted a minute of a quarter must still show.
const NARROWEST: f64 = 1.0;

pub struct Axis {
    pub start: Time,
    pub end: Time,
}

impl Axis {
    /// None for a single time. It leaves out the start of the period if nothing is known of that.
    pub fn over(period: &Period, spans: &[HeldGrant]) -> Option<Self> {
        let first = spans.iter().map(|span| span.from).min().filter(|_| !period.is_one_time)?;
        Some(Self { start: first.max(period.start()), end: period.until })
    }

    /// Where a span starts and how wide it is, in hundredths.
    pub fn place(&self, span: &HeldGrant) -> (f64, f64) {
        let length = self.end.since(self.start).as_secs_f64().max(f64::MIN_POSITIVE);
        let at = |time: Time| 100.0 * time.min(self.end).since(self.start).as_secs_f64() / length;
        let start = at(span.from).min(100.0 - NARROWEST);
        (start, (at(span.to.or(span.last_read).unwrap_or(self.end)) - start).max(NARROWEST))
    }
}
