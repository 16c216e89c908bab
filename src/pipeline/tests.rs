//! The pipeline from bytes to findings, with the clock in the test's hand.

mod bench;
mod properties;
mod storing;
mod telling;
mod time;
