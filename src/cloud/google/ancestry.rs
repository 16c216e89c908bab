//! What a bucket, a project or a folder lies in.

use serde::Deserialize;

use super::bucket::bucket_of;
use super::client::Google;
use super::route::Route;
use super::scope::{project_of, project_scope, scope};
use crate::cloud::Ancestry;
use crate::cloud::reader::{BRIEF, ancestry_of};
use crate::model::Scope;
use crate::net::Failure;

const SERVICE: &str = "cloudresourcemanager";

#[derive(Deserialize)]
struct Chain {
    ancestor: Vec<Ancestor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ancestor {
    resource_id: ResourceId,
}

#[derive(Deserialize)]
struct ResourceId {
    r#type: String,
    id: String,
}

#[derive(Deserialize)]
struct Folder {
    parent: String,
}

/// As a key lies in its ring, and that in its project.
pub fn outer_scopes(inner: &Scope) -> Vec<Scope> {
    let project = project_of(inner).filter(|id| *id != "-").map(project_scope);
    if project.as_ref() == Some(inner) || super::group::address_of(inner).or(super::role::role_of(inner)).is_some() {
        return Vec::new();
    }
    if let Some(bucket) = bucket_of(inner) {
        return Vec::from_iter(Some(scope("storage", bucket)).filter(|bucket| bucket != inner));
    }
    // A name has the service, and then pairs of a collection and an id. The first pair is the project.
    let ends = inner.as_str().match_indices('/').map(|(end, _)| end).skip(6).step_by(2);
    let mut all = Vec::from_iter(ends.map(|end| Scope::from_canonical(&inner.as_str()[..end])));
    all.retain(|outer| Route::of(outer).is_some());
    all.into_iter().rev().chain(project).collect()
}

pub fn is_placed_by_asking(inner: &Scope) -> bool {
    match inner.host_and_path().unwrap_or_default() {
        ("storage.googleapis.com", path) => !path.contains('/'),
        ("cloudresourcemanager.googleapis.com", path) => path.starts_with("projects/") || path.starts_with("folders/"),
        _ => false,
    }
}

impl Google {
    pub async fn ancestry_of(&self, inner: &Scope) -> Result<Ancestry, Failure> {
        let parent = match (bucket_of(inner), project_of(inner)) {
            (Some(bucket), _) => project_scope(&self.project_of_bucket(bucket).await?),
            (_, Some(project)) => return self.ancestry_of_project(inner, project).await,
            _ => {
                let number = inner.as_str().rsplit('/').next().unwrap_or_default();
                let path = ["v3", "folders", number];
                let (Folder { parent }, _) = self.call(BRIEF, SERVICE, &path, |client, url| client.get(url)).await?;
                scope(SERVICE, &parent)
            }
        };
        Ok(vec![(inner.clone(), vec![parent])])
    }

    /// This tells the whole chain, with no permission on any folder.
    async fn ancestry_of_project(&self, inner: &Scope, project: &str) -> Result<Ancestry, Failure> {
        let (path, nothing) = (["v1", "projects", &format!("{project}:getAncestry")], serde_json::Map::new());
        let (Chain { ancestor }, _) =
            self.call(BRIEF, SERVICE, &path, |client, url| client.post(url).json(&nothing)).await?;
        let above = ancestor.iter().map(|own| &own.resource_id).filter(|own| own.r#type != "project");
        let above = above.map(|ResourceId { r#type, id }| scope(SERVICE, &format!("{type}s/{id}")));
        Ok(ancestry_of(&Vec::from_iter([inner.clone()].into_iter().chain(above))))
    }
}
