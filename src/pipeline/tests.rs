//! The pipeline from bytes to findings, with the clock in the test's hand.

mod answers;
mod bench;
mod effective;
mod histories;
mod properties;
mod storing;
mod telling;
mod time;
