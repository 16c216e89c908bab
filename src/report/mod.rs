//! A report, for people and for programs.

mod explain;
mod fix;
pub mod lines;
mod markdown;
mod sarif;
mod sensitive;
mod text;

pub use explain::explain;
pub use fix::fix;
pub use markdown::markdown;
pub use sarif::sarif;
pub use sensitive::withhold;
pub use text::{safe, text, wrap};

/// One word to a shell, whatever it holds.
pub fn shell(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}
