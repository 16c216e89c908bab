//! A blob's versions. Taking and releasing the lock each make one too, so the listing tells who held it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::{MOST_PAGES, PastLock, Version, Versions};
use crate::backend::Lock;
use crate::backend::bucket::Client;
use crate::model::Time;
use crate::net::Failure;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Page {
    blobs: Blobs,
    next_marker: String,
}

#[derive(Default, Deserialize)]
struct Blobs {
    #[serde(rename = "Blob", default)]
    all: Vec<Blob>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Blob {
    name: String,
    /// The time of its write.
    version_id: String,
    properties: Properties,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    #[serde(rename = "Content-Length")]
    size: u64,
    #[serde(rename = "Content-MD5")]
    digest: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    #[serde(rename = "terraformlockid", alias = "Terraformlockid")]
    lock: String,
}

impl Blob {
    fn repeats(&self, earlier: &Self) -> bool {
        match (self.properties.digest.as_str(), earlier.properties.digest.as_str()) {
            // A write carries the lock over, and a change of the lock writes nothing.
            ("", _) | (_, "") => {
                self.metadata.lock != earlier.metadata.lock && self.properties.size == earlier.properties.size
            }
            (own, other) => own == other,
        }
    }
}

pub async fn list(client: &Client, key: &str) -> Result<Versions, Failure> {
    let (blobs, mut all, mut earlier) = (blobs(client, key).await?, Versions::default(), None::<&Blob>);
    for (at, blob) in &blobs {
        let lock = &blob.metadata.lock;
        if earlier.is_none_or(|earlier| earlier.metadata.lock != *lock) {
            all.locks.last_mut().into_iter().for_each(|held| held.ended = held.ended.or(Some(*at)));
            all.locks.extend((!lock.is_empty()).then(|| PastLock {
                id: blob.version_id.clone(),
                began: *at,
                ended: None,
                lock: Some(Lock::of(&BASE64_STANDARD.decode(lock).unwrap_or_default())),
            }));
        }
        match all.versions.last_mut().filter(|_| earlier.is_some_and(|earlier| blob.repeats(earlier))) {
            Some(same) => same.ids.push(blob.version_id.clone()),
            None => all.versions.push(Version {
                // The oldest that is kept may only be a lock on an earlier write.
                is_timed: earlier.is_some() || lock.is_empty(),
                ..Version::timed(blob.version_id.clone(), *at, blob.properties.size)
            }),
        }
        earlier = Some(blob);
    }
    all.versions.reverse();
    all.locks.reverse();
    Ok(Versions { is_unversioned: blobs.is_empty(), ..all })
}

/// Oldest first.
async fn blobs(client: &Client, key: &str) -> Result<Vec<(Time, Blob)>, Failure> {
    let (mut all, mut marker) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let query = [("restype", "container"), ("comp", "list"), ("include", "versions,metadata"), ("prefix", key)];
        let query = query.into_iter().map(|(name, value)| (name, value.to_owned()));
        let page: Page = client.list_xml(&Vec::from_iter(query.chain(marker.map(|marker| ("marker", marker))))).await?;
        // The blob itself comes before its other workspaces.
        let is_past_it = page.blobs.all.last().is_some_and(|last| last.name != key);
        let own = page.blobs.all.into_iter().filter(|blob| blob.name == key);
        all.extend(own.filter_map(|blob| Some((blob.version_id.parse::<Time>().ok()?, blob))));
        if is_past_it || page.next_marker.is_empty() {
            all.sort_by_key(|(at, _)| *at);
            return Ok(all);
        }
        marker = Some(page.next_marker);
    }
    Err(super::too_long())
}
