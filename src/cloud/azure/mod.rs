//! Azure Resource Manager.

mod activity;
mod assignments;
mod auth;
mod roles;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

pub use assignments::reader_of;
pub use auth::Auth;

use super::pace::{Paces, per_minute};
use crate::config;
use crate::model::Role;
use crate::net::{self, Failure, Http, MOST_PAGES};

const AUTHORIZATION: &str = "providers/Microsoft.Authorization";
const API_VERSION: (&str, &str) = ("api-version", "2022-04-01");

pub struct Azure {
    config: config::Azure,
    http: Http,
    auth: Auth,
    pub(super) paces: Paces,
    /// None for a role that no longer resolves.
    role_names: Mutex<HashMap<Role, Option<String>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    value: Vec<T>,
    next_link: Option<String>,
}

impl Azure {
    pub fn new(config: &config::Azure, http: Http, auth: Auth) -> Self {
        Self { config: config.clone(), http, auth, paces: Paces::default(), role_names: Mutex::default() }
    }

    fn url(&self, scope: &str, path: &str, query: &[(&str, &str)]) -> Result<Url, Failure> {
        let mut url =
            net::url(&self.config.endpoint, scope.split('/').filter(|part| !part.is_empty()).chain(path.split('/')))?;
        url.query_pairs_mut().extend_pairs(query);
        Ok(url)
    }

    async fn get<T: DeserializeOwned>(&self, timeout: Duration, url: &Url) -> Result<T, Failure> {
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
    async fn list<T: DeserializeOwned>(&self, timeout: Duration, first: Url) -> Result<Vec<T>, Failure> {
        let (mut url, mut all) = (first.clone(), Vec::new());
        for number in 0..MOST_PAGES {
            // A later page that is missing does not mean that the scope is.
            let later =
                |failure: Failure| if number > 0 && failure.is(404) { Failure::lasting(failure) } else { failure };
            let page: Page<T> = self.get(timeout, &url).await.map_err(later)?;
            all.extend(page.value);
            let Some(next) = page.next_link.filter(|link| !link.is_empty()) else { return Ok(all) };
            url = Url::parse(&next)
                .ok()
                .filter(|next| next.origin() == first.origin())
                .ok_or(Failure::lasting("the list goes on at another origin, which is not followed"))?;
        }
        Err(Failure::endless())
    }
}

fn explain(body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Answer {
        error: Error,
    }
    #[derive(Deserialize)]
    struct Error {
        message: String,
    }
    Some(serde_json::from_slice::<Answer>(body).ok()?.error.message)
}
