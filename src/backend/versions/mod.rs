//! The old versions of a state, and of its lock, as each backend lists them.

mod azure;
mod gcs;
mod gitlab;
mod hcp;
mod s3;
mod writes;

pub use writes::{Write, Writes};

use super::{Backends, Lock, Place, Service, blocking, file, object};
use crate::model::{Author, Time};
use crate::net::Failure;

/// Of one state within the window. The newest are read.
pub const MOST_VERSIONS: usize = 500;
pub const MOST_BYTES: u64 = 2 << 30;
/// Each plan leaves one too.
pub const MOST_LOCKS: usize = 1000;
/// A service that lists the oldest first must be read to the end, and a page has 1,000 or more.
const MOST_PAGES: usize = 100;

#[derive(Clone, Default)]
pub struct Version {
    /// The first is its own. A read of the state may have known the same content by any of them.
    pub ids: Vec<String>,
    /// What its download takes. It may be a signed URL.
    pub(super) handle: String,
    /// When it was written; or, if it is not timed, a time by which it had been.
    pub at: Time,
    pub is_timed: bool,
    pub size: u64,
    /// Whether it is a snapshot from the middle of an apply. Few backends tell.
    pub is_partial: Option<bool>,
    pub author: Author,
    /// On HCP Terraform, the run that wrote it.
    pub(super) run: Option<String>,
}

/// A lock that was once held.
#[derive(Clone)]
pub struct PastLock {
    pub id: String,
    pub began: Time,
    pub ended: Option<Time>,
    /// None until it has been downloaded.
    pub lock: Option<Lock>,
}

#[derive(Default)]
pub struct Versions {
    /// Newest first, as are the locks.
    pub versions: Vec<Version>,
    pub locks: Vec<PastLock>,
    /// The service says that it keeps none.
    pub is_unversioned: bool,
    /// There are more in the window than are read.
    pub is_cut: bool,
}

/// What a listing is for.
pub struct Wanted {
    pub since: Time,
    /// Of the last two reads that showed a write, or twice that of the only one.
    pub serials: std::ops::RangeInclusive<u64>,
}

impl Version {
    pub(super) fn timed(id: String, at: Time, size: u64) -> Self {
        Self { handle: id.clone(), ids: vec![id], at, is_timed: true, size, ..Self::default() }
    }

    pub fn id(&self) -> &str {
        self.ids.first().map_or("", String::as_str)
    }
}

impl Versions {
    /// The version that stood when the window began is kept too.
    fn within(mut self, since: Time) -> Self {
        let in_window = self.versions.iter().take_while(|version| version.at > since).count() + 1;
        self.versions.truncate(in_window);
        let mut bytes = 0;
        let fits = |version: &&Version| {
            bytes = version.size.saturating_add(bytes);
            bytes <= MOST_BYTES
        };
        let count = self.versions.iter().take(MOST_VERSIONS).take_while(fits).count().max(1);
        self.is_cut |= count < self.versions.len();
        self.versions.truncate(count);
        self.locks.retain(|lock| lock.ended.is_none_or(|ended| ended > since));
        self.is_cut |= self.locks.len() > MOST_LOCKS;
        self.locks.truncate(MOST_LOCKS);
        self
    }
}

fn too_long() -> Failure {
    Failure::lasting(format!("its list of versions does not end after {MOST_PAGES} pages; expire the old ones"))
}

impl Backends {
    pub async fn versions(&self, place: &Place, wanted: &Wanted) -> Result<Versions, Failure> {
        let versions = match place {
            Place::File(path) => {
                let path = path.clone();
                blocking(move || file::versions(&path)).await?
            }
            Place::Object(bucket, key) => {
                let client = self.clients.client(bucket).await?;
                match bucket.service {
                    Service::Gcs => gcs::list(&client, key).await?,
                    Service::S3 { .. } => s3::list(&client, key, wanted.since).await?,
                    Service::Azure { .. } => azure::list(&client, key).await?,
                }
            }
            Place::Hcp(workspace) => hcp::list(&self.hcp, workspace, wanted.since).await?,
            Place::Http(address) => gitlab::list(&self.http, address, wanted).await?,
            Place::Stdin | Place::Unknown => Versions::default(),
        };
        Ok(versions.within(wanted.since))
    }

    pub async fn fetch_version(&self, place: &Place, version: &Version) -> Result<Vec<u8>, Failure> {
        let (handle, largest) = (&version.handle, self.largest);
        Failure::unless_within(version.size, largest)?;
        match place {
            Place::File(path) => {
                let path = path.with_file_name(handle);
                blocking(move || file::read(&path, largest)).await
            }
            Place::Object(bucket, key) => object::version(&*self.clients.of(bucket).await?, key, handle, largest).await,
            Place::Hcp(workspace) => workspace.download(&self.hcp, handle, largest).await,
            Place::Http(address) => gitlab::download(&self.http, address, handle, largest).await,
            Place::Stdin | Place::Unknown => Err(Failure::lasting("this backend keeps no versions")),
        }
    }

    /// Only buckets list a lock without what it said.
    pub async fn fetch_past_lock(&self, place: &Place, lock: &PastLock) -> Result<Lock, Failure> {
        let Place::Object(bucket, key) = place else { return Ok(Lock::default()) };
        let (store, key) = (self.clients.of(bucket).await?, object::lock_key(&bucket.service, key));
        Ok(Lock::of(&object::version(&*store, &key, &lock.id, object::LARGEST_LOCK).await?))
    }

    /// What the listing told, and on HCP Terraform what one more call does.
    pub async fn author(&self, place: &Place, version: &Version) -> Result<Author, Failure> {
        let asked = match place {
            Place::Hcp(workspace) => hcp::author(&self.hcp, workspace, version).await?,
            _ => Author::default(),
        };
        Ok(asked.or(version.author.clone()))
    }
}
