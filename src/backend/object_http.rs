//! The HTTP client under the library that reads buckets. It makes up for what that library cannot be told to do.

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::path::Path;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use crate::net::Http;

/// Among the extensions of an answer about a blob that nobody holds.
#[derive(Clone)]
pub struct NotLeased;

#[derive(Clone, Debug)]
pub struct Connector {
    pub client: reqwest::Client,
    /// The element that holds a key in this service's listings.
    key_tag: &'static str,
    /// The headers that give a customer's encryption key, or none.
    encryption: HeaderMap,
}

impl Connector {
    /// The library's own client would follow a redirect, with keys and session tokens in its headers.
    pub fn new(key_tag: &'static str, always: HeaderMap, encryption: HeaderMap) -> reqwest::Result<Self> {
        let client = Http::default().builder().default_headers(always).no_gzip().build()?;
        Ok(Self { client, key_tag, encryption })
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Connector {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let is_listing = query.any(|pair| matches!(pair, "list-type=2" | "comp=list"));
        let mut response = self.client.call(request.clone()).await?;
        // An object that was written with a key refuses a read without it, and any other refuses a read with it.
        if response.status() == StatusCode::BAD_REQUEST && !self.encryption.is_empty() {
            request.headers_mut().extend(self.encryption.clone());
            response = self.client.call(request).await?;
        }
        if response.headers().get("x-ms-lease-status").is_some_and(|status| status == "unlocked") {
            response.extensions_mut().insert(NotLeased);
        }
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = with_encoded_keys(&String::from_utf8_lossy(&body.bytes().await?), self.key_tag);
        // These are the folders of a listing that does not go into them.
        let listing = with_encoded_keys(&listing, "Prefix");
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}

/// The library fails a whole listing on one key that it does not take for a path, such as `./terraform.tfstate`. So it
/// is given each key as one plain word.
fn with_encoded_keys(xml: &str, tag: &str) -> String {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let mut parts = xml.split(&open);
    let mut encoded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (key, rest) = part.split_at(part.find(&close).unwrap_or(0));
        let key = quick_xml::escape::unescape(key).unwrap_or(key.into());
        encoded.push_str(&open);
        encoded.extend(utf8_percent_encode(&key, NON_ALPHANUMERIC));
        encoded.push_str(rest);
    }
    encoded
}

/// The key of an object in a listing.
pub fn decoded_key(listed: &Path) -> String {
    percent_decode_str(listed.as_ref()).decode_utf8_lossy().into_owned()
}
