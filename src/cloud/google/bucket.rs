//! Which project a bucket is in. Its name does not tell, and that project's log holds its changes.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use quick_cache::sync::Cache;

use super::client::Google;
use crate::cloud::reader::BRIEF;
use crate::model::Scope;
use crate::net::Failure;

/// A bucket stays in its project, but it can be made again in another, and a missing permission can be granted.
const ASK_AGAIN: Duration = Duration::from_hours(1);

/// By bucket, each with when it was asked for.
pub type BucketProjects = Cache<String, (Instant, Result<String, Failure>)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bucket {
    project_number: String,
}

pub fn bucket_of(scope: &Scope) -> Option<&str> {
    scope.host_and_path().filter(|(host, _)| *host == "storage.googleapis.com")?.1.split('/').next()
}

impl Google {
    /// The project's id, or else its number.
    pub async fn project_of_bucket(&self, bucket: &str) -> Result<String, Failure> {
        if let Some((_, known)) = self.bucket_projects.get(bucket).filter(|(at, _)| at.elapsed() < ASK_AGAIN) {
            return known;
        }
        let project = match self.project_in_metadata(bucket).await {
            Err(failure) if failure.is_final_answer() => self.project_in_policy(bucket).await.ok_or(Failure::lasting(
                "a bucket's project is not known, so its log is read only if that project is watched too; the \
                 permission storage.buckets.get would tell",
            )),
            project => Ok(project?),
        };
        self.bucket_projects.insert(bucket.to_owned(), (Instant::now(), project.clone()));
        project
    }

    async fn project_in_metadata(&self, bucket: &str) -> Result<String, Failure> {
        let path = ["storage", "v1", "b", bucket];
        let (Bucket { project_number }, _) = self
            .call(BRIEF, "storage", &path, |client, url| client.get(url).query(&[("fields", "projectNumber")]))
            .await?;
        Ok(self.project_id(&project_number).await.unwrap_or(project_number))
    }

    /// Most buckets keep the default grant to their project's owners, and reading it needs no other permission.
    async fn project_in_policy(&self, bucket: &str) -> Option<String> {
        let policies = self.read_policy(&super::scope::scope("storage", bucket)).await.ok()?.policies?;
        let mut grants = policies.iter().flat_map(|(_, policy)| &policy.grants);
        grants.find_map(|grant| grant.member.as_str().strip_prefix("projectOwner:")).map(str::to_owned)
    }
}
