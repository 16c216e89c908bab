//! Who flapwatch is on AWS, and who it becomes in each other account.

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::OnceCell;

use quick_cache::sync::Cache;

use super::Config;
use super::auth::{Identity, Session, Sources};
use super::call::Call;
use super::names::{Arn, account_scope};
use crate::cloud::reader::BRIEF;
use crate::model::{Scope, Site};
use crate::net::pace::Paces;
use crate::net::{Failure, Http};

pub struct Aws {
    pub(super) config: Config,
    http: Http,
    token: Option<String>,
    session: OnceCell<Session>,
    /// The ARN of the credentials, and their key's id. Another key may be another account's.
    caller: tokio::sync::Mutex<Option<(String, String)>>,
    /// By account.
    assumed: Cache<Scope, Arc<Identity>>,
    pub(super) paces: Paces,
    pub(super) bucket_sites: Cache<Scope, Site>,
    /// Where S3 itself has pointed.
    pub(super) bucket_regions: Cache<Scope, String>,
    pub(super) identity_center: super::identity_center::Answers,
}

#[derive(Deserialize)]
struct CallerResponse {
    #[serde(rename = "GetCallerIdentityResult")]
    result: Caller,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Caller {
    arn: String,
}

impl Aws {
    pub fn new(config: &Config, http: Http, token: Option<&str>) -> Self {
        Self {
            config: config.clone(),
            http,
            token: token.map(str::to_owned),
            session: OnceCell::new(),
            caller: Default::default(),
            assumed: Cache::new(crate::cloud::MOST_CACHED),
            paces: Paces::default(),
            bucket_sites: Cache::new(crate::cloud::MOST_CACHED),
            bucket_regions: Cache::new(crate::cloud::MOST_CACHED),
            identity_center: Cache::new(crate::cloud::MOST_CACHED),
        }
    }

    pub(super) async fn session(&self) -> &Session {
        let sources = match &self.token {
            Some(token) => Sources::Token(token),
            None if self.config.is_written => Sources::All,
            None => Sources::VariablesAndFiles,
        };
        self.session.get_or_init(|| Session::new(sources, None, self.config.endpoint.as_deref())).await
    }

    /// As that identity, or else as flapwatch's own.
    pub(super) async fn call<'a>(
        &'a self,
        identity: Option<&'a Identity>,
        service: &'static str,
        region: &'a str,
    ) -> Call<'a> {
        let session = self.session().await;
        let identity = identity.unwrap_or(&session.identity);
        Call { http: &self.http, session, identity, service, region, timeout: BRIEF, pace: None }
    }

    pub(super) async fn caller(&self) -> Result<String, Failure> {
        let (session, mut known) = (self.session().await, self.caller.lock().await);
        let key = session.identity.credentials().await?.access_key_id().to_owned();
        if let Some((arn, _)) = known.as_ref().filter(|(_, of_key)| *of_key == key) {
            return Ok(arn.clone());
        }
        let fields = [("Action", "GetCallerIdentity"), ("Version", "2011-06-15")];
        let answer: CallerResponse = self.call(None, "sts", &session.region).await.form(&fields).await?;
        Ok(known.insert((answer.result.arn, key)).0.clone())
    }

    pub(super) async fn own_account(&self) -> Result<Scope, Failure> {
        let caller = self.caller().await?;
        let arn = Arn::parse(&caller).ok_or(Failure::lasting("STS does not say whose the credentials are"))?;
        Ok(account_scope(arn.partition, arn.account))
    }

    /// None in the credentials' own account.
    pub(super) async fn identity_in(&self, account: &Scope) -> Result<Option<Arc<Identity>>, Failure> {
        let own = self.own_account().await?;
        if own == *account {
            return Ok(None);
        } else if let Some(known) = self.assumed.get(account) {
            return Ok(Some(known));
        }
        let advice = "set `assume_role` in [aws] to a role that they may assume in each account";
        let role = self.config.assume_role.as_ref().zip(Arn::of(account));
        let (role, arn) = role.ok_or_else(|| Failure::lasting(format!("the credentials are for {own}; {advice}")))?;
        let role_arn = Arn { resource: &format!("role/{}", role.trim_start_matches('/')), ..arn }.to_string();
        let identity = Arc::new(self.session().await.assume(role_arn, self.config.external_id.as_deref()).await);
        self.assumed.insert(account.clone(), identity.clone());
        Ok(Some(identity))
    }
}
