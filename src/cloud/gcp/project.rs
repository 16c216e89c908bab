use serde::Deserialize;

use super::Gcp;
use crate::net::Failure;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    project_id: String,
}

impl Gcp {
    pub async fn project_id(&self, number: &str) -> Result<String, Failure> {
        let path = format!("v3/projects/{number}");
        let (project, _): (Project, _) =
            self.call("cloudresourcemanager", &path, |client, url| client.get(url)).await?;
        Ok(project.project_id)
    }
}
