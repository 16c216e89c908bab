//! Where states live. A backend lists and fetches bytes, and never takes a lock.

mod file;
mod location;
mod pattern;

use tokio::task::spawn_blocking;

pub use location::{Location, Place};
pub use pattern::Pattern;

pub enum Fetched {
    Unchanged,
    /// With the stamp, the next fetch can tell that nothing has changed.
    State {
        bytes: Vec<u8>,
        stamp: Option<String>,
    },
}

pub struct Backends;

impl Backends {
    /// Paths under a place, relative to it. Not all of them need match the pattern.
    pub async fn list(&self, place: &Place, pattern: &Pattern) -> anyhow::Result<Vec<String>> {
        let (Place::File(folder), pattern) = (place.clone(), pattern.clone());
        spawn_blocking(move || file::list(&folder, &pattern)).await?
    }

    pub async fn fetch(&self, place: &Place, stamp: Option<String>) -> anyhow::Result<Fetched> {
        let Place::File(path) = place.clone();
        spawn_blocking(move || file::fetch(&path, stamp.as_deref())).await?
    }
}
