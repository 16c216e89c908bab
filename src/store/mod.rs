//! All the SQL, a file a table. Outside `connection` and `copy`, every statement runs on both databases.
//!
//! There is one writer at a time. All pending work is in a table, so the process can be killed at any point.

pub mod account;
pub mod alias;
pub mod apply;
pub mod change;
pub mod claim_span;
mod column;
mod connection;
pub mod content;
mod copy;
pub mod coverage;
mod database;
pub mod discovered;
pub mod finding;
pub mod lease;
pub mod log_entry;
pub mod member_name;
pub mod mute;
pub mod other_agent;
pub mod outbox;
pub mod prune;
pub mod read_queue;
pub mod role_name;
mod rows;
pub mod scope;
pub mod scope_words;
pub mod sensitive;
pub mod setting;
mod shared_conditions;
pub mod snapshot;
pub mod source;
pub mod state;
pub mod state_history;
pub mod told;

pub use connection::{Store, Write};
pub use copy::copy;
pub use database::Database;

pub type Db = sqlx::AnyConnection;
pub type Result<T> = sqlx::Result<T>;
