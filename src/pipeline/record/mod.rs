//! Storing what a read showed. Each function runs in its caller's transaction, and marks dirty the scopes whose verdict
//! may change.

pub mod author;
pub mod lock;
pub mod mentions;
pub mod names;
pub mod policy;
pub mod renames;
pub mod state;
pub mod words;
