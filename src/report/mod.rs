//! A report, for people and for programs.
//!
//! Whatever came from a state or a cloud stays text in every format.

mod access;
mod adopt;
mod csv;
mod explain;
mod fix;
mod github;
mod holders;
pub mod lines;
mod listing;
mod markdown;
mod places;
mod rows;
mod sarif;
mod sides;
mod text;
mod why;

pub use adopt::{ignores, imports, presets};
pub use csv::findings_csv;
pub use explain::explain;
pub use fix::{fix, left_to_do, steps};
pub use github::github;
pub use holders::by_holder;
pub use listing::{ListFormat, Listing, gaps};
pub use markdown::markdown;
pub use rows::Row;
pub use sarif::sarif;
pub use sides::{SideBlock, sides};
pub use text::{safe, text, wrap};
pub use why::why;
