//! Derives changes from what was read, and places them among a state's applies. No I/O.

mod changes;
mod editions;

pub use changes::{Read, changes};
pub use editions::{Edition, StateHistory, attribute};
