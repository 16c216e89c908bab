//! Finds IAM drift, and the Terraform resources that keep undoing each other's grants.
//!
//! The product is the program: this library exports only its entry point.

mod alert;
mod api;
mod backend;
mod check;
mod cli;
mod clock;
mod cloud;
mod config;
mod demo;
mod detect;
mod doctor;
mod fix;
mod history;
mod lifecycle;
mod model;
mod net;
mod query;
mod report;
mod store;
mod sync;
mod terraform;
mod watch;
mod web;

pub use cli::run;
