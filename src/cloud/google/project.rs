//! Projects: the id behind a number, and all that lie under a folder.

use serde::Deserialize;

use super::bucket::bucket_of;
use super::client::Google;
use super::scope::project_of;
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Scope};
use crate::net::{self, Failure};

const SERVICE: &str = "cloudresourcemanager";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub project_id: String,
    #[serde(default)]
    name: String,
    state: Option<String>,
    pub parent: Option<String>,
}

#[derive(Deserialize)]
struct Folder {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    projects: Vec<Project>,
    folders: Vec<Folder>,
    next_page_token: String,
}

impl Project {
    pub fn number(&self) -> Option<&str> {
        self.name.strip_prefix("projects/")
    }
}

impl Google {
    pub async fn project_id(&self, number: &str) -> Result<String, Failure> {
        Ok(self.project(number).await?.project_id)
    }

    /// Of the project that the scope is in.
    pub async fn project_number(&self, scope: &Scope) -> Option<String> {
        let project = match bucket_of(scope) {
            Some(bucket) => self.project_of_bucket(bucket).await.ok()?,
            None => project_of(scope)?.to_owned(),
        };
        if project.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(project);
        }
        self.project(&project).await.ok()?.number().map(str::to_owned)
    }

    async fn project(&self, id_or_number: &str) -> Result<Project, Failure> {
        let path = ["v3", "projects", id_or_number];
        Ok(self.call(BRIEF, SERVICE, &path, |client, url| client.get(url)).await?.0)
    }

    /// Every active project under `folders/N` or `organizations/N`, less those in folders that `skip` takes.
    pub async fn projects_under(&self, root: &str, skip: impl Fn(&str) -> bool) -> Result<Vec<Project>, Failure> {
        let (mut parents, mut projects) = (vec![root.to_owned()], Vec::new());
        let mut seen = std::collections::HashSet::new();
        while let Some(parent) = parents.pop() {
            if !skip(&parent) && seen.insert(parent.clone()) {
                let located = |failure: Failure| match failure.kind == FailureKind::Refused && parent != root {
                    true => failure.advise(&format!("at {parent}, which `exclude` in [gcp] can leave out")),
                    false => failure,
                };
                projects.extend(self.children("projects", &parent, |page| page.projects).await.map_err(located)?);
                let folders = self.children("folders", &parent, |page| page.folders).await.map_err(located)?;
                parents.extend(folders.into_iter().map(|folder| folder.name));
            }
        }
        if projects.is_empty() {
            return Err(Failure::lasting("no project was found under it, outside of what `exclude` names"));
        }
        projects.retain(|project| project.state.as_deref().is_none_or(|state| state == "ACTIVE"));
        Ok(projects)
    }

    async fn children<T>(&self, collection: &str, parent: &str, items: fn(Page) -> Vec<T>) -> Result<Vec<T>, Failure> {
        let page = |token: String| async move {
            let query = [
                ("parent", parent),
                ("pageSize", "500"),
                ("showDeleted", if collection == "projects" { "true" } else { "false" }),
                ("pageToken", &token),
            ];
            let (page, _): (Page, _) =
                self.call(BRIEF, SERVICE, &["v3", collection], |client, url| client.get(url).query(&query)).await?;
            let next = Some(page.next_page_token.clone()).filter(|token| !token.is_empty());
            Ok((items(page), next))
        };
        net::pages(String::new(), page).await.whole()
    }
}
