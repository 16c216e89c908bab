//! A report, for people and for programs.

pub mod lines;
mod text;

pub use text::{safe, text};

/// One word to a shell, whatever it holds.
pub fn shell(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}
