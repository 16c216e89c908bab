//! The health of every source, and how fresh the reads are.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Mask;
use crate::model::{Health, SourceId, SourceType, Time};
use crate::store::queue::{self, JobKind};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, source};

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Sources {
    /// Failing ones first.
    pub sources: Vec<ShownSource>,
    #[serde(flatten)]
    pub freshness: Freshness,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Freshness {
    /// When the last pass over the states ended.
    pub last_scan: Option<Time>,
    /// The oldest policy read, among scopes that are not failing.
    pub oldest_read: Option<Time>,
    pub reads_queued: i64,
}

pub async fn freshness(db: &mut Db) -> Result<Freshness> {
    let (last_scan, oldest_read) = (setting::time(db, Setting::LastScan).await?, source::oldest_read(db).await?);
    Ok(Freshness { last_scan, oldest_read, reads_queued: queue::count(db, &[JobKind::Policy]).await? })
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct ShownSource {
    /// As in a report's `errors`: the type, a colon and the name.
    pub source: String,
    #[serde(flatten)]
    pub id: SourceId,
    #[serde(flatten)]
    pub health: Health,
}

/// Every configured destination is listed, even one that has had no letter yet.
pub async fn sources(db: &mut Db, destinations: &[String]) -> Result<Sources> {
    let mut all = source::all(db).await?;
    all.retain(|(id, _)| id.r#type != SourceType::Destination);
    for name in destinations {
        let id = SourceId::new(SourceType::Destination, name);
        all.push((id.clone(), source::health(db, &id).await?));
    }
    all.sort_by_key(|(id, health)| (health.last_error.is_none(), id.r#type != SourceType::Destination, id.r#type));
    let sources = all.into_iter().map(|(id, health)| ShownSource { source: id.to_string(), id, health });
    Mask::load(db).await?.hide(Sources { sources: sources.collect(), freshness: freshness(db).await? })
}

/// The states and the listings of states that have been asked for, and have never answered.
pub async fn unanswered(db: &mut Db) -> Result<Vec<ShownSource>> {
    let mut all = Vec::new();
    for (kind, r#type) in [(JobKind::Listing, SourceType::Listing), (JobKind::State, SourceType::State)] {
        let known = BTreeSet::from_iter(source::names(db, r#type).await?);
        let asked = queue::first(db, kind, i64::MAX).await?.into_iter().filter(|(name, ..)| !known.contains(name));
        all.extend(asked.map(|(name, ..)| SourceId::new(r#type, &name)));
    }
    Ok(all.into_iter().map(|id| ShownSource { source: id.to_string(), id, health: Health::default() }).collect())
}
