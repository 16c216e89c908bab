//! One call to Resource Manager: signed, paced, and tried again where that may help.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use super::{Auth, Config};
use crate::model::Role;
use crate::net::pace::{Paces, per_minute};
use crate::net::{self, Failure, Http, ServiceError};

pub const AUTHORIZATION: &str = "providers/Microsoft.Authorization";
pub const API_VERSION: (&str, &str) = ("api-version", "2022-04-01");

pub struct Azure {
    pub(super) config: Config,
    http: Http,
    auth: Auth,
    pub(super) paces: Paces,
    /// None for a role that no longer resolves.
    pub(super) role_names: Mutex<HashMap<Role, Option<String>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    value: Vec<T>,
    next_link: Option<String>,
}

impl Azure {
    pub fn new(config: &Config, http: Http, auth: Auth) -> Self {
        Self { config: config.clone(), http, auth, paces: Paces::default(), role_names: Mutex::default() }
    }

    pub(super) fn url(&self, scope: &str, path: &str, query: &[(&str, &str)]) -> Result<Url, Failure> {
        let mut url =
            net::url(&self.config.endpoint, scope.split('/').filter(|part| !part.is_empty()).chain(path.split('/')))?;
        url.query_pairs_mut().extend_pairs(query);
        Ok(url)
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, timeout: Duration, url: &Url) -> Result<T, Failure> {
        let pace = self.paces.of("azure", per_minute(self.config.reads_per_minute));
        net::retry(|| async {
            let token = self.auth.token().await?;
            pace.wait().await;
            let response =
                net::send(self.http.client()?.get(url.clone()).bearer_auth(token).timeout(timeout), explain).await;
            net::json(response.inspect_err(|failure| pace.note(failure))?).await
        })
        .await
    }

    /// Every page, or a failure: never a shorter list.
    pub(super) async fn list<T: DeserializeOwned>(&self, timeout: Duration, first: Url) -> Result<Vec<T>, Failure> {
        let first = &first;
        let page = |url: Url| async move {
            // A later page that is missing does not mean that the scope is.
            let later = |failure: Failure| {
                if url != *first && failure.has_status(404) { Failure::lasting(failure) } else { failure }
            };
            let page: Page<T> = self.get(timeout, &url).await.map_err(later)?;
            let next = page.next_link.filter(|link| !link.is_empty()).map(|link| {
                let next = Url::parse(&link).ok().filter(|next| next.origin() == first.origin());
                next.ok_or(Failure::lasting("the list goes on at another origin, which is not followed"))
            });
            Ok((page.value, next.transpose()?))
        };
        net::all_pages(first.clone(), page).await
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
