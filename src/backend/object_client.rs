//! A client for each bucket, from the variables that Terraform's own backend takes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{CredentialProvider, ObjectStore, RetryConfig};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use quick_cache::sync::Cache;

use super::aws::AwsIdentity;
use super::bucket::{Client, Store};
use super::object_http::Connector;
use super::{Bucket, Service};
use crate::cloud::Tables;
use crate::cloud::aws::{Session, Sources};
use crate::cloud::azure::{Auth as AzureAuth, Environment};
use crate::cloud::google::{Auth as GoogleAuth, QUOTA_PROJECT};
use crate::net::{self, Failure, content_or_file, variable};

pub struct Clients {
    built: Cache<Bucket, Arc<Client>>,
    /// By the region that a `[[state]]` sets.
    aws: Cache<Option<String>, Arc<Session>>,
    google: Arc<Identity<GoogleAuth>>,
    azure: Arc<Identity<AzureAuth>>,
    google_endpoint: String,
    azure_endpoint: String,
}

impl Clients {
    pub fn new(config: &Tables) -> Self {
        Self {
            built: Cache::new(1000),
            aws: Cache::new(100),
            google: Arc::new(Identity(GoogleAuth::for_states())),
            azure: Arc::new(Identity(AzureAuth::for_states(&config.azure))),
            google_endpoint: config.gcp.endpoint.replace("{service}", "storage"),
            azure_endpoint: config.azure.endpoint.clone(),
        }
    }

    pub async fn of(&self, bucket: &Bucket) -> Result<Arc<dyn ObjectStore>, Failure> {
        Ok(self.client(bucket).await?.store())
    }

    pub async fn client(&self, bucket: &Bucket) -> Result<Arc<Client>, Failure> {
        let build = async {
            match &bucket.service {
                Service::Gcs => self.gcs(bucket),
                Service::S3 { region, .. } => s3(bucket, self.aws_session(region).await),
                Service::Azure { account } => self.blobs(bucket, account),
            }
        };
        // A login is large, and would take room on the stack in each caller.
        self.built.get_or_insert_async(bucket, Box::pin(build)).await.map_err(Failure::lasting)
    }

    pub async fn aws_session(&self, region: &Option<String>) -> Arc<Session> {
        let new = async {
            Ok::<_, std::convert::Infallible>(Arc::new(Session::new(Sources::All, region.clone(), None).await))
        };
        let Ok(session) = self.aws.get_or_insert_async(region, Box::pin(new)).await;
        session
    }

    fn gcs(&self, bucket: &Bucket) -> anyhow::Result<Arc<Client>> {
        let custom = || variable(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]);
        let endpoint = bucket.endpoint.clone().or_else(custom).unwrap_or_else(|| self.google_endpoint.clone());
        // Terraform's documentation ends the endpoint in the JSON API's path, and states are read through the XML API.
        let base = endpoint.trim_end_matches('/').trim_end_matches("/storage/v1/b").trim_end_matches("/storage/v1");
        let payer =
            self.google.0.quota_project().map(|project| (HeaderName::from_static(QUOTA_PROJECT), project.clone()));
        let connector = Connector::new("Key", payer.into_iter().collect(), google_encryption()?)?;
        let builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name(&bucket.name)
            .with_base_url(base)
            .with_credentials(self.google.clone())
            .with_http_connector(connector.clone());
        let objects = net::url(base, ["storage", "v1", "b", &bucket.name, "o"])?;
        Ok(Client::new(Store::Gcs(builder.with_retry(retry()).build()?.into(), objects), connector))
    }

    fn blobs(&self, bucket: &Bucket, account: &str) -> anyhow::Result<Arc<Client>> {
        let builder = MicrosoftAzureBuilder::new().with_account(account).with_container_name(&bucket.name);
        let builder = match (variable(&["ARM_ACCESS_KEY"]), variable(&["ARM_SAS_TOKEN"])) {
            (Some(key), _) => builder.with_access_key(key),
            (None, Some(signature)) => builder.with_config(AzureConfigKey::SasKey, signature),
            (None, None) => builder.with_credentials(self.azure.clone()),
        };
        let endpoint = match &bucket.endpoint {
            Some(endpoint) => endpoint.clone(),
            None => Environment::of_endpoint(&self.azure_endpoint)?.blob_endpoint(account),
        };
        let connector = Connector::new("Name", HeaderMap::new(), HeaderMap::new())?;
        let container = net::url(&endpoint, [&bucket.name])?;
        let store =
            builder.with_endpoint(endpoint).with_http_connector(connector.clone()).with_retry(retry()).build()?;
        Ok(Client::new(Store::Azure { store: store.into(), container, account: account.to_owned() }, connector))
    }
}

fn google_encryption() -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let Some(given) = variable(&["GOOGLE_ENCRYPTION_KEY"]) else { return Ok(headers) };
    let key = content_or_file(&given)?;
    let bytes = BASE64_STANDARD.decode(key.expose_secret()).ok().filter(|bytes| bytes.len() == 32);
    let bytes = bytes.context("GOOGLE_ENCRYPTION_KEY is neither 32 bytes in base64 nor a file that holds them")?;
    let mut key = HeaderValue::try_from(key.expose_secret())?;
    key.set_sensitive(true);
    headers.insert("x-goog-encryption-algorithm", HeaderValue::from_static("AES256"));
    headers.insert("x-goog-encryption-key", key);
    headers.insert("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(bytes)).try_into()?);
    Ok(headers)
}

fn s3(bucket: &Bucket, session: Arc<Session>) -> anyhow::Result<Arc<Client>> {
    let builder = AmazonS3Builder::from_env().with_bucket_name(&bucket.name).with_region(&session.region);
    let given = bucket.endpoint.clone().or_else(|| variable(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT"]));
    let builder = match (given, session.fips_bucket_url(&bucket.name, &session.region)) {
        (Some(endpoint), _) => builder.with_config(AmazonS3ConfigKey::S3Endpoint, endpoint),
        (None, Some(own)) => builder.with_endpoint(own).with_virtual_hosted_style_request(true),
        _ if builder.get_config_value(&AmazonS3ConfigKey::Endpoint).is_some() => builder,
        // The library knows only the commercial partition's hosts.
        _ if session.is_commercial() => builder,
        _ => builder.with_endpoint(session.endpoint("s3").unwrap_or_else(|| session.public_url("s3", &session.region))),
    };
    let region = session.region.clone();
    let mut builder = builder.with_credentials(Arc::new(AwsIdentity(session)));
    if let Some(key) = variable(&["AWS_SSE_CUSTOMER_KEY"]) {
        builder = builder.with_ssec_encryption(key);
    }
    let connector = Connector::new("Key", HeaderMap::new(), HeaderMap::new())?;
    let store = builder.with_http_connector(connector.clone()).with_retry(retry()).build()?;
    Ok(Client::new(Store::S3 { store: store.into(), region }, connector))
}

fn retry() -> RetryConfig {
    RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(20), ..RetryConfig::default() }
}

/// Gives the library the identity that the cloud's reader has.
struct Identity<T>(T);

impl<T> std::fmt::Debug for Identity<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Identity")
    }
}

pub(super) fn refused(failure: Failure) -> object_store::Error {
    object_store::Error::Generic { store: "credentials", source: failure.into() }
}

#[async_trait::async_trait]
impl CredentialProvider for Identity<GoogleAuth> {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        Ok(Arc::new(GcpCredential { bearer: self.0.token().await.map_err(refused)? }))
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Identity<AzureAuth> {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        Ok(Arc::new(AzureCredential::BearerToken(self.0.token().await.map_err(refused)?)))
    }
}
