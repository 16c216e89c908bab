//! States in Cloud Storage, S3 and Azure Blob Storage.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::TryStreamExt;
use object_store::client::HttpError;
use object_store::path::Path;
use object_store::{Attribute, Error, GetOptions, ObjectStore};
use reqwest::StatusCode;

use super::download::download;
use super::object_http::{NotLeased, decoded_key};
use super::{Bucket, Fetched, Listed, Lock, Service};
use crate::model::FailureKind;
use crate::net::{Failure, ServiceError};

/// Marks another workspace: S3 puts it before the key, and Azure after it.
const WORKSPACE: &str = "env:";
pub const LARGEST_LOCK: u64 = 1 << 20;

pub async fn list(store: &dyn ObjectStore, bucket: &Bucket, folder: &str) -> Result<Vec<Listed>, Failure> {
    let is_s3 = matches!(bucket.service, Service::S3 { .. });
    let mut keys = keys_under(store, folder).await?;
    if is_s3 && !folder.is_empty() && !folder.starts_with(WORKSPACE) {
        // Terraform too takes a refusal here to mean that there are no other workspaces.
        keys.extend(
            keys_under(store, WORKSPACE)
                .await
                .or_else(|failure| if failure.kind == FailureKind::Refused { Ok(Vec::new()) } else { Err(failure) })?,
        );
    }
    let listed = keys.iter().filter_map(|key| {
        let other = match bucket.service {
            Service::S3 { .. } if !folder.starts_with(WORKSPACE) => {
                key.strip_prefix("env:/").and_then(|rest| rest.split_once('/'))
            }
            Service::Azure { .. } => key.rsplit_once(WORKSPACE).map(|(default, workspace)| (workspace, default)),
            _ => None,
        };
        let path = other.map_or(key.as_str(), |(_, default)| default).strip_prefix(folder)?.to_owned();
        Some(Listed { path, workspace: other.map(|(workspace, _)| workspace.into()), key: key.clone() })
    });
    Ok(listed.collect())
}

pub async fn keys_under(store: &dyn ObjectStore, folder: &str) -> Result<Vec<String>, Failure> {
    let keys = store.list(Some(&path(folder.trim_end_matches('/'))?)).map_ok(|object| decoded_key(&object.location));
    // A console shows a folder by making an empty object of that name.
    keys.try_filter(|key| std::future::ready(!key.ends_with('/'))).try_collect().await.map_err(failure)
}

/// Without those in its folders.
pub async fn keys_in(store: &dyn ObjectStore, folder: &str) -> Result<Vec<String>, Failure> {
    let listing = store.list_with_delimiter(Some(&path(folder)?)).await.map_err(failure)?;
    Ok(listing.objects.iter().map(|object| decoded_key(&object.location)).collect())
}

/// Only if the service says so.
pub async fn is_absent(store: &dyn ObjectStore, key: &str) -> bool {
    let Ok(path) = path(key) else { return false };
    matches!(
        store.get_opts(&path, GetOptions { head: true, ..GetOptions::default() }).await,
        Err(Error::NotFound { .. })
    )
}

pub async fn fetch(
    store: &dyn ObjectStore,
    key: &str,
    stamp: Option<String>,
    largest: u64,
) -> Result<Fetched, Failure> {
    let object = match store.get_opts(&path(key)?, GetOptions { if_none_match: stamp, ..GetOptions::default() }).await {
        Err(Error::NotModified { .. }) => return Ok(Fetched::Unchanged),
        object => object.map_err(failure)?,
    };
    Failure::unless_within(object.meta.size, largest)?;
    let stamp = object.meta.e_tag.clone();
    // S3 calls every write `null` while versioning is off.
    let version = object.meta.version.clone().filter(|id| id != "null").or(stamp.clone());
    let bytes = download(object.into_stream().map_err(failure), largest).await?;
    Ok(Fetched::State { bytes, stamp, version: Some(version.unwrap_or_default()) })
}

pub async fn version(store: &dyn ObjectStore, key: &str, id: &str, largest: u64) -> Result<Vec<u8>, Failure> {
    let options = GetOptions { version: Some(id.to_owned()), ..GetOptions::default() };
    let object = store.get_opts(&path(key)?, options).await.map_err(failure)?;
    Failure::unless_within(object.meta.size, largest)?;
    download(object.into_stream().map_err(failure), largest).await
}

/// Azure has no such object.
pub fn lock_key(service: &Service, key: &str) -> String {
    format!("{}.tflock", if *service == Service::Gcs { key.trim_end_matches(".tfstate") } else { key })
}

pub async fn lock(store: &dyn ObjectStore, bucket: &Bucket, key: &str) -> Result<Option<Lock>, Failure> {
    if matches!(bucket.service, Service::Azure { .. }) {
        return lease(store, key).await;
    }
    match fetch(store, &lock_key(&bucket.service, key), None, LARGEST_LOCK).await {
        Ok(Fetched::State { bytes, .. }) => Ok(Lock::parse(&bytes)),
        Err(failure) if !failure.has_status(404) => Err(failure),
        Ok(Fetched::Unchanged) | Err(_) => Ok(None),
    }
}

/// The lease is the lock. The metadata only describes it, and stays behind when someone breaks the lease.
async fn lease(store: &dyn ObjectStore, key: &str) -> Result<Option<Lock>, Failure> {
    let blob =
        store.get_opts(&path(key)?, GetOptions { head: true, ..GetOptions::default() }).await.map_err(failure)?;
    let description =
        blob.attributes.get(&Attribute::Metadata("terraformlockid".into())).filter(|text| !text.is_empty());
    let description = description.filter(|_| blob.extensions.get::<NotLeased>().is_none());
    Ok(description.and_then(|text| Lock::parse(&BASE64_STANDARD.decode(text.as_ref()).unwrap_or_default())))
}

/// The library would drop a slash at either end, and so name another object.
fn path(key: &str) -> Result<Path, Failure> {
    Path::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
        Failure::lasting(
            "a key with an empty, `.` or `..` part cannot be put in a URL; give the state another key, pipe it in, or \
             `exclude` it",
        )
    })
}

/// The library gives an answer's status and code only within its message. That message is not kept, as it quotes the
/// answer, and S3's answer can quote the session token.
pub fn failure(error: Error) -> Failure {
    let error = anyhow::Error::from(error);
    // It is about the credentials.
    if let Some(failure) = error.chain().find_map(|cause| cause.downcast_ref::<Failure>()) {
        return failure.clone();
    }
    let text = error.root_cause().to_string();
    if error.chain().any(|cause| cause.is::<HttpError>()) {
        return Failure::passing(text);
    }
    let between = |start, end| Some(text.split_once(start)?.1.split_once(end)?.0);
    let status = text.split_once("status code: ").and_then(|(_, rest)| rest.get(..3)?.parse::<StatusCode>().ok());
    match status {
        Some(status) => Failure::of_answer(status, between("<Code>", "</Code>").map(ServiceError::of_code)),
        None if text.contains("redirect") => {
            Failure::lasting("it answers with a redirect; for S3, check `region` or AWS_REGION")
        }
        None => Failure::lasting(text),
    }
}
