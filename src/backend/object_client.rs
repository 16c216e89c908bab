//! A client for each bucket, from the variables that Terraform's own backend takes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{ClientOptions, CredentialProvider, ObjectStore, RetryConfig};
use reqwest::header::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};

use super::{Bucket, Service};
use crate::cloud::Tables;
use crate::cloud::azure::Auth as AzureAuth;
use crate::cloud::google::Auth as GoogleAuth;
use crate::net::{Failure, Http, variable};
use crate::sync::lock;

pub struct Clients {
    built: Mutex<HashMap<Bucket, Arc<dyn ObjectStore>>>,
    google: Arc<Identity<GoogleAuth>>,
    azure: Arc<Identity<AzureAuth>>,
    google_endpoint: String,
}

impl Clients {
    pub fn new(config: &Tables) -> Self {
        Self {
            built: Mutex::default(),
            google: Arc::new(Identity(GoogleAuth::for_states())),
            azure: Arc::new(Identity(AzureAuth::for_states(&config.azure))),
            google_endpoint: config.gcp.endpoint.replace("{service}", "storage"),
        }
    }

    pub fn of(&self, bucket: &Bucket) -> Result<Arc<dyn ObjectStore>, Failure> {
        let mut built = lock(&self.built);
        if let Some(client) = built.get(bucket) {
            return Ok(client.clone());
        }
        let client = match &bucket.service {
            Service::Gcs => self.gcs(bucket),
            Service::S3 { region } => s3(bucket, region.clone()),
            Service::Azure { account } => self.blobs(bucket, account),
        };
        Ok(built.entry(bucket.clone()).or_insert(client.map_err(Failure::lasting)?).clone())
    }

    fn gcs(&self, bucket: &Bucket) -> anyhow::Result<Arc<dyn ObjectStore>> {
        let custom = || variable(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]);
        let endpoint = bucket.endpoint.clone().or_else(custom).unwrap_or_else(|| self.google_endpoint.clone());
        let mut headers = HeaderMap::new();
        if let Some(key) = variable(&["GOOGLE_ENCRYPTION_KEY"]) {
            let bytes =
                BASE64_STANDARD.decode(&key).map_err(|_| anyhow::anyhow!("GOOGLE_ENCRYPTION_KEY is not base64"))?;
            headers.insert("x-goog-encryption-algorithm", HeaderValue::from_static("AES256"));
            headers.insert("x-goog-encryption-key", key.try_into()?);
            headers.insert("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(bytes)).try_into()?);
        }
        let builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name(&bucket.name)
            .with_base_url(endpoint.trim_end_matches('/').trim_end_matches("/storage/v1"))
            .with_credentials(self.google.clone());
        Ok(Arc::new(builder.with_http_connector(Connector::new(headers)?).with_retry(retry()).build()?))
    }

    fn blobs(&self, bucket: &Bucket, account: &str) -> anyhow::Result<Arc<dyn ObjectStore>> {
        let builder = MicrosoftAzureBuilder::new().with_account(account).with_container_name(&bucket.name);
        let mut builder = match (variable(&["ARM_ACCESS_KEY"]), variable(&["ARM_SAS_TOKEN"])) {
            (Some(key), _) => builder.with_access_key(key),
            (None, Some(signature)) => builder.with_config(AzureConfigKey::SasKey, signature),
            (None, None) => builder.with_credentials(self.azure.clone()),
        };
        if let Some(endpoint) = &bucket.endpoint {
            builder = builder.with_endpoint(endpoint.clone());
        }
        Ok(Arc::new(builder.with_http_connector(Connector::new(HeaderMap::new())?).with_retry(retry()).build()?))
    }
}

fn s3(bucket: &Bucket, region: Option<String>) -> anyhow::Result<Arc<dyn ObjectStore>> {
    if variable(&["AWS_PROFILE"]).is_some() && variable(&["AWS_ACCESS_KEY_ID"]).is_none() {
        anyhow::bail!(
            "AWS profiles are not read; run `eval \"$(aws configure export-credentials --format env)\"` first"
        );
    }
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(&bucket.name);
    if let Some(endpoint) = bucket.endpoint.clone().or_else(|| variable(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT"])) {
        builder = builder.with_config(AmazonS3ConfigKey::S3Endpoint, endpoint);
    }
    if let Some(region) = region {
        builder = builder.with_region(region);
    }
    if let Some(key) = variable(&["AWS_SSE_CUSTOMER_KEY"]) {
        builder = builder.with_ssec_encryption(key);
    }
    Ok(Arc::new(builder.with_http_connector(Connector::new(HeaderMap::new())?).with_retry(retry()).build()?))
}

/// The library's own client would follow a redirect, with keys and session tokens in its headers.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl Connector {
    fn new(headers: HeaderMap) -> reqwest::Result<Self> {
        Http::default().builder().default_headers(headers).no_gzip().build().map(Self)
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

fn retry() -> RetryConfig {
    RetryConfig { max_retries: 4, retry_timeout: Duration::from_mins(1), ..RetryConfig::default() }
}

/// Gives the library the identity that the cloud's reader has.
struct Identity<T>(T);

impl<T> std::fmt::Debug for Identity<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Identity")
    }
}

fn refused(failure: Failure) -> object_store::Error {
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
