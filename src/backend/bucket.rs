//! One bucket's client. The library that reads buckets lists no versions, so those requests are made here, and it signs them.

use std::sync::Arc;
use std::time::Duration;

use object_store::ObjectStore;
use object_store::aws::{AmazonS3, AwsAuthorizer};
use object_store::azure::{AzureAuthorizer, MicrosoftAzure};
use object_store::client::{HttpRequest, HttpRequestBody};
use object_store::gcp::GoogleCloudStorage;
use object_store::path::Path;
use object_store::signer::Signer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use url::Url;

use super::object::failure;
use super::object_http::Connector;
use crate::net::{self, Failure, ServiceError};

/// As a signature spells a query. A form's `+` for a space would be another key.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub enum Store {
    /// With the URL of its objects in the JSON API.
    Gcs(Arc<GoogleCloudStorage>, Url),
    S3 {
        store: Arc<AmazonS3>,
        region: String,
    },
    Azure {
        store: Arc<MicrosoftAzure>,
        container: Url,
        account: String,
    },
}

pub struct Client {
    store: Store,
    connector: Connector,
}

impl Client {
    pub fn new(store: Store, connector: Connector) -> Arc<Self> {
        Arc::new(Self { store, connector })
    }

    pub fn store(&self) -> Arc<dyn ObjectStore> {
        match &self.store {
            Store::Gcs(store, _) => store.clone(),
            Store::S3 { store, .. } => store.clone(),
            Store::Azure { store, .. } => store.clone(),
        }
    }

    /// One page of the listing that this query asks for.
    pub async fn list(&self, query: &[(&str, String)]) -> Result<Vec<u8>, Failure> {
        // The rest of the body is not kept, as it can quote the credentials.
        let code = |body: &[u8]| {
            let body = String::from_utf8_lossy(body);
            Some(ServiceError::of_code(body.split_once("<Code>")?.1.split_once("</Code>")?.0))
        };
        net::retry(|| async { net::bytes(net::send(self.signed(query).await?, code).await?).await }).await
    }

    pub async fn list_xml<T: DeserializeOwned>(&self, query: &[(&str, String)]) -> Result<T, Failure> {
        quick_xml::de::from_reader(&self.list(query).await?[..])
            .map_err(|_| Failure::passing("the answer is not the expected XML"))
    }

    async fn signed(&self, query: &[(&str, String)]) -> Result<RequestBuilder, Failure> {
        let pairs = query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED)));
        let query = Vec::from_iter(pairs).join("&");
        let unsigned = |mut url: Url| {
            url.set_query(Some(&query));
            let mut request = HttpRequest::new(HttpRequestBody::empty());
            *request.uri_mut() = url.as_str().parse().map_err(Failure::lasting)?;
            Ok::<_, Failure>(request)
        };
        let get = |request: HttpRequest| {
            self.connector.client.get(request.uri().to_string()).headers(request.headers().clone())
        };
        Ok(match &self.store {
            Store::Gcs(store, objects) => {
                let credential = store.credentials().get_credential().await.map_err(failure)?;
                get(unsigned(objects.clone())?).bearer_auth(&credential.bearer)
            }
            Store::S3 { store, region } => {
                // Only in this way does the library tell the bucket's URL. It calls nobody.
                let bucket = store.signed_url(Method::GET, &Path::default(), Duration::from_secs(1)).await;
                let mut request = unsigned(bucket.map_err(failure)?)?;
                let credential = store.credentials().get_credential().await.map_err(failure)?;
                AwsAuthorizer::new(&credential, "s3", region).try_authorize(&mut request, None).map_err(failure)?;
                get(request)
            }
            Store::Azure { store, container, account } => {
                let mut request = unsigned(container.clone())?;
                let credential = store.credentials().get_credential().await.map_err(failure)?;
                AzureAuthorizer::new(&credential, account).try_authorize(&mut request).map_err(failure)?;
                get(request)
            }
        })
    }
}
