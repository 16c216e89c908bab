//! S3's versions of a state and of its lock file.

use serde::Deserialize;

use super::{MOST_LOCKS, MOST_PAGES, PastLock, Version, Versions};
use crate::backend::bucket::Client;
use crate::model::Time;
use crate::net::Failure;

/// The id of what is written while versioning is off. The next such write replaces it.
const NO_ID: &str = "null";

#[derive(Deserialize)]
struct Page {
    #[serde(rename = "$value", default)]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
enum Part {
    Version(Entry),
    DeleteMarker(Entry),
    IsTruncated(bool),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    version_id: Option<String>,
    last_modified: Time,
    #[serde(default)]
    e_tag: String,
    #[serde(default)]
    size: u64,
}

impl Entry {
    fn id(&self) -> Option<&String> {
        self.version_id.as_ref().filter(|id| *id != NO_ID)
    }
}

/// Those of one key, newest first.
#[derive(Default)]
struct Listed {
    versions: Vec<Entry>,
    deletions: Vec<Time>,
}

pub async fn list(client: &Client, key: &str, since: Time) -> Result<Versions, Failure> {
    let of_the_state = listed(client, key, since).await?.versions;
    let is_unversioned = of_the_state.first().is_none_or(|newest| newest.id().is_none());
    let locks = if is_unversioned { Vec::new() } else { locks(listed(client, &format!("{key}.tflock"), since).await?) };
    let version = |entry: &Entry| Version {
        ids: entry.id().into_iter().chain([&entry.e_tag]).cloned().collect(),
        ..Version::timed(entry.id().map_or(NO_ID, String::as_str).to_owned(), entry.last_modified, entry.size)
    };
    Ok(Versions { versions: of_the_state.iter().map(version).collect(), locks, is_unversioned, is_cut: false })
}

/// Each lock is a version of the lock file, and its release a delete marker.
fn locks(Listed { versions, deletions }: Listed) -> Vec<PastLock> {
    let mut deletions = deletions.into_iter().rev();
    let oldest_first = versions.iter().rev().filter_map(|entry| {
        let ended = deletions.find(|at| *at >= entry.last_modified);
        Some(PastLock { id: entry.id()?.clone(), began: entry.last_modified, ended, lock: None })
    });
    Vec::from_iter(oldest_first).into_iter().rev().collect()
}

async fn listed(client: &Client, key: &str, since: Time) -> Result<Listed, Failure> {
    let (mut listed, mut markers) = (Listed::default(), Vec::new());
    for _ in 0..MOST_PAGES {
        let query = [vec![("versions", String::new()), ("prefix", key.to_owned())], std::mem::take(&mut markers)];
        let mut has_more = false;
        for part in client.list_xml::<Page>(&query.concat()).await?.parts {
            match part {
                Part::Version(entry) if entry.key == key => listed.versions.push(entry),
                Part::DeleteMarker(entry) if entry.key == key => listed.deletions.push(entry.last_modified),
                Part::IsTruncated(is_truncated) => has_more = is_truncated,
                Part::NextKeyMarker(marker) => markers.push(("key-marker", marker)),
                Part::NextVersionIdMarker(marker) => markers.push(("version-id-marker", marker)),
                _ => {}
            }
        }
        // The key itself comes before the longer ones that start with it.
        let is_still_its_key = markers.iter().any(|(name, marker)| *name == "key-marker" && marker == key);
        let has_enough = listed.versions.len() > MOST_LOCKS
            || listed.versions.last().is_some_and(|oldest| oldest.last_modified <= since);
        if !has_more || !is_still_its_key || has_enough {
            return Ok(listed);
        }
    }
    Err(super::too_long())
}
