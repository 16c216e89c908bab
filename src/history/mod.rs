//! Derives changes from what was read, and places them among a state's applies. No I/O.
//!
//! A change counts once, whether a read, the log or both showed it, and in whatever order those arrived.

mod blame;
mod changes;
mod documents;
mod editions;
mod lists;
mod matching;
mod spans;
mod stale;
mod strayed;
mod stretch;
mod undo;

pub use blame::attribute;
pub use changes::{LogEntry, Logged, Read, SKEW, changes, drop_rewrites};
pub use documents::{DocumentWrite, LastRead, counterpart, with_admissions};
pub use editions::{Applied, Edition, StateHistory, Witness, shared_with};
pub use lists::decide_lists;
pub use spans::{Span, spans};
pub use strayed::{earliest_straying, follow_applies};
pub use stretch::{End, Reached, Stretch, Turn, reach};
pub use undo::Undo;
