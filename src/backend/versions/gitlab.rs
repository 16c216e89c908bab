//! GitLab's versions of a state, each with its job.

use serde::Deserialize;
use serde_json::json;

use super::{MOST_PAGES, MOST_VERSIONS, Version, Versions, Wanted};
use crate::backend::Fetched;
use crate::backend::gitlab::{Project, User};
use crate::backend::http::{self, Address};
use crate::model::{Author, FailureKind, Time};
use crate::net::{Failure, Http};

const FIELDS: &str = "serial createdAt createdByUser { username } job { webPath pipeline { sha } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    versions: Option<Page>,
    latest_version: Option<StateVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    nodes: Vec<StateVersion>,
    #[serde(default)]
    page_info: PageInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StateVersion {
    serial: u64,
    created_at: Time,
    created_by_user: Option<User>,
    job: Option<Job>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    web_path: Option<String>,
    pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    sha: Option<String>,
}

pub async fn list(http: &Http, address: &Address, wanted: &Wanted) -> Result<Versions, Failure> {
    let project = Project::of(http, address).ok_or(Failure::lasting("this backend keeps no versions"))?;
    match listed(&project, wanted.since).await {
        Ok(versions) => Ok(Versions { versions, ..Versions::default() }),
        Err(failure) if failure.may_pass() => Err(failure),
        Err(failure) => counted(&project, wanted, failure).await,
    }
}

async fn listed(project: &Project<'_>, since: Time) -> Result<Vec<Version>, Failure> {
    let (mut versions, mut cursor) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let page = format!("versions(first: 100, after: {})", json!(cursor));
        let fields = format!("{page} {{ nodes {{ {FIELDS} }} pageInfo {{ hasNextPage endCursor }} }}");
        let page = project.ask::<State>(&fields).await?.versions.ok_or(Failure::lasting("it lists no versions"))?;
        versions.extend(page.nodes.into_iter().map(|own| version(project, own)));
        cursor = page.page_info.end_cursor.filter(|_| page.page_info.has_next_page);
        if cursor.is_none() || versions.len() > MOST_VERSIONS || versions.last().is_some_and(|own| own.at <= since) {
            return Ok(versions);
        }
    }
    Err(super::too_long())
}

/// An older GitLab tells only of the newest version, and a job's token is told of none. The others are had by their
/// serials, with no time. So only those are of use that lie between two reads, or just before the newest.
async fn counted(project: &Project<'_>, wanted: &Wanted, unlisted: Failure) -> Result<Versions, Failure> {
    let (first, last) = wanted.serials.clone().into_inner();
    let latest = match project.ask::<State>(&format!("latestVersion {{ {FIELDS} }}")).await {
        Err(failure) if failure.may_pass() => return Err(failure),
        Ok(State { latest_version: Some(latest), .. }) if latest.serial >= last => Some(version(project, latest)),
        _ if first < last => None,
        _ => return Err(Failure { kind: FailureKind::Refused, ..unlisted }),
    };
    let untimed = |serial: u64| Version { is_timed: false, ..Version::timed(serial.to_string(), Time::MAX, 0) };
    let last = latest.as_ref().and_then(|latest| latest.id().parse().ok()).unwrap_or(last);
    let older = (first.min(last.saturating_sub(1)).max(1)..last).rev().take(MOST_VERSIONS).map(untimed);
    let versions = [latest.unwrap_or_else(|| untimed(last))].into_iter().chain(older).collect();
    Ok(Versions { versions, is_cut: first == last && last > 2, ..Versions::default() })
}

fn version(project: &Project, own: StateVersion) -> Version {
    let (path, pipeline) = own.job.map_or((None, None), |job| (job.web_path, job.pipeline));
    let (by, commit) = (own.created_by_user.map(|user| user.username), pipeline.and_then(|pipeline| pipeline.sha));
    Version {
        author: Author::new(by.as_deref(), commit.as_deref(), path.and_then(|path| project.page(&path)).as_deref()),
        ..Version::timed(own.serial.to_string(), own.created_at, 0)
    }
}

pub async fn download(http: &Http, address: &Address, serial: &str, largest: u64) -> Result<Vec<u8>, Failure> {
    let mut address = address.clone();
    address.url = crate::net::url(address.url.as_str(), ["versions", serial])?;
    match http::fetch(http, &address, None, largest).await? {
        Fetched::State { bytes, .. } => Ok(bytes),
        Fetched::Unchanged => Err(Failure::lasting("it answers with no state")),
    }
}
