//! Projects: the id behind a number, and all that lie under a folder.

use serde::Deserialize;

use super::Gcp;
use crate::cloud::BRIEF;
use crate::net::{Failure, MOST_PAGES};

const SERVICE: &str = "cloudresourcemanager";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub project_id: String,
    #[serde(default)]
    name: String,
    state: Option<String>,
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

impl Gcp {
    pub async fn project_id(&self, number: &str) -> Result<String, Failure> {
        let path = ["v3", "projects", number];
        let (project, _): (Project, _) = self.call(BRIEF, SERVICE, &path, |client, url| client.get(url)).await?;
        Ok(project.project_id)
    }

    /// Every active project under `folders/N` or `organizations/N`, less those in folders that `skip` takes.
    pub async fn projects_under(&self, root: &str, skip: impl Fn(&str) -> bool) -> Result<Vec<Project>, Failure> {
        let (mut parents, mut projects) = (vec![root.to_owned()], Vec::new());
        let mut seen = std::collections::HashSet::new();
        while let Some(parent) = parents.pop() {
            if !skip(&parent) && seen.insert(parent.clone()) {
                let located = |failure: Failure| match failure.is(403) && parent != root {
                    true => failure.advise(&format!("at {parent}, which `exclude` in [gcp] can leave out")),
                    false => failure,
                };
                projects.extend(self.children("projects", &parent).await.map_err(located)?.projects);
                let folders = self.children("folders", &parent).await.map_err(located)?.folders;
                parents.extend(folders.into_iter().map(|folder| folder.name));
            }
        }
        if projects.is_empty() {
            return Err(Failure::lasting("no project was found under it, outside of what `exclude` names"));
        }
        projects.retain(|project| project.state.as_deref().is_none_or(|state| state == "ACTIVE"));
        Ok(projects)
    }

    async fn children(&self, collection: &str, parent: &str) -> Result<Page, Failure> {
        let mut all = Page::default();
        for _ in 0..MOST_PAGES {
            let query = [
                ("parent", parent),
                ("pageSize", "500"),
                ("showDeleted", if collection == "projects" { "true" } else { "false" }),
                ("pageToken", &all.next_page_token),
            ];
            let (page, _): (Page, _) =
                self.call(BRIEF, SERVICE, &["v3", collection], |client, url| client.get(url).query(&query)).await?;
            all.projects.extend(page.projects);
            all.folders.extend(page.folders);
            all.next_page_token = page.next_page_token;
            if all.next_page_token.is_empty() {
                return Ok(all);
            }
        }
        Err(Failure::endless())
    }
}
