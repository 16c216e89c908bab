//! A backend as a root module declares it, once it is known to be safe to call.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use super::Repository;
use super::settings::Settings;
use crate::backend::hcp::{self, Workspace};
use crate::backend::http::Address;
use crate::backend::{Bucket, Place, Service};
use crate::evaluate::tidy;
use crate::net::{Secret, variable};

pub const DEFAULT: &str = "default";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    Local {
        path: PathBuf,
        workspace_dir: PathBuf,
    },
    Gcs {
        bucket: String,
        prefix: String,
        endpoint: Option<String>,
    },
    S3 {
        bucket: String,
        key: String,
        prefix: String,
        region: Option<String>,
        endpoint: Option<String>,
        lock_table: Option<String>,
    },
    Azure {
        account: String,
        container: String,
        key: String,
    },
    Http {
        address: Url,
    },
    Hcp {
        endpoint: String,
        organization: String,
        selection: Selection,
    },
}

/// Which of an organization's workspaces are the root module's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    Named(String),
    Prefixed(String),
    Tagged { tags: Vec<String>, project: Option<String> },
}

/// Why a backend whose settings are all there is not read.
pub enum Refusal {
    /// Only the code names this server. The place is what the code would have read there.
    NotAllowed {
        origin: String,
        place: String,
    },
    Other(String),
}

impl From<&str> for Refusal {
    fn from(why: &str) -> Self {
        Self::Other(why.to_owned())
    }
}

impl Backend {
    /// `working` is the folder in which Terraform runs.
    pub fn of(settings: &Settings, working: &Path, repository: &Repository) -> Result<Self, Refusal> {
        let text = |name| settings.text(name).unwrap_or_default().to_owned();
        let backend = match settings.kind {
            "local" => {
                let path = |name, default| tidy(&working.join(settings.text(name).unwrap_or(default)));
                let (path, workspace_dir) =
                    (path("path", "terraform.tfstate"), path("workspace_dir", "terraform.tfstate.d"));
                if !repository.holds(&path) || !repository.holds(&workspace_dir) {
                    return Err("its state's `path` leads out of the repository".into());
                }
                Self::Local { path, workspace_dir }
            }
            "gcs" => Self::Gcs {
                bucket: text("bucket"),
                prefix: tidy(text("prefix").trim_start_matches('/').as_ref()).display().to_string(),
                endpoint: endpoint(settings.text("storage_custom_endpoint"))?,
            },
            "s3" => s3(settings)?,
            "azurerm" => Self::Azure {
                account: host_part(&text("storage_account_name")).ok_or("its `storage_account_name` is no name")?,
                container: text("container_name"),
                key: text("key"),
            },
            "http" => Self::Http { address: url(&text("address"))? },
            _ => hcp(settings)?,
        };
        match backend.server().filter(|server| !is_allowed(settings.kind, server, repository)) {
            Some(server) => Err(Refusal::NotAllowed {
                origin: server.origin().ascii_serialization(),
                place: backend.place(DEFAULT).to_string(),
            }),
            None => Ok(backend),
        }
    }

    /// The server that the code names, if it names one.
    fn server(&self) -> Option<Url> {
        match self {
            Self::Local { .. } | Self::Azure { .. } => None,
            Self::Gcs { endpoint, .. } | Self::S3 { endpoint, .. } => Url::parse(endpoint.as_ref()?).ok(),
            Self::Http { address } => Some(address.clone()),
            Self::Hcp { endpoint, .. } => Url::parse(endpoint).ok(),
        }
    }

    /// Where the state of a workspace is.
    pub fn place(&self, workspace: &str) -> Place {
        let object = |service, name: &String, endpoint: &Option<String>, key| {
            Place::Object(Bucket { service, name: name.clone(), endpoint: endpoint.clone() }, key)
        };
        let is_default = workspace == DEFAULT;
        match self {
            Self::Local { path, .. } if is_default => Place::File(path.clone()),
            Self::Local { workspace_dir, .. } => Place::File(workspace_dir.join(workspace).join("terraform.tfstate")),
            Self::Gcs { bucket, prefix, endpoint } => object(
                Service::Gcs,
                bucket,
                endpoint,
                format!("{prefix}/{workspace}.tfstate").trim_start_matches('/').into(),
            ),
            Self::S3 { bucket, key, prefix, region, endpoint, lock_table } => {
                let service = Service::S3 { region: region.clone(), lock_table: lock_table.clone() };
                object(
                    service,
                    bucket,
                    endpoint,
                    if is_default { key.clone() } else { format!("{prefix}/{workspace}/{key}") },
                )
            }
            Self::Azure { account, container, key } => {
                let key = if is_default { key.clone() } else { format!("{key}env:{workspace}") };
                object(Service::Azure { account: account.clone() }, container, &None, key)
            }
            Self::Http { address } => {
                let password = variable(&["TF_HTTP_PASSWORD"]).map(|_| Secret::Env("TF_HTTP_PASSWORD".into()));
                Place::Http(Address::new(address.clone(), variable(&["TF_HTTP_USERNAME"]), password))
            }
            Self::Hcp { endpoint, organization, selection } => {
                let name = match selection {
                    Selection::Named(name) => name.clone(),
                    Selection::Prefixed(prefix) => format!("{prefix}{workspace}"),
                    Selection::Tagged { .. } => workspace.to_owned(),
                };
                Place::Hcp(Workspace::new(Some(endpoint.clone()), organization, &name))
            }
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hcp { selection: Selection::Prefixed(_), .. } => self.place("*").fmt(f),
            Self::Hcp { selection: Selection::Tagged { tags, .. }, .. } => {
                write!(f, "{}, tagged {}", self.place("*"), tags.join(" and "))
            }
            _ => self.place(DEFAULT).fmt(f),
        }
    }
}

fn s3(settings: &Settings) -> Result<Backend, Refusal> {
    let endpoint = endpoint(settings.text("endpoints.s3").or(settings.text("endpoint")))?;
    let region =
        settings.text("region").map(|region| host_part(region).ok_or("its `region` is no name")).transpose()?;
    Ok(Backend::S3 {
        bucket: settings.text("bucket").unwrap_or_default().into(),
        key: settings.text("key").unwrap_or_default().into(),
        prefix: settings.text("workspace_key_prefix").unwrap_or("env:").into(),
        region,
        // Beside another server than S3, the table is not in AWS either.
        lock_table: settings.text("dynamodb_table").filter(|_| endpoint.is_none()).map(Into::into),
        endpoint,
    })
}

fn hcp(settings: &Settings) -> Result<Backend, Refusal> {
    let text = |name| settings.text(name).map(str::to_owned);
    let selection = match (text("workspaces.name"), text("workspaces.prefix"), settings.texts("workspaces.tags")) {
        (Some(name), ..) => Selection::Named(name),
        (_, Some(prefix), _) => Selection::Prefixed(prefix),
        (.., []) => return Err("its `workspaces` has no `name`, no `prefix` and no list of `tags`".into()),
        (.., tags) => Selection::Tagged { tags: tags.to_vec(), project: text("workspaces.project") },
    };
    let endpoint = url(&format!("https://{}", text("hostname").unwrap_or_else(hcp::default_host)))?;
    let organization = text("organization").unwrap_or_default();
    Ok(Backend::Hcp { endpoint: endpoint.origin().ascii_serialization(), organization, selection })
}

/// A text that goes into a host's name must not lead to another host.
fn host_part(text: &str) -> Option<String> {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-').then(|| text.to_owned())
}

fn endpoint(text: Option<&str>) -> Result<Option<String>, Refusal> {
    let with_scheme = |text: &str| if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    text.map(|text| Ok(url(&with_scheme(text))?.as_str().trim_end_matches('/').to_owned())).transpose()
}

/// Without its user and password.
fn url(text: &str) -> Result<Url, Refusal> {
    let mut url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.as_mut().ok_or("the address of its backend is no URL")?;
    if url.query().is_some() {
        return Err("the address of its backend has a query, which may be a credential".into());
    }
    // These fail only for URLs with no host.
    let _ = (url.set_username(""), url.set_password(None), url.set_fragment(None));
    Ok(url.clone())
}

/// By the config, or by a variable that names the server for this kind of backend.
fn is_allowed(kind: &str, server: &Url, repository: &Repository) -> bool {
    let named = match kind {
        "s3" => variable(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"]),
        "gcs" => variable(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]),
        "http" => variable(&["TF_HTTP_ADDRESS"]),
        _ => Some(format!("https://{}", hcp::default_host())),
    };
    let named = named.and_then(|text| Url::parse(&text).ok()).map(|url| url.origin());
    named
        .iter()
        .chain(repository.allow_endpoints.get(kind).into_iter().flatten())
        .any(|origin| *origin == server.origin())
}
