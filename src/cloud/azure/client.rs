//! One call to Resource Manager or to Graph: signed, paced, and tried again where that may help.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::CONTENT_LENGTH;
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use quick_cache::sync::Cache;

use super::graph::Graph;
use super::{Auth, Config};
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Home, Role, Scope};
use crate::net::pace::{Pace, Paces, per_minute, within_a_minute};
use crate::net::{self, Failure, Http, Pages, ServiceError};

pub const AUTHORIZATION: &str = "providers/Microsoft.Authorization";
pub const API_VERSION: (&str, &str) = ("api-version", "2022-04-01");

/// Management groups have a limit of their own, far below a subscription's.
const GROUP_READS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).unwrap();
/// The errors that say that the scope itself was not found. Any other 404 is about the route or the version.
const NO_SUCH_SCOPE: [&str; 3] = ["SubscriptionNotFound", "ManagementGroupNotFound", "Request_ResourceNotFound"];

pub struct Azure {
    pub(super) config: Config,
    http: Http,
    auth: Auth,
    pub(super) graph: Graph,
    pub(super) paces: Paces,
    /// None for a role that no longer resolves.
    pub(super) role_names: Cache<Role, Option<String>>,
    /// For each custom role, a scope at which it is assigned.
    pub(super) role_places: Cache<Role, String>,
    /// For those that a state makes, the scope that it makes each at.
    pub(super) role_homes: Cache<Scope, Home>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    value: Vec<T>,
    #[serde(alias = "@odata.nextLink")]
    next_link: Option<String>,
}

impl Azure {
    pub fn new(config: &Config, http: Http, token: Option<&str>) -> Self {
        let (auth, graph) = (Auth::for_assignments(config).or_token(token), Graph::new(config, token));
        Self {
            config: config.clone(),
            http,
            auth,
            graph,
            paces: Paces::default(),
            role_names: Cache::new(crate::cloud::MOST_CACHED),
            role_places: Cache::new(crate::cloud::MOST_CACHED),
            role_homes: Cache::new(crate::cloud::MOST_CACHED),
        }
    }

    pub(super) fn url(&self, scope: &str, path: &str, query: &[(&str, &str)]) -> Result<Url, Failure> {
        let mut url =
            net::url(&self.config.endpoint, scope.split('/').filter(|part| !part.is_empty()).chain(path.split('/')))?;
        url.query_pairs_mut().extend_pairs(query);
        Ok(url)
    }

    fn pace(&self, url: &Url) -> Arc<Pace> {
        let (path, reads) = (url.path().to_lowercase(), self.config.reads_per_minute);
        if path.contains("/providers/microsoft.management/") {
            self.paces.of("azure groups", within_a_minute(GROUP_READS_PER_MINUTE.min(reads)))
        } else if path.contains("/beta/") || path.contains("/v1.0/") {
            self.paces.of("azure Graph", per_minute(reads))
        } else if path.ends_with("/roleassignmentscheduleinstances") {
            // PIM throttles by itself, and that must not pause the reads of assignments.
            self.paces.of("azure PIM", per_minute(reads))
        } else {
            self.paces.of("azure", per_minute(reads))
        }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, timeout: Duration, url: &Url) -> Result<T, Failure> {
        self.call(&self.auth, url, |client| client.get(url.clone()).timeout(timeout)).await
    }

    /// For a question that has no body.
    pub(super) async fn post<T: DeserializeOwned>(&self, url: &Url) -> Result<T, Failure> {
        self.call(&self.auth, url, |client| client.post(url.clone()).header(CONTENT_LENGTH, 0).timeout(BRIEF)).await
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        auth: &Auth,
        url: &Url,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<T, Failure> {
        let pace = self.pace(url);
        net::retry(|| async {
            let token = auth.token().await?;
            pace.wait().await;
            let request = request(self.http.client()?).bearer_auth(token);
            net::json(pace.note(net::send(request, explain).await)?).await
        })
        .await
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, timeout: Duration, first: Url) -> Pages<T> {
        self.list_from(&self.auth, timeout, first).await
    }

    pub(super) async fn list_from<T: DeserializeOwned>(&self, auth: &Auth, timeout: Duration, first: Url) -> Pages<T> {
        let first = &first;
        let page = |url: Url| async move {
            // A later page that is missing does not mean that the scope is.
            let later = |failure: Failure| {
                let is_scope = url == *first && NO_SUCH_SCOPE.iter().any(|code| failure.has_code(code));
                if failure.kind == FailureKind::Gone && !is_scope {
                    Failure { kind: FailureKind::Invalid, ..failure }
                } else {
                    failure
                }
            };
            let page: Page<T> =
                self.call(auth, &url, |client| client.get(url.clone()).timeout(timeout)).await.map_err(later)?;
            let next = page.next_link.filter(|link| !link.is_empty()).map(|link| {
                let next = Url::parse(&link).ok().filter(|next| next.origin() == first.origin());
                next.ok_or(Failure::lasting("the list goes on at another origin, which is not followed"))
            });
            Ok((page.value, next.transpose()?))
        };
        net::pages(first.clone(), page).await
    }
}

fn explain(body: &[u8]) -> Option<ServiceError> {
    #[derive(Deserialize)]
    struct Answer {
        error: Error,
    }
    #[derive(Deserialize)]
    struct Error {
        code: Option<Code>,
        message: String,
    }
    /// A gateway in front of the service may give a number.
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Code {
        Name(String),
        Other(IgnoredAny),
    }
    let Error { code, message } = serde_json::from_slice::<Answer>(body).ok()?.error;
    let code = if let Some(Code::Name(name)) = code { Some(name) } else { None };
    Some(ServiceError { words: message, code, kind: None })
}
