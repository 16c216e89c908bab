//! Derives changes from what was read, and places them among a state's applies. No I/O.
//!
//! A change counts once, whether a read, the log or both showed it, and in whatever order those arrived.

mod changes;
mod documents;
mod editions;
mod lists;
mod matching;
mod undo;

pub use changes::{LogEntry, Logged, Read, SKEW, changes, drop_rewrites};
pub use documents::DocumentWrite;
pub use editions::{Edition, StateHistory, attribute};
pub use lists::decide_lists;
pub use undo::Undo;
