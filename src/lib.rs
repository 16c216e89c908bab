//! Finds IAM drift, and the Terraform resources that keep undoing each other's grants.

pub mod detect;
pub mod history;
pub mod lifecycle;
pub mod model;
pub mod terraform;
