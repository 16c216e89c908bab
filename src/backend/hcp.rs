//! HCP Terraform and Terraform Enterprise.

use std::collections::HashMap;

use reqwest::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::download::download_answer;
use super::{Fetched, Listed, Lock, http};
use crate::model::Time;
use crate::net::pace::{Paces, per_second};
use crate::net::{self, Failure, Http, variable};

const NEVER_WRITTEN: &str = "none";
/// The statuses of a run that is changing the cloud, or will be within moments.
const APPLYING: [&str; 4] = ["confirmed", "queuing_apply", "apply_queued", "applying"];
/// With local execution, the CLI takes the lock in its user's name, and gives one of these reasons.
const LOCKED_BY_THE_CLI: [&str; 2] = ["Locked by Terraform", "Locked by OpenTofu"];
/// The limit is 30 for each user, and that user's runs need some too.
const CALLS_PER_SECOND: u32 = 24;

pub struct Client {
    http: Http,
    paces: Paces,
}

impl Client {
    pub fn new(http: &Http) -> Self {
        Self { http: http.clone(), paces: Paces::default() }
    }
}

/// With an empty name, the organization.
#[derive(Clone)]
pub struct Workspace {
    pub(super) endpoint: String,
    pub(super) organization: String,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub struct Document<T> {
    pub data: T,
    #[serde(default)]
    pub included: Vec<serde_json::Value>,
    links: Option<Links>,
}

impl<T> Document<T> {
    pub fn has_more(&self) -> bool {
        self.links.as_ref().is_some_and(|links| links.next.is_some())
    }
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
#[serde(rename_all = "kebab-case")]
struct WorkspaceAttributes {
    name: String,
    #[serde(default)]
    locked: bool,
    locked_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Relationships {
    current_state_version: Option<Document<Option<Reference>>>,
    locked_by: Option<Document<Option<Reference>>>,
}

#[derive(Deserialize)]
pub struct Reference {
    pub id: String,
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct Run {
    attributes: RunAttributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct RunAttributes {
    status: String,
    status_timestamps: Option<RunTimes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct RunTimes {
    applying_at: Option<Time>,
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

    pub(super) fn url(&self, path: &[&str]) -> Result<Url, Failure> {
        net::url(self.endpoint.trim_end_matches("/api/v2"), ["api", "v2"].iter().chain(path))
    }

    /// The variable that the Terraform CLI reads for this host.
    pub fn token_variable(&self) -> String {
        let host = self.url(&[]).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
    }

    async fn get(&self, client: &Client, url: &Url) -> Result<Response, Failure> {
        let (home, name) = (self.url(&[])?, self.token_variable());
        let token = variable_in_any_case(&name).or_else(|| token_from_login(home.authority()));
        // TFE_TOKEN names no host, so it goes only to the default one.
        let token = token.or_else(|| variable(&["TFE_TOKEN"]).filter(|_| home.authority() == default_host()));
        let token = token.ok_or_else(|| Failure::lasting(format!("no token: set {name}, or run `terraform login`")))?;
        let pace = client.paces.of(home.authority(), per_second(CALLS_PER_SECOND));
        pace.wait().await;
        match pace.note(http::get(&client.http, url.clone(), &home, None, &|request| request.bearer_auth(&token)).await)
        {
            Err(failure) if failure.has_status(404) => {
                Err(failure.advise("it does not exist, or the token may not read it"))
            }
            response => response,
        }
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, client: &Client, url: Url) -> Result<Document<T>, Failure> {
        net::retry(|| async { net::json(self.get(client, &url).await?).await }).await
    }

    /// The link may be relative.
    pub(super) async fn download(&self, client: &Client, link: &str, largest: u64) -> Result<Vec<u8>, Failure> {
        let url = self.url(&[])?.join(link).ok().filter(|_| !link.is_empty());
        let url =
            url.ok_or(Failure::lasting("its state cannot be downloaded; the token needs to read state versions"))?;
        net::retry(|| async { download_answer(self.get(client, &url).await?, largest).await }).await
    }

    async fn describe(&self, client: &Client) -> Result<WorkspaceData, Failure> {
        Ok(self.json(client, self.url(&["organizations", &self.organization, "workspaces", &self.name])?).await?.data)
    }
}

/// A host's name has no letter case, and Terraform takes a hyphen in it as it is or as two underscores.
fn variable_in_any_case(wanted: &str) -> Option<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let same: Vec<_> = names.filter(|name| name.replace('-', "__").eq_ignore_ascii_case(wanted)).collect();
    variable(&[wanted]).or_else(|| same.iter().find_map(|name| variable(&[name])))
}

pub fn default_host() -> String {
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

pub async fn list(client: &Client, organization: &Workspace) -> Result<Vec<Listed>, Failure> {
    let names = names(client, organization, &[]).await?.into_iter();
    Ok(names.map(|name| Listed { path: name.clone(), workspace: None, key: name }).collect())
}

/// Of the organization's workspaces that pass these filters of the API's.
pub async fn names(
    client: &Client,
    organization: &Workspace,
    filters: &[(&str, String)],
) -> Result<Vec<String>, Failure> {
    let page = |number: usize| async move {
        let mut url = organization.url(&["organizations", &organization.organization, "workspaces"])?;
        url.query_pairs_mut().append_pair("page[size]", "100").append_pair("page[number]", &number.to_string());
        url.query_pairs_mut().extend_pairs(filters);
        let page: Document<Vec<WorkspaceData>> = organization.json(client, url).await?;
        let next = page.has_more().then_some(number + 1);
        Ok((page.data.into_iter().map(|workspace| workspace.attributes.name).collect(), next))
    };
    net::pages(1, page).await.whole()
}

/// The names of the workspaces that have all these tags, as a `cloud` block selects them.
pub async fn tagged(
    client: &Client,
    organization: &Workspace,
    tags: &[String],
    project: Option<&str>,
) -> Result<Vec<String>, Failure> {
    let mut filters = vec![("search[tags]", tags.join(","))];
    if let Some(project) = project {
        let mut url = organization.url(&["organizations", &organization.organization, "projects"])?;
        url.query_pairs_mut().append_pair("filter[names]", project);
        let projects: Vec<Reference> = organization.json(client, url).await?.data;
        let project = projects.into_iter().next().ok_or(Failure::lasting("the organization has no such project"))?;
        filters.push(("filter[project][id]", project.id));
    }
    names(client, organization, &filters).await
}

pub async fn fetch(
    client: &Client,
    workspace: &Workspace,
    stamp: Option<String>,
    largest: u64,
) -> Result<Fetched, Failure> {
    let described = workspace.describe(client).await?;
    match described.relationships.current_state_version.map(|current| current.data) {
        Some(None) if stamp.as_deref() == Some(NEVER_WRITTEN) => return Ok(Fetched::Unchanged),
        Some(None) => {
            return Ok(Fetched::State { bytes: Vec::new(), stamp: Some(NEVER_WRITTEN.into()), version: None });
        }
        Some(Some(current)) if Some(&current.id) == stamp.as_ref() => return Ok(Fetched::Unchanged),
        _ => {}
    }
    let url = workspace.url(&["workspaces", &described.id, "current-state-version"])?;
    let Version { id, attributes } = workspace.json(client, url).await?.data;
    if Some(&id) == stamp.as_ref() {
        return Ok(Fetched::Unchanged);
    }
    Failure::unless_within(attributes.size.unwrap_or(0), largest)?;
    let bytes = workspace.download(client, &attributes.hosted_state_download_url.unwrap_or_default(), largest).await?;
    Ok(Fetched::State { bytes, stamp: Some(id.clone()), version: Some(id) })
}

/// A workspace is locked too while a person has frozen it, and while a run plans or waits to be confirmed.
pub async fn lock(client: &Client, workspace: &Workspace) -> Result<Option<Lock>, Failure> {
    let WorkspaceData { attributes, relationships, .. } = workspace.describe(client).await?;
    Ok(match relationships.locked_by.and_then(|holder| holder.data) {
        _ if !attributes.locked => None,
        Some(holder) if holder.r#type.as_deref() == Some("runs") => {
            let run: Document<Run> = workspace.json(client, workspace.url(&["runs", &holder.id])?).await?;
            let RunAttributes { status, status_timestamps } = run.data.attributes;
            let created = status_timestamps.and_then(|times| times.applying_at);
            APPLYING.contains(&status.as_str()).then(|| Lock { created, ..Lock::default() })
        }
        Some(_) => {
            attributes.locked_reason.filter(|why| LOCKED_BY_THE_CLI.contains(&why.as_str())).map(|_| Lock::default())
        }
        None => Some(Lock::default()),
    })
}
