//! The real program, against servers on loopback.

mod alerts;
mod api;
mod audit;
mod azure;
mod backends;
mod check;
mod commands;
mod discovery;
mod doctor;
mod families;
mod faults;
mod fix;
mod google;
mod layout;
mod plans;
mod recordings;
mod release;
mod replicas;
mod reports;
mod routing;
mod s3;
mod source;
mod states;
mod support;
mod web;
