//! A bucket named `tfstate` that keeps every version. It answers as S3, Cloud Storage or Blob Storage, by what is asked.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::json;

use super::{Reply, Request, Server};

/// Few, so that every listing has pages.
const PAGE: usize = 3;

type Fault = Box<dyn Fn(&Request) -> Option<Reply> + Send>;

#[derive(Clone)]
struct Version {
    key: String,
    /// None for a deletion.
    body: Option<String>,
    at: DateTime<Utc>,
    /// The metadata that Azure has for a lock.
    lock: String,
}

#[derive(Default)]
struct Held {
    /// Oldest first.
    versions: Vec<Version>,
    fault: Option<Fault>,
}

pub struct Versioned {
    pub server: Server,
    held: Arc<Mutex<Held>>,
}

pub fn minutes_ago(minutes: i64) -> DateTime<Utc> {
    Utc::now() - chrono::Duration::minutes(minutes)
}

impl Version {
    /// As on Azure, it is the time.
    fn id(&self) -> String {
        self.at.to_rfc3339_opts(SecondsFormat::Micros, true)
    }
}

impl Versioned {
    pub fn start() -> Self {
        let held = Arc::<Mutex<Held>>::default();
        let shared = held.clone();
        let server = Server::start(move |request| {
            let held = shared.lock().unwrap();
            held.fault.as_ref().and_then(|fault| fault(request)).unwrap_or_else(|| answer(&held.versions, request))
        });
        Self { server, held }
    }

    /// The `[[state]]` for a key, in `s3`, `gs` or `az`.
    pub fn table(&self, scheme: &str, name: &str) -> String {
        let bucket = if scheme == "az" { "account/tfstate" } else { "tfstate" };
        format!(
            "[[state]]\nname = '{name}'\nurl = '{scheme}://{bucket}/{name}.tfstate'\nendpoint = '{}'\n",
            self.server.url
        )
    }

    fn add(&self, key: &str, body: Option<&str>, at: DateTime<Utc>, lock: &str) {
        let version = Version { key: key.into(), body: body.map(str::to_owned), at, lock: lock.into() };
        self.held.lock().unwrap().versions.push(version);
    }

    pub fn write(&self, name: &str, body: &str, at: DateTime<Utc>) {
        self.add(&format!("{name}.tfstate"), Some(body), at, "");
    }

    /// Takes the lock a minute before that time, writes each body, and releases it.
    pub fn apply(&self, scheme: &str, name: &str, who: &str, bodies: &[&str], at: DateTime<Utc>) {
        let (key, second) = (format!("{name}.tfstate"), |count: i64| at + chrono::Duration::seconds(count));
        let lock = json!({"ID": at, "Operation": "OperationTypeApply", "Who": who}).to_string();
        let lock_key = if scheme == "gs" { format!("{name}.tflock") } else { format!("{key}.tflock") };
        let standing =
            || self.held.lock().unwrap().versions.iter().rfind(|own| own.key == key).and_then(|own| own.body.clone());
        let metadata = if scheme == "az" { BASE64_STANDARD.encode(&lock) } else { String::new() };
        match scheme {
            "az" => self.add(&key, Some(&standing().unwrap_or_default()), second(-60), &metadata),
            _ => self.add(&lock_key, Some(&lock), second(-60), ""),
        }
        for (index, body) in (1 - bodies.len() as i64..).zip(bodies) {
            self.add(&key, Some(body), second(20 * index), &metadata);
        }
        match scheme {
            "az" => self.add(&key, standing().as_deref(), second(1), ""),
            _ => self.add(&lock_key, None, second(1), ""),
        }
    }

    /// Answers first, where it answers at all.
    pub fn intercept(&self, fault: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
        self.held.lock().unwrap().fault = Some(Box::new(fault));
    }

    /// The old versions of states that have been asked for.
    pub fn downloads(&self) -> Vec<String> {
        let requests = self.server.requests().into_iter().filter(|request| request.path.ends_with(".tfstate"));
        requests.filter_map(|request| Some(format!("{} {}", request.path, asked_version(&request)?))).collect()
    }
}

pub fn asked_version(request: &Request) -> Option<&String> {
    ["versionId", "versionid", "generation"].iter().find_map(|name| request.query.get(*name))
}

fn answer(versions: &[Version], request: &Request) -> Reply {
    let mut listed = Vec::from_iter(versions.iter().filter(|own| own.key.starts_with(request.param("prefix"))));
    listed.sort_by_key(|own| &own.key);
    if request.param("comp") == "list" {
        return azure(&listed, request);
    } else if request.param("versions") == "true" {
        return gcs(&listed, request);
    } else if request.query.contains_key("versions") {
        listed.sort_by_key(|own| (&own.key, std::cmp::Reverse(own.at)));
        return s3(&listed, request);
    }
    let key = request.path.trim_start_matches("/tfstate/");
    let version =
        versions.iter().rfind(|own| own.key == key && asked_version(request).is_none_or(|id| *id == own.id()));
    let Some((version, body)) = version.and_then(|own| Some((own, own.body.as_ref()?))) else {
        return Reply::new(404, "<Error><Code>NoSuchKey</Code></Error>");
    };
    let tag = format!("\"{}\"", version.id());
    let reply = if request.header("if-none-match") == tag { Reply::new(304, "") } else { Reply::new(200, body) };
    let reply = reply.with("etag", tag).with("last-modified", version.at.to_rfc2822());
    ["x-amz-version-id", "x-goog-generation", "x-ms-version-id"]
        .iter()
        .fold(reply, |reply, name| reply.with(name, version.id()))
}

/// The page that starts at this number, and the number of the next.
fn page<'a, T>(all: &'a [T], start: &str) -> (&'a [T], Option<usize>) {
    let start = start.parse().unwrap_or(0);
    (&all[start..all.len().min(start + PAGE)], Some(start + PAGE).filter(|next| *next < all.len()))
}

fn s3(listed: &[&Version], request: &Request) -> Reply {
    let (page, next) = page(listed, request.param("version-id-marker"));
    let entries = page.iter().map(|own| {
        let tag = if own.body.is_some() { "Version" } else { "DeleteMarker" };
        format!(
            "<{tag}><Key>{}</Key><VersionId>{1}</VersionId><LastModified>{1}</LastModified></{tag}>",
            own.key,
            own.id()
        )
    });
    let markers = next.zip(page.last()).map(|(next, last)| {
        format!("<NextKeyMarker>{}</NextKeyMarker><NextVersionIdMarker>{next}</NextVersionIdMarker>", last.key)
    });
    let parts =
        [markers.unwrap_or_default(), format!("<IsTruncated>{}</IsTruncated>", next.is_some()), entries.collect()];
    Reply::new(200, format!("<ListVersionsResult><Name>tfstate</Name>{}</ListVersionsResult>", parts.concat()))
}

fn gcs(listed: &[&Version], request: &Request) -> Reply {
    let generations = listed.iter().enumerate().filter(|(_, own)| own.body.is_some()).map(|(index, own)| {
        let next = listed.get(index + 1).filter(|next| next.key == own.key);
        json!({"name": own.key, "generation": own.id(), "size": "1", "timeCreated": own.at, "timeDeleted": next.map(|next| next.at)})
    });
    let generations = Vec::from_iter(generations);
    let (page, next) = page(&generations, request.param("pageToken"));
    Reply::new(200, json!({"items": page, "nextPageToken": next.map(|next| next.to_string())}))
}

fn azure(listed: &[&Version], request: &Request) -> Reply {
    let (page, next) = page(listed, request.param("marker"));
    let blobs = page.iter().map(|own| {
        let lock = if own.lock.is_empty() { String::new() } else { format!("<terraformlockid>{}</terraformlockid>", own.lock) };
        format!(
            "<Blob><Name>{}</Name><VersionId>{}</VersionId><Properties><Content-Length>{}</Content-Length><Content-MD5/>\
             </Properties><Metadata>{lock}</Metadata></Blob>",
            own.key,
            own.id(),
            own.body.as_ref().map_or(0, String::len)
        )
    });
    let (blobs, next) = (String::from_iter(blobs), next.map(|next| next.to_string()).unwrap_or_default());
    Reply::new(
        200,
        format!(
            "\u{feff}<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker>{next}</NextMarker></EnumerationResults>"
        ),
    )
}
