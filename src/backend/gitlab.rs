//! What GitLab tells of a state beyond the `http` backend's protocol. Its GraphQL is only ever asked, never told.

use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::Lock;
use super::http::Address;
use crate::model::{FailureKind, Time};
use crate::net::{self, Failure, Http, Secret};

pub struct Project<'a> {
    http: &'a Http,
    address: &'a Address,
    /// Where GitLab is. It can be below a path.
    home: Url,
    /// Its number or its path.
    id: String,
    state: String,
}

#[derive(Deserialize)]
pub struct User {
    pub username: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Locking {
    locked_at: Option<Time>,
    locked_by_user: Option<User>,
}

/// The parts of `HOME/api/v4/projects/ID/terraform/state/NAME`.
pub fn parts(url: &Url) -> Option<(Url, String, String)> {
    let (home, rest) = url.path().split_once("/api/v4/projects/")?;
    let (id, state) = rest.trim_end_matches('/').split_once("/terraform/state/")?;
    let [id, state] = [id, state].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    let mut root = url.clone();
    root.set_query(None);
    root.set_path(home);
    Some((root, id, state))
}

impl<'a> Project<'a> {
    /// None for any other server.
    pub fn of(http: &'a Http, address: &'a Address) -> Option<Self> {
        parts(&address.url).map(|(home, id, state)| Self { http, address, home, id, state })
    }

    pub fn page(&self, path: &str) -> Option<String> {
        self.home.join(path).ok().map(String::from)
    }

    /// For these fields of the state.
    pub async fn ask<T: DeserializeOwned>(&self, fields: &str) -> Result<T, Failure> {
        let state = format!("terraformState(name: {}) {{ {fields} }}", json!(self.state));
        let (query, place) = match self.id.parse::<u64>() {
            Ok(number) => (
                format!("query {{ projects(ids: [\"gid://gitlab/Project/{number}\"]) {{ nodes {{ {state} }} }} }}"),
                "/data/projects/nodes/0/terraformState",
            ),
            Err(_) => (
                format!("query {{ project(fullPath: {}) {{ {state} }} }}", json!(self.id)),
                "/data/project/terraformState",
            ),
        };
        let token = self.address.password.as_ref().map(Secret::fetch).transpose().map_err(Failure::lasting)?;
        let (url, body) = (net::url(self.home.as_str(), ["api", "graphql"])?, json!({"query": query}));
        let answer = net::retry(|| async {
            let request = self.http.client()?.post(url.clone()).json(&body);
            let request = token.iter().fold(request, |request, token| request.bearer_auth(token.expose_secret()));
            net::bytes(net::send(request, |_| None).await?).await
        });
        let answer: Value = serde_json::from_slice(&answer.await?).unwrap_or_default();
        let state = answer.pointer(place).and_then(|state| Option::<T>::deserialize(state).ok()?);
        state.ok_or(Failure::lasting("GitLab's GraphQL does not tell of this state"))
    }
}

/// GitLab does not say whether a lock is a plan's or an apply's.
pub async fn lock(http: &Http, address: &Address) -> Result<Option<Lock>, Failure> {
    let Some(project) = Project::of(http, address) else { return Ok(None) };
    match project.ask::<Locking>("lockedAt lockedByUser { username }").await {
        Ok(Locking { locked_at, locked_by_user }) => Ok(locked_at.map(|at| Lock {
            created: Some(at),
            who: locked_by_user.map(|user| user.username),
            ..Lock::default()
        })),
        Err(failure) if failure.may_pass() => Err(failure),
        // A job's token may read the state, and no GraphQL.
        Err(failure) => Err(Failure { kind: FailureKind::Refused, ..failure }),
    }
}
