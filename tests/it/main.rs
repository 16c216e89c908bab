//! The real program, against servers on loopback.

mod alerts;
mod api;
mod commands;
mod google;
mod recordings;
mod states;
mod support;
