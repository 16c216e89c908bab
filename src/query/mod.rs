//! Answers from the database, in the public shapes that the API and the commands share.

mod changes;
mod detail;
mod drift;
mod gaps;
mod grants;
mod sources;

pub use changes::{Changes, ShownChange, changes};
pub use detail::{Detail, detail};
pub use drift::{Report, drift, open_findings};
pub use grants::{GrantCursor, GrantSearch, Grants, HeldGrant};
pub use sources::{Sources, freshness, sources};
