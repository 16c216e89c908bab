//! Cloud Storage's generations of a state and of its lock file.

use serde::Deserialize;

use super::{MOST_PAGES, PastLock, Version, Versions};
use crate::backend::bucket::Client;
use crate::backend::{Service, object};
use crate::model::Time;
use crate::net::{self, Failure};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    items: Vec<Generation>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generation {
    name: String,
    generation: String,
    #[serde(default)]
    size: String,
    time_created: Time,
    time_deleted: Option<Time>,
}

pub async fn list(client: &Client, key: &str) -> Result<Versions, Failure> {
    let version = |own: Generation| Version::timed(own.generation, own.time_created, own.size.parse().unwrap_or(0));
    let lock =
        |own: Generation| PastLock { id: own.generation, began: own.time_created, ended: own.time_deleted, lock: None };
    let versions = Vec::from_iter(generations(client, key).await?.into_iter().map(version));
    let locks = generations(client, &object::lock_key(&Service::Gcs, key)).await?.into_iter().map(lock).collect();
    Ok(Versions { versions, locks, ..Versions::default() })
}

/// Newest first.
async fn generations(client: &Client, key: &str) -> Result<Vec<Generation>, Failure> {
    let (mut all, mut token) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let mut query = vec![("versions", "true".to_owned()), ("prefix", key.to_owned())];
        query.extend(token.map(|token| ("pageToken", token)));
        let page: Page = net::parse(&client.list(&query).await?)?;
        all.extend(page.items.into_iter().filter(|own| own.name == key));
        token = page.next_page_token.filter(|token| !token.is_empty());
        if token.is_none() {
            all.sort_by_key(|own| std::cmp::Reverse((own.time_created, own.generation.parse::<u64>().ok())));
            return Ok(all);
        }
    }
    Err(super::too_long())
}
