use serde::Serialize;

use crate::model::{Health, SourceId, SourceType};
use crate::store::{Db, Result, source};

#[derive(Serialize)]
pub struct Sources {
    /// Failing ones first.
    pub sources: Vec<ShownSource>,
}

#[derive(Serialize)]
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
    all.sort_by_key(|(id, health)| (health.last_error.is_none(), id.r#type));
    let sources = all.into_iter().map(|(id, health)| ShownSource { source: id.to_string(), id, health });
    Ok(Sources { sources: sources.collect() })
}
