//! Azure Resource Manager.

mod auth;

pub use auth::Auth;
