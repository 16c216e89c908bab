//! Answers from the database, in the public shapes that the API and the commands share.

mod changes;
mod declarations;
mod detail;
mod drift;
mod effective;
mod gaps;
mod grants;
mod held;
mod losses;
mod mask;
mod narrow;
mod past;
mod period;
mod question;
mod search;
mod sources;
mod surroundings;
mod tree;
mod unknown;
mod why;

pub use changes::{ChangeSearch, Changes, ShownChange};
pub use detail::{Detail, detail};
pub use drift::{Report, Selection, drift, open_findings};
pub use gaps::unwatched;
pub use grants::{GrantSearch, Grants};
pub use held::{Basis, Heirs, HeldGrant};
pub use losses::{Loss, indirect_losses};
pub use mask::{Mask, for_the_log, keep_out_of_the_log};
pub use period::Period;
pub use question::{Following, Question, resolved};
pub use search::{Page, Search, SearchError};
pub use sources::{Sources, freshness, sources};
pub use surroundings::{DEEPEST, Surroundings};
pub use unknown::{NOT_FOLLOWED, merged};
pub use why::{Why, findings_of, why};
