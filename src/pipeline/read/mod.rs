//! The readers. One that fails records the failure against its source, and leaves the last good read standing.

mod code;
mod discovery;
mod listing;
mod logs;
mod scopes;
mod states;

pub use discovery::Discovery;
pub use logs::LogReader;
pub use scopes::{ScopeReader, Sweep};
pub use states::StateReader;
