//! Which workspaces a backend has. Only its server knows.

use std::sync::Arc;

use quick_cache::sync::Cache;

use super::declared::{Backend, DEFAULT, Selection};
use crate::backend::{Backends, Bucket, Place, blocking, hcp, object};
use crate::code::names_in;
use crate::net::Failure;

type Listing = Result<Arc<[String]>, Failure>;

/// For one pass. Many root modules share a bucket's folder of workspaces, and it is listed once for all of them.
pub struct Workspaces<'a> {
    backends: &'a Backends,
    listings: Cache<(Bucket, String), Listing>,
}

impl<'a> Workspaces<'a> {
    pub fn new(backends: &'a Backends) -> Self {
        Self { backends, listings: Cache::new(10_000) }
    }

    /// All but the default one.
    pub async fn others(&self, backend: &Backend) -> Result<Vec<String>, Failure> {
        let between = |keys: &[String], start: &str, end: &str| {
            Vec::from_iter(keys.iter().filter_map(|key| Some(key.strip_prefix(start)?.strip_suffix(end)?.to_owned())))
        };
        let mut names = match (backend, backend.place(DEFAULT)) {
            (Backend::Local { workspace_dir, .. }, _) => {
                let folder = workspace_dir.clone();
                blocking(move || on_disk(&folder)).await?
            }
            (Backend::Gcs { prefix, .. }, Place::Object(bucket, _)) => {
                let start = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
                between(&self.keys(bucket, prefix, false).await?, &start, ".tfstate")
            }
            (Backend::S3 { key, prefix, .. }, Place::Object(bucket, _)) => {
                between(&self.keys(bucket, prefix, true).await?, &format!("{prefix}/"), &format!("/{key}"))
            }
            (Backend::Azure { key, .. }, Place::Object(bucket, _)) => {
                let folder = key.rsplit_once('/').map_or("", |(folder, _)| folder);
                between(&self.keys(bucket, folder, false).await?, &format!("{key}env:"), "")
            }
            (Backend::Hcp { selection: Selection::Prefixed(prefix), .. }, Place::Hcp(organization)) => {
                let names = hcp::names(&self.backends.hcp, &organization, &[("search[name]", prefix.clone())]).await?;
                between(&names, prefix, "")
            }
            (Backend::Hcp { selection: Selection::Tagged { tags, project }, .. }, Place::Hcp(organization)) => {
                hcp::tagged(&self.backends.hcp, &organization, tags, project.as_deref()).await?
            }
            _ => Vec::new(),
        };
        names.retain(|name| !name.is_empty() && !name.contains('/') && name != DEFAULT);
        names.sort();
        Ok(names)
    }

    /// True unless it surely does not. The read of a state says what else is wrong.
    pub async fn may_exist(&self, backend: &Backend, workspace: &str) -> bool {
        match (backend, backend.place(workspace)) {
            (Backend::Hcp { selection, .. }, _) => matches!(selection, Selection::Named(_)) || workspace != DEFAULT,
            (_, Place::File(path)) => tokio::fs::try_exists(path).await.unwrap_or(true),
            (_, Place::Object(bucket, key)) => match self.backends.clients.of(&bucket).await {
                Ok(store) => !object::is_absent(&*store, &key).await,
                Err(_) => true,
            },
            _ => true,
        }
    }

    async fn keys(&self, bucket: Bucket, folder: &str, is_deep: bool) -> Result<Arc<[String]>, Failure> {
        let key = (bucket, folder.to_owned());
        let list = async {
            let store = self.backends.clients.of(&key.0).await?;
            let keys = if is_deep {
                object::keys_under(&*store, folder).await
            } else {
                object::keys_in(&*store, folder).await
            };
            keys.map(Arc::from)
        };
        let once = async { Ok::<_, std::convert::Infallible>(list.await) };
        let Ok(keys) = self.listings.get_or_insert_async(&key, once).await;
        keys
    }
}

/// A link is passed over, as it may lead out of the repository.
fn on_disk(folder: &std::path::Path) -> Result<Vec<String>, Failure> {
    let is_state = |name: &String| {
        !folder.join(name).is_symlink()
            && folder.join(name).join("terraform.tfstate").symlink_metadata().is_ok_and(|own| own.is_file())
    };
    match names_in(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        names => Ok(names.map_err(Failure::lasting)?.into_iter().filter(is_state).collect()),
    }
}
