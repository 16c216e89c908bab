//! The last resort for a resource whose account nothing tells: that of flapwatch's own credentials.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::cloud::Readers;
use crate::model::Home;
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, Store, state};

/// The pass over the states waits for the answer.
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

/// Says whether it has changed, so that the states must be read again.
pub async fn update_own_home(store: &Store, readers: Option<&Readers>) -> Result<bool> {
    let homes = state::homes(&mut *store.read().await?).await?;
    if !homes.wants_own {
        return Ok(false);
    }
    let own = own_home(store, readers, &homes.shown).await?;
    let mut db = store.write().await?;
    if stored_own_home(&mut db).await? == own {
        return Ok(false);
    }
    match own {
        Some(own) => setting::set(&mut db, Setting::OwnHome, own.as_str()).await?,
        None => setting::clear(&mut db, Setting::OwnHome).await?,
    }
    db.commit().await.map(|()| true)
}
