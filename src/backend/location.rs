//! A state's URL, taken apart. What is displayed holds no password and no query.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use super::Pattern;
use super::hcp::Workspace;
use super::http::Address;
use crate::net::Secret;

/// Where one state is; or, with a pattern, the folder under which many are.
#[derive(Clone)]
pub struct Location {
    pub place: Place,
    pub pattern: Option<Pattern>,
}

#[derive(Clone)]
pub enum Place {
    File(PathBuf),
    Stdin,
    Object(Bucket, String),
    Http(Address),
    Hcp(Workspace),
    /// Of a root module whose state cannot be told. Only its code is read.
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bucket {
    pub service: Service,
    pub name: String,
    pub(super) endpoint: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Service {
    Gcs,
    S3 { region: Option<String>, lock_table: Option<String> },
    Azure { account: String },
}

/// The keys of a `[[state]]` that say how to reach it.
#[derive(Default)]
pub struct Options {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub lock_table: Option<String>,
    pub username: Option<String>,
    pub password: Option<Secret>,
}

const FORMS: &str = "a state is a path, gs://BUCKET/KEY, s3://BUCKET/KEY, az://ACCOUNT/CONTAINER/KEY, \
                     https://HOST/PATH \
                     or hcp://ORG/WORKSPACE";

impl Location {
    pub fn parse(
        url: &str,
        Options { endpoint, region, lock_table, username, password }: Options,
    ) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("file", url));
        let scheme = scheme.to_lowercase();
        if lock_table.is_some() && scheme != "s3" {
            return Err("`dynamodb_table` is for s3:// states".into());
        }
        if matches!(scheme.as_str(), "http" | "https") {
            let url = Url::parse(url).map_err(|why| format!("bad URL: {why}"))?;
            if url.path().contains('*') {
                return Err("the http backend cannot list, so its URL takes no pattern".into());
            }
            return Ok(Self { place: Place::Http(Address::new(url, username, password)), pattern: None });
        }
        if username.is_some() || password.is_some() {
            return Err("`username` and `password_env` are for https:// states".into());
        }
        let (service, rest) = match scheme.as_str() {
            "file" if rest == "-" => return Ok(Self { place: Place::Stdin, pattern: None }),
            "file" if !url.contains("://") && is_mistyped_url(rest) => return Err(FORMS.into()),
            "file" if !rest.is_empty() => return Self::at(rest, |path| Place::File(path.into())),
            "hcp" => {
                let (organization, name) = first_and_rest(rest).filter(|(_, name)| !name.is_empty()).ok_or(FORMS)?;
                return Self::at(name, |name| Place::Hcp(Workspace::new(endpoint, organization, name)));
            }
            "gs" => (Service::Gcs, rest),
            "s3" => (Service::S3 { region, lock_table }, rest),
            "az" => first_and_rest(rest)
                .map(|(account, rest)| (Service::Azure { account: account.into() }, rest))
                .ok_or(FORMS)?,
            _ => return Err(FORMS.into()),
        };
        let (name, key) = first_and_rest(rest).ok_or(FORMS)?;
        if key.contains('?') {
            return Err("a bucket's URL takes no query; credentials come from the environment".into());
        }
        let key = match key {
            _ if key.contains('*') => key.to_owned(),
            _ if key.is_empty() || key.ends_with('/') => format!("{key}**/*.tfstate"),
            // Terraform's `prefix`, under which each workspace is a file.
            _ if service == Service::Gcs && !key.ends_with(".tfstate") => format!("{key}/*.tfstate"),
            _ => key.to_owned(),
        };
        Self::at(&key, |key| Place::Object(Bucket { service, name: name.into(), endpoint }, key.into()))
    }

    fn at(path: &str, place: impl FnOnce(&str) -> Place) -> Result<Self, String> {
        Pattern::split(path).map(|(path, pattern)| Self { place: place(path), pattern })
    }

    pub fn settle(&mut self, folder: &Path) {
        match &mut self.place {
            Place::File(path) => *path = folder.join(&path),
            Place::Http(Address { password: Some(password), .. }) => password.settle(folder),
            _ => {}
        }
    }
}

/// Taken for a path, it would be shown whole, with its password or signature.
fn is_mistyped_url(path: &str) -> bool {
    let has_password = path.split_once('@').is_some_and(|(before, _)| before.contains(':'));
    let has_query = path.split_once('?').is_some_and(|(_, after)| after.contains('='));
    has_password || has_query
}

/// The first part names a bucket, an account or an organization, and may become part of a host.
fn first_and_rest(path: &str) -> Option<(&str, &str)> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_name = !first.is_empty() && first.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    is_name.then_some((first, rest))
}

impl Place {
    /// Of a state that a listing of this place found.
    pub(super) fn at(&self, key: &str) -> Self {
        match self {
            Self::File(folder) if folder.as_os_str().is_empty() => Self::File(Path::new(".").join(key)),
            Self::File(folder) => Self::File(folder.join(key)),
            Self::Object(bucket, _) => Self::Object(bucket.clone(), key.to_owned()),
            Self::Hcp(organization) => Self::Hcp(Workspace { name: key.to_owned(), ..organization.clone() }),
            Self::Http(_) | Self::Stdin | Self::Unknown => self.clone(),
        }
    }

    /// The same for every spelling of one place. It may hold a secret.
    pub fn identity(&self) -> String {
        match self {
            Self::File(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            Self::Http(address) => address.url.to_string(),
            Self::Object(bucket, _) => format!("{self} {:?}", bucket.endpoint),
            Self::Hcp(workspace) => format!("{self} {}", workspace.endpoint),
            Self::Stdin | Self::Unknown => self.to_string(),
        }
    }

    /// The server that answers for it. States with the same one stall together.
    pub fn server(&self) -> String {
        match self {
            Self::File(_) | Self::Stdin | Self::Unknown => String::new(),
            Self::Http(address) => address.url.origin().ascii_serialization(),
            Self::Object(bucket, _) => Self::Object(bucket.clone(), String::new()).identity(),
            Self::Hcp(workspace) => workspace.endpoint.clone(),
        }
    }

    pub fn is_remote(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Stdin | Self::Unknown)
    }

    pub fn is_on_gitlab(&self) -> bool {
        matches!(self, Self::Http(address) if super::gitlab::parts(&address.url).is_some())
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("stdin"),
            Self::Unknown => f.write_str("no known place"),
            Self::Object(Bucket { service: Service::Gcs, name, .. }, key) => write!(f, "gs://{name}/{key}"),
            Self::Object(Bucket { service: Service::S3 { .. }, name, .. }, key) => write!(f, "s3://{name}/{key}"),
            Self::Object(Bucket { service: Service::Azure { account }, name, .. }, key) => {
                write!(f, "az://{account}/{name}/{key}")
            }
            Self::Http(Address { url, .. }) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Hcp(workspace) => write!(f, "hcp://{}/{}", workspace.organization, workspace.name),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.pattern.as_ref().map_or("", Pattern::as_str))
    }
}
