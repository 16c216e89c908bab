//! The identity for AWS, from AWS's own library: keys, profiles, SSO, web identity, and the task's or machine's role.

use std::time::Duration;

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::{ProvideRegion, RegionProviderChain};
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::service_config::ServiceConfigKey;
use tokio::sync::Mutex;

use super::hosts::host;
use super::names::{COMMERCIAL, is_plain, partition_of_region};
use crate::clock;
use crate::model::{FailureKind, Time};
use crate::net::{Failure, variable};

/// Credentials are renewed this long before they run out.
const MARGIN: Duration = Duration::from_mins(5);
/// For those with no end, as a file may be rewritten, and for a failure, as many reads should not each wait for one.
const REUSE: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_mins(1);
const LONGEST_CAUSE: usize = 400;
const DEFAULT_REGION: &str = "us-east-1";

/// Where credentials may come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Sources<'a> {
    All,
    /// Never a metadata address.
    VariablesAndFiles,
    Token(&'a str),
}

/// The region, the endpoints and the credentials, as the AWS CLI would take them.
pub struct Session {
    pub region: String,
    pub identity: Identity,
    /// From the config, for every service.
    endpoint: Option<String>,
    settings: SdkConfig,
}

pub struct Identity {
    provider: SharedCredentialsProvider,
    /// None for flapwatch's own identity.
    role: Option<String>,
    /// With when to ask the provider again.
    last: Mutex<Option<(Time, Result<Credentials, Failure>)>>,
}

impl Session {
    /// `region` and `endpoint` are those that the config sets.
    pub async fn new(sources: Sources<'_>, region: Option<String>, endpoint: Option<&str>) -> Self {
        // The library's default would go on to ask the machine's metadata, which takes seconds where there is none.
        let regions = RegionProviderChain::first_try(region.map(Region::new))
            .or_else(EnvironmentVariableRegionProvider::new())
            .or_else(ProfileFileRegionProvider::new());
        let region = ProvideRegion::region(&regions).await.unwrap_or(Region::from_static(DEFAULT_REGION));
        let provider = match sources {
            Sources::All => {
                SharedCredentialsProvider::new(DefaultCredentialsChain::builder().region(region.clone()).build().await)
            }
            Sources::VariablesAndFiles => SharedCredentialsProvider::new(without_metadata(region.clone())),
            Sources::Token(token) => {
                SharedCredentialsProvider::new(Credentials::new(token, token, None, None, "token"))
            }
        };
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).region(region.clone());
        if let Some(endpoint) = endpoint {
            loader = loader.endpoint_url(endpoint);
        }
        let settings = loader.credentials_provider(provider.clone()).load().await;
        Self {
            region: region.to_string(),
            endpoint: endpoint.map(str::to_owned),
            identity: Identity { provider, role: None, last: Mutex::default() },
            settings,
        }
    }

    /// From `AWS_ENDPOINT_URL` and its like, or from the profile.
    pub fn endpoint(&self, service_id: &str) -> Option<String> {
        let key = ServiceConfigKey::builder().service_id(service_id).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let own =
            self.settings.service_config().zip(key.build().ok()).and_then(|(config, key)| config.load_config(key));
        self.endpoint.clone().or(own).or(self.settings.endpoint_url().map(str::to_owned))
    }

    pub fn is_commercial(&self) -> bool {
        partition_of_region(&self.region) == COMMERCIAL
    }

    /// `AWS_USE_FIPS_ENDPOINT` or the profile's `use_fips_endpoint` chooses the FIPS one.
    pub fn public_url(&self, service: &str, region: &str) -> String {
        format!("https://{}", host(service, region, self.settings.use_fips() == Some(true)))
    }

    /// S3's FIPS endpoints take a bucket's name only in the host. None where they are not used.
    pub fn fips_bucket_url(&self, bucket: &str, region: &str) -> Option<String> {
        let is_used = self.settings.use_fips() == Some(true) && self.endpoint("s3").is_none();
        (is_used && bucket.split('.').all(is_plain)).then(|| format!("https://{bucket}.{}", host("s3", region, true)))
    }

    pub async fn assume(&self, role_arn: String, external_id: Option<&str>) -> Identity {
        let builder = AssumeRoleProvider::builder(&role_arn).session_name("flapwatch").configure(&self.settings);
        let provider = external_id.into_iter().fold(builder, |builder, id| builder.external_id(id)).build().await;
        Identity { provider: SharedCredentialsProvider::new(provider), role: Some(role_arn), last: Mutex::default() }
    }
}

fn without_metadata(region: Region) -> CredentialsProviderChain {
    let config = ProviderConfig::without_region().with_region(Some(region));
    let refused = || {
        provide_credentials_fn(|| async {
            Err(CredentialsError::invalid_configuration("that source needs an [aws] table"))
        })
    };
    let profile = ProfileFileCredentialsProvider::builder().configure(&config);
    let profile =
        profile.with_custom_provider("Ec2InstanceMetadata", refused()).with_custom_provider("EcsContainer", refused());
    CredentialsProviderChain::first_try("Environment", EnvironmentVariableCredentialsProvider::new())
        .or_else("Profile", profile.build())
        .or_else("WebIdentityToken", WebIdentityTokenCredentialsProvider::builder().configure(&config).build())
}

impl Identity {
    pub async fn credentials(&self) -> Result<Credentials, Failure> {
        let mut last = self.last.lock().await;
        let fresh = match last.take().filter(|(until, _)| clock::now() < *until) {
            Some(fresh) => fresh,
            None => {
                let fetched = self.fetch().await;
                let end = fetched.as_ref().ok().and_then(Credentials::expiry);
                let lifetime = end.and_then(|end| end.duration_since(clock::now().utc().into()).ok());
                (clock::now() + lifetime.map_or(REUSE, |lifetime| lifetime.saturating_sub(MARGIN)), fetched)
            }
        };
        last.insert(fresh).1.clone()
    }

    async fn fetch(&self) -> Result<Credentials, Failure> {
        let fetch = async { anyhow::Ok(tokio::time::timeout(PATIENCE, self.provider.provide_credentials()).await??) };
        fetch.await.map_err(|error| {
            let whole = format!("{error:#}");
            // STS's own message can quote the request with its session token, and a program's output can hold anything.
            let own_words =
                ["service error", "Stderr"].iter().filter_map(|start| whole.find(start)).min().unwrap_or(whole.len());
            let why: String = whole[..own_words].trim_end_matches([':', ' ']).chars().take(LONGEST_CAUSE).collect();
            if let Some(role) = &self.role {
                let is_refused = whole.contains("AccessDenied");
                let (kind, why) = if is_refused {
                    (FailureKind::Refused, refusal_in(&whole).unwrap_or("access is denied".into()))
                } else {
                    (FailureKind::Invalid, why)
                };
                return Failure::new(kind, format!("cannot assume {role}: {why}"));
            }
            let advice = match variable(&["AWS_PROFILE"]) {
                Some(name) => format!("check the profile `{name}`, and for SSO run `aws sso login`"),
                None => "set AWS_ACCESS_KEY_ID or AWS_PROFILE".to_owned(),
            };
            Failure::lasting(format!("no AWS credentials ({why}); {advice}"))
        })
    }
}

/// Only the name of the action is taken from STS's message, as the rest can quote the request.
fn refusal_in(message: &str) -> Option<String> {
    let rest = message.split_once("not authorized to perform: sts:")?.1;
    let action: String = rest.chars().take_while(char::is_ascii_alphabetic).take(40).collect();
    Some(format!("STS does not allow sts:{action}"))
}
