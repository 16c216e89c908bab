//! The real program, against servers on loopback.

mod alerts;
mod api;
mod audit;
mod azure;
mod backends;
mod commands;
mod discovery;
mod doctor;
mod google;
mod recordings;
mod s3;
mod source;
mod states;
mod support;
