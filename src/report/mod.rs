//! A report, for people and for programs.
//!
//! Whatever came from a state or a cloud stays text in every format.

mod access;
mod explain;
mod fix;
mod holders;
pub mod lines;
mod markdown;
mod sarif;
mod sensitive;
mod text;

pub use explain::explain;
pub use fix::{fix, left_to_do};
pub use holders::by_holder;
pub use markdown::markdown;
pub use sarif::sarif;
pub use sensitive::withhold;
pub use text::{safe, text, wrap};
