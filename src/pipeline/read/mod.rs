//! The readers. One that fails records the failure against its source, and leaves the last good read standing.

mod agents;
mod code;
mod discovery;
pub mod homes;
mod in_hand;
mod lanes;
mod listing;
mod logs;
mod replaced;
mod scopes;
mod searches;
mod state;
mod states;

pub use discovery::Discovery;
pub use logs::LogReader;
pub use scopes::{ScopeReader, Sweep};
pub use states::{Patience, StateReader};
