//! HCP Terraform and Terraform Enterprise.

use std::collections::HashMap;

use reqwest::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::{Fetched, Listed, Lock, Place, http};
use crate::net::variable;
use crate::net::{self, Failure, Http};

const NEVER_WRITTEN: &str = "none";

/// With an empty name, the organization.
#[derive(Clone)]
pub struct Workspace {
    pub(super) endpoint: String,
    pub(super) organization: String,
    pub(super) name: String,
}

#[derive(Deserialize)]
struct Document<T> {
    data: T,
    links: Option<Links>,
}

#[derive(Deserialize)]
struct Links {
    next: Option<String>,
}

#[derive(Deserialize)]
struct WorkspaceData {
    id: String,
    attributes: WorkspaceAttributes,
    #[serde(default)]
    relationships: Relationships,
}

#[derive(Deserialize)]
struct WorkspaceAttributes {
    name: String,
    #[serde(default)]
    locked: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Relationships {
    current_state_version: Option<Document<Option<Reference>>>,
}

#[derive(Deserialize)]
struct Reference {
    id: String,
}

#[derive(Deserialize)]
struct Version {
    id: String,
    attributes: VersionAttributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct VersionAttributes {
    size: Option<u64>,
    hosted_state_download_url: Option<String>,
}

impl Workspace {
    pub fn new(endpoint: Option<String>, organization: &str, name: &str) -> Self {
        let host = default_host();
        Self {
            endpoint: endpoint.unwrap_or(format!("https://{host}")),
            organization: organization.into(),
            name: name.into(),
        }
    }

    fn url(&self, path: &[&str]) -> Result<Url, Failure> {
        net::url(self.endpoint.trim_end_matches("/api/v2"), ["api", "v2"].iter().chain(path))
    }

    /// The variable that the Terraform CLI reads for this host.
    pub fn token_variable(&self) -> String {
        let host = self.url(&[]).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
    }

    async fn get(&self, http: &Http, url: &Url) -> Result<Response, Failure> {
        let (home, name) = (self.url(&[])?, self.token_variable());
        let token = variable(&[&name, &name.replace("__", "-")]).or_else(|| token_from_login(home.authority()));
        // TFE_TOKEN names no host, so it goes only to the default one.
        let token = token.or_else(|| variable(&["TFE_TOKEN"]).filter(|_| home.authority() == default_host()));
        let token = token.ok_or_else(|| Failure::lasting(format!("no token: set {name}, or run `terraform login`")))?;
        match http::get(http, url.clone(), &home, None, &|request| request.bearer_auth(&token)).await {
            Err(failure) if failure.has_status(404) => {
                Err(failure.advise("it does not exist, or the token may not read it"))
            }
            response => response,
        }
    }

    async fn json<T: DeserializeOwned>(&self, http: &Http, url: Url) -> Result<Document<T>, Failure> {
        net::retry(|| async { net::json(self.get(http, &url).await?).await }).await
    }

    async fn describe(&self, http: &Http) -> Result<WorkspaceData, Failure> {
        Ok(self.json(http, self.url(&["organizations", &self.organization, "workspaces", &self.name])?).await?.data)
    }
}

fn default_host() -> String {
    variable(&["TF_CLOUD_HOSTNAME", "TFE_HOSTNAME"]).unwrap_or("app.terraform.io".into())
}

fn token_from_login(host: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Logins {
        credentials: HashMap<String, Login>,
    }
    #[derive(Deserialize)]
    struct Login {
        token: String,
    }
    let file = std::fs::read(std::env::home_dir()?.join(".terraform.d/credentials.tfrc.json")).ok()?;
    Some(serde_json::from_slice::<Logins>(&file).ok()?.credentials.remove(host)?.token)
}

pub async fn list(http: &Http, organization: &Workspace) -> Result<Vec<Listed>, Failure> {
    let page = |number: usize| async move {
        let mut url = organization.url(&["organizations", &organization.organization, "workspaces"])?;
        url.query_pairs_mut().append_pair("page[size]", "100").append_pair("page[number]", &number.to_string());
        let page: Document<Vec<WorkspaceData>> = organization.json(http, url).await?;
        let listed = page.data.into_iter().map(|workspace| Listed {
            path: workspace.attributes.name.clone(),
            workspace: None,
            place: Place::Hcp(Workspace { name: workspace.attributes.name, ..organization.clone() }),
        });
        Ok((listed.collect(), page.links.and_then(|links| links.next).map(|_| number + 1)))
    };
    net::all_pages(1, page).await
}

pub async fn fetch(
    http: &Http,
    workspace: &Workspace,
    stamp: Option<String>,
    largest: u64,
) -> Result<Fetched, Failure> {
    let described = workspace.describe(http).await?;
    match described.relationships.current_state_version.map(|current| current.data) {
        Some(None) if stamp.as_deref() == Some(NEVER_WRITTEN) => return Ok(Fetched::Unchanged),
        Some(None) => return Ok(Fetched::State { bytes: Vec::new(), stamp: Some(NEVER_WRITTEN.into()) }),
        Some(Some(current)) if Some(&current.id) == stamp.as_ref() => return Ok(Fetched::Unchanged),
        _ => {}
    }
    let url = workspace.url(&["workspaces", &described.id, "current-state-version"])?;
    let Version { id, attributes } = workspace.json(http, url.clone()).await?.data;
    if Some(&id) == stamp.as_ref() {
        return Ok(Fetched::Unchanged);
    }
    Failure::unless_within(attributes.size.unwrap_or(0), largest)?;
    let download =
        attributes.hosted_state_download_url.filter(|link| !link.is_empty()).and_then(|link| url.join(&link).ok());
    let download =
        download.ok_or(Failure::lasting("its state cannot be downloaded; the token needs to read state versions"))?;
    let bytes = net::retry(|| async { net::body(workspace.get(http, &download).await?, largest).await }).await?;
    Ok(Fetched::State { bytes, stamp: Some(id) })
}

pub async fn lock(http: &Http, workspace: &Workspace) -> Option<Lock> {
    workspace.describe(http).await.ok()?.attributes.locked.then(Lock::default)
}
