//! Reading states.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::task::spawn_blocking;

use super::listing::Found;
use super::record_state::{Parsed, StateRead, record_state, retire};
use super::{Watcher, lock};
use crate::backend::Fetched;
use crate::clock;
use crate::model::{Scope, Time};
use crate::store::{claim_span, state};
use crate::terraform::{READER_VERSION, parse_state};

const AT_ONCE: usize = 8;

impl Watcher {
    pub(super) async fn read_states(self: &Arc<Self>) -> anyhow::Result<()> {
        let (found, gone) = self.list_states().await?;
        self.read_these(found).await?;
        let mut db = self.store.write().await?;
        for name in &gone {
            retire(&mut db, name, clock::now()).await?;
        }
        db.commit().await?;
        self.update_listed_scopes().await?;
        self.work.ring();
        Ok(())
    }

    /// Reads the states that have claims on these scopes, out of turn.
    pub(super) async fn read_states_on(
        self: &Arc<Self>,
        scopes: impl IntoIterator<Item = &Scope>,
    ) -> anyhow::Result<()> {
        let mut names = HashSet::new();
        for scope in scopes {
            names.extend(claim_span::states_on(&mut *self.store.read().await?, scope).await?);
        }
        let found = names.iter().filter_map(|name| lock(&self.found).get(name).cloned()).collect();
        self.read_these(found).await
    }

    async fn read_these(self: &Arc<Self>, found: Vec<Found>) -> anyhow::Result<()> {
        let watcher = self.clone();
        let reads = stream::iter(found).map(move |found| {
            let watcher = watcher.clone();
            async move {
                let (at, task) = (clock::now(), tokio::spawn(watcher.read_state(found.clone())));
                let read = task.await.map_err(anyhow::Error::from).and_then(|read| read);
                (read.unwrap_or_else(|error| StateRead::Failed(format!("{}: {error:#}", found.place))), found, at)
            }
        });
        let mut batches = pin!(reads.buffer_unordered(AT_ONCE).ready_chunks(AT_ONCE));
        while let Some(batch) = batches.next().await {
            self.record_states(batch).await?;
        }
        Ok(())
    }

    async fn record_states(&self, batch: Vec<(StateRead, Found, Time)>) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        for (read, found, at) in batch {
            record_state(&mut db, &found.name, &found.origin, read, at).await?;
        }
        Ok(db.commit().await?)
    }

    async fn read_state(self: Arc<Self>, found: Found) -> anyhow::Result<StateRead> {
        // A newer reader may find more in an unchanged state, and a stamp says nothing about another place.
        let prefix = format!("{READER_VERSION} {} {} ", found.origin, found.place);
        let row = state::get(&mut *self.store.read().await?, &found.name).await?;
        let stamp = row.and_then(|row| Some(row.stamp?.strip_prefix(&prefix)?.to_owned()));
        match self.backends.fetch(&found.place, stamp).await? {
            Fetched::Unchanged => Ok(StateRead::Unchanged),
            Fetched::State { bytes, stamp } => {
                let stamp = stamp.map(|stamp| prefix + &stamp);
                // A daemon reads in the middle of applies; a scan is run after one.
                let lag = if self.routes.is_some() { self.config.detect.confirm_after } else { Duration::ZERO };
                let parse = move || parse_state(&bytes).map(|snapshot| Parsed::new(snapshot, stamp, lag));
                Ok(StateRead::Read(spawn_blocking(parse).await??))
            }
        }
    }
}
