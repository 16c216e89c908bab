//! The last resort for a resource whose account nothing tells: that of flapwatch's own credentials.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Fetched, listing};
use crate::cloud::Readers;
use crate::model::{Home, Time};
use crate::pipeline::Pipeline;
use crate::store::queue::{self, Freshness, Job, JobKind};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, Store, state};

/// A check waits for the answer.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn stored_own_home(db: &mut Db) -> Result<Option<Home>> {
    Ok(setting::get(db, Setting::OwnHome).await?.map(|id| Home::new(&id)))
}

/// None if any other is `shown`. While the cloud does not answer, the stored one stands.
pub async fn own_home(store: &Store, readers: Option<&Readers>, shown: &BTreeSet<Home>) -> Result<Option<Home>> {
    let mut own = stored_own_home(&mut *store.read().await?).await?;
    for reader in readers.iter().flat_map(|readers| readers.all()).filter(|_| shown.len() <= 1) {
        own = tokio::time::timeout(PATIENCE, reader.own_home()).await.ok().flatten().or(own);
    }
    Ok(own.filter(|own| shown.iter().all(|home| *home == own.without_realm())))
}

pub async fn ask(db: &mut Db, now: Time) -> Result<()> {
    let job = state::homes(db).await?.wants_own.then(|| Job::new(JobKind::Account, "", "", now));
    queue::ask(db, job.as_slice(), Freshness::FromNow).await
}

pub async fn fetch(pipeline: &Pipeline, readers: &Readers) -> anyhow::Result<Fetched> {
    let shown = state::homes(&mut *pipeline.store.read().await?).await?.shown;
    Ok(Fetched::Account(own_home(&pipeline.store, Some(readers), &shown).await?))
}

/// With another account, every state is read again.
pub async fn record(pipeline: &Pipeline, db: &mut Db, own: Option<Home>, now: Time) -> Result<()> {
    match own {
        _ if stored_own_home(db).await? == own => return Ok(()),
        Some(own) => setting::set(db, Setting::OwnHome, own.as_str()).await?,
        None => setting::clear(db, Setting::OwnHome).await?,
    }
    let search = listing::search(pipeline, db).await?;
    let reads = search.found.values().map(|found| listing::job(JobKind::State, found.name.as_str(), &found.place, now));
    queue::ask(db, &Vec::from_iter(reads), Freshness::FromNow).await
}
