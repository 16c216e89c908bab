//! Derives changes from what was read, and places them among a state's applies. No I/O.

mod changes;
mod editions;
mod matching;

pub use changes::{Effect, LogEntry, Read, changes};
pub use editions::{Edition, StateHistory, attribute};
