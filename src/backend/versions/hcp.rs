//! A workspace's state versions, and the run and the pull request behind each.

use serde::Deserialize;
use serde_json::Value;

use super::{MOST_PAGES, MOST_VERSIONS, Version, Versions};
use crate::backend::hcp::{Client, Document, Reference, Workspace};
use crate::model::{Author, Time};
use crate::net::{self, Failure};

#[derive(Deserialize)]
struct StateVersion {
    id: String,
    attributes: Attributes,
    #[serde(default)]
    relationships: Relationships,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Attributes {
    created_at: Time,
    status: Option<String>,
    size: Option<u64>,
    intermediate: Option<bool>,
    vcs_commit_sha: Option<String>,
    hosted_state_download_url: Option<String>,
}

#[derive(Default, Deserialize)]
struct Relationships {
    run: Option<Document<Option<Reference>>>,
}

pub async fn list(client: &Client, workspace: &Workspace, since: Time) -> Result<Versions, Failure> {
    let mut versions = Vec::new();
    for number in 1..=MOST_PAGES {
        let mut url = workspace.url(&["state-versions"])?;
        url.query_pairs_mut().extend_pairs([
            ("filter[organization][name]", workspace.organization.as_str()),
            ("filter[workspace][name]", &workspace.name),
            ("page[size]", "100"),
            ("page[number]", &number.to_string()),
        ]);
        let page: Document<Vec<StateVersion>> = workspace.json(client, url).await?;
        let was_written =
            |own: &StateVersion| !matches!(own.attributes.status.as_deref(), Some("pending" | "discarded"));
        let has_more = page.has_more();
        versions.extend(page.data.into_iter().filter(was_written).map(version));
        if !has_more || versions.len() > MOST_VERSIONS || versions.last().is_some_and(|oldest| oldest.at <= since) {
            return Ok(Versions { versions, ..Versions::default() });
        }
    }
    Err(super::too_long())
}

fn version(StateVersion { id, attributes, relationships }: StateVersion) -> Version {
    Version {
        handle: attributes.hosted_state_download_url.unwrap_or_default(),
        is_partial: attributes.intermediate,
        author: Author::new(None, attributes.vcs_commit_sha.as_deref(), None),
        run: relationships.run.and_then(|run| Some(run.data?.id)),
        ..Version::timed(id, attributes.created_at, attributes.size.unwrap_or(0))
    }
}

/// The person who pushed comes before the one who started the run, as a run from a repository has no other.
pub async fn author(client: &Client, workspace: &Workspace, version: &Version) -> Result<Author, Failure> {
    let (mut url, include) = match &version.run {
        Some(run) => (workspace.url(&["runs", run])?, "created_by,configuration_version.ingress_attributes"),
        None => (workspace.url(&["state-versions", version.id()])?, "created_by"),
    };
    url.query_pairs_mut().append_pair("include", include);
    let included = workspace.json::<Value>(client, url).await?.included;
    let told =
        |name: &str| included.iter().find_map(|own| own["attributes"][name].as_str().filter(|own| !own.is_empty()));
    let page = |run: &String| {
        let home = workspace.endpoint.trim_end_matches("/api/v2");
        net::url(home, ["app", &workspace.organization, "workspaces", &workspace.name, "runs", run]).ok()
    };
    let page = version.run.as_ref().and_then(page).map(String::from);
    let by = told("sender-username").or(told("username"));
    Ok(Author::new(by, told("commit-sha"), told("pull-request-url").or(page.as_deref())))
}
