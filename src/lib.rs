//! Finds IAM drift, and the Terraform resources that keep undoing each other's grants.
//!
//! The product is the program: this library exports only its entry point. `docs/architecture.md` is the map.
//!
//! A module imports only from those that stand before it here. `tests/it/layout.rs` reads this order and checks that.

// These do no I/O, and are told the time.
mod model;

mod terraform;

mod evaluate;

mod intent;

mod history;

mod detect;

mod fix;

mod rewrite;

mod lifecycle;

mod check;

mod lint;

mod proof;

// These reach the outside.
mod clock;

mod sync;

mod net;

mod cloud;

mod code;

mod backend;

mod store;

mod query;

mod report;

mod alert;

// These put the others together.
mod config;

mod pipeline;

mod daemon;

mod http;

mod cli;

#[cfg(test)]
mod testing;

pub use cli::run;
