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
pub mod context;
mod copy;
pub mod coverage;
pub mod custom_role;
mod database;
pub mod discovered;
pub mod finding;
pub mod lease;
pub mod listing;
pub mod log_entry;
pub mod member_name;
pub mod mute;
pub mod other_agent;
pub mod outage;
pub mod outbox;
pub mod parent;
pub mod prune;
pub mod queue;
pub mod role_name;
mod rows;
pub mod scope;
pub mod scope_words;
pub mod sensitive;
pub mod setting;
mod shared_conditions;
pub mod snapshot;
pub mod source;
pub mod splice;
pub mod state;
pub mod state_history;
pub mod told;
pub mod upgrade;
pub mod version;

pub use connection::{Store, Write};
pub use copy::copy;
pub use database::Database;
pub use upgrade::{back_up, open_unchanged};

pub type Db = sqlx::AnyConnection;
pub type Result<T> = sqlx::Result<T>;

/// Whether the same statement would fail again however well the database was, as for a value that does not decode.
pub fn is_about_the_data(error: &sqlx::Error) -> bool {
    // SQLite's code for a value that is too big; PostgreSQL's classes for bad data, and for a limit.
    let is_refusal = |code: &str| code == "18" || (code.len() == 5 && ["22", "54"].contains(&&code[..2]));
    match error {
        sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_) => true,
        sqlx::Error::Database(error) => {
            error.kind() != sqlx::error::ErrorKind::Other || error.code().is_some_and(|code| is_refusal(&code))
        }
        _ => false,
    }
}
