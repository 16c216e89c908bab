//! The identity for S3, from AWS's own chain: keys, profiles, SSO, web identity, and the task's or machine's role.

use std::sync::Arc;
use std::time::Duration;

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::meta::region::{ProvideRegion, RegionProviderChain};
use aws_config::{Region, environment, profile};
use aws_credential_types::provider::ProvideCredentials;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use tokio::sync::Mutex;

use crate::clock;
use crate::model::Time;
use crate::net::{Failure, variable};

/// Credentials are renewed this long before they run out.
const MARGIN: Duration = Duration::from_mins(5);
/// For those with no end, as a file may be rewritten, and for a failure, as many states should not each wait for one.
const REUSE: Duration = Duration::from_secs(30);

const LONGEST_CAUSE: usize = 400;

type Fetched = Result<Arc<AwsCredential>, Failure>;

pub struct AwsAuth {
    pub region: String,
    chain: DefaultCredentialsChain,
    /// With when to ask the chain again.
    last: Mutex<Option<(Time, Fetched)>>,
}

impl AwsAuth {
    /// `region` is the one that a `[[state]]` sets.
    pub async fn new(region: Option<String>) -> Self {
        // The library's default would go on to ask the machine's metadata, which takes seconds where there is none.
        let regions = RegionProviderChain::first_try(region.map(Region::new))
            .or_else(environment::EnvironmentVariableRegionProvider::new())
            .or_else(profile::ProfileFileRegionProvider::new());
        let region = ProvideRegion::region(&regions).await.unwrap_or(Region::from_static("us-east-1"));
        let chain = DefaultCredentialsChain::builder().region(region.clone()).build().await;
        Self { region: region.to_string(), chain, last: Mutex::default() }
    }

    async fn fetch(&self) -> (Time, Fetched) {
        let soon = clock::now() + REUSE;
        match self.chain.provide_credentials().await {
            Ok(given) => {
                let lifetime = given.expiry().and_then(|end| end.duration_since(clock::now().utc().into()).ok());
                let credential = AwsCredential {
                    key_id: given.access_key_id().to_owned(),
                    secret_key: given.secret_access_key().to_owned(),
                    token: given.session_token().map(str::to_owned),
                };
                (
                    lifetime.map_or(soon, |lifetime| clock::now() + lifetime.saturating_sub(MARGIN)),
                    Ok(Arc::new(credential)),
                )
            }
            Err(error) => {
                let why: String = format!("{:#}", anyhow::Error::from(error)).chars().take(LONGEST_CAUSE).collect();
                let advice = match variable(&["AWS_PROFILE"]) {
                    Some(name) => format!("check the profile `{name}`, and for SSO run `aws sso login`"),
                    None => "set AWS_ACCESS_KEY_ID or AWS_PROFILE".to_owned(),
                };
                (soon, Err(Failure::lasting(format!("no AWS credentials ({why}); {advice}"))))
            }
        }
    }
}

impl std::fmt::Debug for AwsAuth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("AwsAuth")
    }
}

#[async_trait::async_trait]
impl CredentialProvider for AwsAuth {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut last = self.last.lock().await;
        let fresh = match last.take().filter(|(until, _)| clock::now() < *until) {
            Some(fresh) => fresh,
            None => self.fetch().await,
        };
        last.insert(fresh).1.clone().map_err(super::object_client::refused)
    }
}
