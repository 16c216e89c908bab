//! Where states live. A backend lists and fetches bytes, and never takes a lock.
//!
//! A listing or a fetch is whole or a failure. No message holds a password, a signed URL or a part of a state.

mod aws;
mod bucket;
mod download;
mod entry;
mod file;
mod gitlab;
mod hcp;
mod http;
mod location;
mod object;
mod object_client;
mod object_http;
mod pattern;
mod remedy;
mod repository;
mod search;
mod versions;

use std::io::Read;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

pub use entry::StateEntry;
pub use location::{Bucket, Location, Place, Service};
pub use pattern::Pattern;
pub use remedy::{remedy, versions_need};
pub use repository::{Repository, RepositoryListing, Survey};
pub use search::{Found, Listings, Search};
pub use versions::{MOST_BYTES, MOST_LOCKS, MOST_VERSIONS, PastLock, Version, Versions, Wanted, Write, Writes};

use crate::cloud::Tables;
use crate::model::{Author, Time};
use crate::net::{Failure, Http};
use object_client::Clients;

pub enum Fetched {
    Unchanged,
    /// With the stamp, the next fetch can tell that nothing has changed.
    State {
        /// Without the resources that say nothing about grants.
        bytes: Vec<u8>,
        stamp: Option<String>,
        /// One of the ids by which the backend lists it among its versions. None where there are none to list.
        version: Option<String>,
    },
}

/// A state that a listing found.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listed {
    /// Below the place that was listed. For another workspace, this is the default workspace's path.
    path: String,
    workspace: Option<String>,
    /// What `Place::at` takes.
    key: String,
}

/// A lock, as Terraform describes it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lock {
    pub created: Option<Time>,
    /// As in `kim@laptop`.
    pub who: Option<String>,
    #[serde(default)]
    operation: String,
}

impl Lock {
    fn of(json: &[u8]) -> Self {
        let lock = serde_json::from_slice::<Self>(json).unwrap_or_default();
        Self { who: Author::new(lock.who.as_deref(), None, None).by, ..lock }
    }

    /// None for a plan's.
    fn parse(json: &[u8]) -> Option<Self> {
        Some(Self::of(json)).filter(Self::may_write)
    }

    fn may_write(&self) -> bool {
        self.operation != "OperationTypePlan"
    }

    fn is_an_applys(&self) -> bool {
        self.operation == "OperationTypeApply"
    }
}

pub struct Backends {
    http: Http,
    hcp: hcp::Client,
    clients: Clients,
    /// In bytes.
    largest: u64,
    stdin: OnceCell<Result<Vec<u8>, Failure>>,
}

impl Backends {
    /// A cloud's buckets are read with the same identity as its policies.
    pub fn new(max_state_mb: u32, clouds: &Tables, http: &Http) -> Self {
        let (clients, largest) = (Clients::new(clouds), u64::from(max_state_mb) << 20);
        Self { http: http.clone(), hcp: hcp::Client::new(http), clients, largest, stdin: OnceCell::new() }
    }

    /// The states that a pattern matches.
    pub async fn list(&self, Location { place, pattern }: &Location) -> Result<Vec<Listed>, Failure> {
        let pattern = pattern.as_ref().ok_or(Failure::lasting("it is no pattern"))?;
        let mut listing = self.list_below(place, pattern).await?;
        listing.retain(|listed| pattern.matched(&listed.path).is_some());
        listing.sort();
        Some(listing).filter(|listing| !listing.is_empty()).ok_or(Failure::lasting("no state matches"))
    }

    async fn list_below(&self, place: &Place, pattern: &Pattern) -> Result<Vec<Listed>, Failure> {
        match place {
            Place::File(folder) => {
                let (folder, pattern) = (folder.clone(), pattern.clone());
                blocking(move || file::list(&folder, &pattern)).await
            }
            Place::Object(bucket, folder) => object::list(&*self.clients.of(bucket).await?, bucket, folder).await,
            Place::Hcp(workspace) => hcp::list(&self.hcp, workspace).await,
            Place::Http(_) | Place::Stdin | Place::Unknown => Err(Failure::lasting("this backend cannot list")),
        }
    }

    pub async fn fetch(&self, place: &Place, stamp: Option<String>) -> Result<Fetched, Failure> {
        let largest = self.largest;
        match place {
            Place::File(path) => {
                let path = path.clone();
                blocking(move || file::fetch(&path, stamp.as_deref(), largest)).await
            }
            Place::Unknown if stamp.is_some() => Ok(Fetched::Unchanged),
            Place::Unknown => Ok(Fetched::State { bytes: Vec::new(), stamp: Some("none".into()), version: None }),
            Place::Stdin => {
                let bytes =
                    self.stdin.get_or_init(|| blocking(move || download::read_state(std::io::stdin(), largest))).await;
                let bytes = Some(bytes.clone()?).filter(|bytes| !bytes.is_empty());
                Ok(Fetched::State {
                    bytes: bytes.ok_or(Failure::lasting("nothing was piped in"))?,
                    stamp: None,
                    version: None,
                })
            }
            Place::Object(bucket, key) => object::fetch(&*self.clients.of(bucket).await?, key, stamp, largest).await,
            Place::Http(address) => http::fetch(&self.http, address, stamp, largest).await,
            Place::Hcp(workspace) => hcp::fetch(&self.hcp, workspace, stamp, largest).await,
        }
    }

    /// None too for a backend whose locks cannot be seen.
    pub async fn lock(&self, place: &Place) -> Result<Option<Lock>, Failure> {
        match place {
            Place::File(path) => file::lock(path).await,
            Place::Object(Bucket { service: Service::S3 { region, lock_table: Some(table) }, name, .. }, key) => {
                aws::lock_in_table(&self.http, &*self.clients.aws_session(region).await, table, format!("{name}/{key}"))
                    .await
            }
            Place::Object(bucket, key) => object::lock(&*self.clients.of(bucket).await?, bucket, key).await,
            Place::Hcp(workspace) => hcp::lock(&self.hcp, workspace).await,
            Place::Http(address) => gitlab::lock(&self.http, address).await,
            Place::Stdin | Place::Unknown => Ok(None),
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    spawn_blocking(work).await.map_err(Failure::lasting)?
}

/// For what has no size until it has been read.
pub fn read_all(from: impl Read, largest: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let length = from.take(largest + 1).read_to_end(&mut bytes).map_err(Failure::lasting)?;
    Failure::unless_within(length as u64, largest)?;
    Ok(bytes)
}
