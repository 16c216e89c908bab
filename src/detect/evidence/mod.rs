//! The questions that several rules ask of the facts.

pub mod alias;
pub mod documents;
pub mod followed;
pub mod holders;
pub mod lists;
pub mod origin;
pub mod past;
pub mod removal;
pub mod sides;
pub mod stranger;
pub mod view;
