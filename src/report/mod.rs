//! A report, for people and for programs.

pub mod lines;
mod text;

pub use text::{safe, text};
