//! The states that an edit reaches, as they are now. They answer for what their code alone does not tell.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use tokio::runtime::Handle;

use crate::backend::{Backends, Fetched, Place, Search};
use crate::model::StateName;

/// It is made when the state is first asked for. None if that failed.
type Download = OnceLock<Option<Vec<u8>>>;

/// There are none where the finding came from a daemon or from plans.
#[derive(Default)]
pub struct States {
    reader: Option<(Backends, Handle)>,
    all: HashMap<StateName, (Place, Download)>,
    /// As `Search` has them.
    pub partly_watched: HashSet<PathBuf>,
}

impl States {
    pub fn of(search: &Search, backends: Backends) -> Self {
        let all = search.found.values().map(|own| (own.name.clone(), (own.place.clone(), OnceLock::new()))).collect();
        Self { reader: Some((backends, Handle::current())), all, partly_watched: search.partly_watched.clone() }
    }

    /// It blocks, so it must be called outside of the runtime. None for a state that cannot be read.
    pub fn bytes(&self, name: &StateName) -> Option<&[u8]> {
        let ((backends, runtime), (place, bytes)) = self.reader.as_ref().zip(self.all.get(name))?;
        let fetch = || match runtime.block_on(backends.fetch(place, None)) {
            Ok(Fetched::State { bytes, .. }) if !place.is_unknown() => Some(bytes),
            _ => None,
        };
        bytes.get_or_init(fetch).as_deref()
    }
}
