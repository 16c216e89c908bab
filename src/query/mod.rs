//! Answers from the database, in the public shapes that the API and the commands share.

mod changes;
mod declarations;
mod detail;
mod drift;
mod gaps;
mod grants;
mod held;
mod mask;
mod narrow;
mod past;
mod period;
mod question;
mod search;
mod sources;
mod unknown;
mod why;

pub use changes::{ChangeSearch, Changes, ShownChange};
pub use detail::{Detail, detail};
pub use drift::{Report, Selection, drift, open_findings};
pub use gaps::unwatched;
pub use grants::{GrantSearch, Grants};
pub use held::{Basis, HeldGrant};
pub use mask::{Mask, for_the_log, keep_out_of_the_log};
pub use period::Period;
pub use question::{Question, resolved};
pub use search::{Page, Search, SearchError};
pub use sources::{Sources, freshness, sources};
pub use unknown::{PROJECT_NOT_KNOWN, merged};
pub use why::{Why, findings_of, why};
