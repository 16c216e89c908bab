//! The real program, against servers on loopback.

mod alerts;
mod api;
mod audit;
mod backends;
mod commands;
mod discovery;
mod doctor;
mod google;
mod recordings;
mod s3;
mod states;
mod support;
