//! One call to an AWS service: signed, paced, and tried again where that may help.

use std::time::Duration;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{PayloadChecksumKind, SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::auth::{Identity, Session};
use super::names::is_plain;
use crate::clock;
use crate::model::FailureKind;
use crate::net::pace::Pace;
use crate::net::{self, Failure, Http, ServiceError};

const THROTTLING: [&str; 6] = [
    "Throttling",
    "ThrottlingException",
    "RequestLimitExceeded",
    "TooManyRequestsException",
    "SlowDown",
    "ProvisionedThroughputExceededException",
];
const BAD_CREDENTIALS: [&str; 7] = [
    "InvalidClientTokenId",
    "InvalidAccessKeyId",
    "UnrecognizedClientException",
    "ExpiredToken",
    "ExpiredTokenException",
    "SignatureDoesNotMatch",
    "InvalidSignatureException",
];

pub struct Call<'a> {
    pub http: &'a Http,
    pub session: &'a Session,
    pub identity: &'a Identity,
    pub service: &'static str,
    pub region: &'a str,
    pub timeout: Duration,
    pub pace: Option<&'a Pace>,
}

pub enum Answer {
    Body(Vec<u8>),
    /// The bucket is in this other region.
    Moved(String),
}

impl Call<'_> {
    /// For IAM and STS, which take a form and answer in XML.
    pub async fn form<T: DeserializeOwned>(&self, fields: &[(&str, &str)]) -> Result<T, Failure> {
        let body = serde_urlencoded::to_string(fields).map_err(Failure::lasting)?;
        let answer = self.post(&[("content-type", "application/x-www-form-urlencoded")], body.as_bytes()).await?;
        quick_xml::de::from_str(&String::from_utf8_lossy(&answer))
            .or(Err(Failure::passing("the answer is not the expected XML")))
    }

    pub async fn json<T: DeserializeOwned>(&self, target: &str, request: &impl Serialize) -> Result<T, Failure> {
        let version =
            if self.service == "dynamodb" { "application/x-amz-json-1.0" } else { "application/x-amz-json-1.1" };
        let body = serde_json::to_vec(request).map_err(Failure::lasting)?;
        net::parse(&self.post(&[("content-type", version), ("x-amz-target", target)], &body).await?)
    }

    pub async fn get(&self, bucket: &str, query: &str) -> Result<Answer, Failure> {
        let mut url = match self.session.fips_bucket_url(bucket, self.region).filter(|_| self.service == "s3") {
            Some(own) => net::url(&own, [""])?,
            None => net::url(&self.endpoint(), [bucket])?,
        };
        url.set_query(Some(query));
        self.send(Method::GET, &url, &[], &[]).await
    }

    async fn post(&self, headers: &[(&str, &str)], body: &[u8]) -> Result<Vec<u8>, Failure> {
        match self.send(Method::POST, &net::url(&self.endpoint(), [""])?, headers, body).await? {
            Answer::Body(body) => Ok(body),
            Answer::Moved(_) => Err(Failure::lasting("the endpoint is S3's")),
        }
    }

    fn endpoint(&self) -> String {
        self.session.endpoint(self.service).unwrap_or_else(|| self.session.public_url(self.service, self.region))
    }

    async fn send(&self, method: Method, url: &Url, headers: &[(&str, &str)], body: &[u8]) -> Result<Answer, Failure> {
        let attempt = async || {
            let credentials = self.identity.credentials().await?;
            let response = self.signed(credentials, &method, url, headers, body)?.send().await?;
            if response.status().is_success() {
                return Ok(Answer::Body(net::bytes(response).await?));
            }
            let region = response.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
            match region.filter(|region| *region != self.region && is_plain(region)) {
                Some(region) => Ok(Answer::Moved(region.to_owned())),
                None => Err(net::refusal(response, explain).await),
            }
        };
        net::retry(|| async {
            let Some(pace) = self.pace else { return attempt().await };
            pace.wait().await;
            pace.note(attempt().await)
        })
        .await
    }

    fn signed(
        &self,
        credentials: Credentials,
        method: &Method,
        url: &Url,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<RequestBuilder, Failure> {
        let (identity, mut settings) = (credentials.into(), SigningSettings::default());
        if self.service.starts_with("s3") {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let params = SigningParams::builder().identity(&identity).region(self.region).name(self.service);
        let params = params.time(clock::now().utc().into()).settings(settings).build().map_err(Failure::lasting)?;
        let signable =
            SignableRequest::new(method.as_str(), url.as_str(), headers.iter().copied(), SignableBody::Bytes(body));
        let signature = signable.and_then(|request| sign(request, &params.into())).map_err(Failure::lasting)?;
        let request =
            self.http.client()?.request(method.clone(), url.clone()).timeout(self.timeout).body(body.to_vec());
        let all = headers.iter().copied().chain(signature.output().headers());
        Ok(all.fold(request, |request, (name, value)| request.header(name, value)))
    }
}

/// Throttling and refusals are a 400 with a code, so the code decides.
fn explain(body: &[u8]) -> Option<ServiceError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Error {
        #[serde(alias = "__type")]
        code: Option<String>,
        #[serde(alias = "message")]
        message: Option<String>,
        error: Option<Box<Error>>,
    }
    let error: Error = serde_json::from_slice(body).ok().or_else(|| quick_xml::de::from_reader(body).ok())?;
    let Error { code, message, .. } = match error.error {
        Some(inner) => *inner,
        None => error,
    };
    let code = code?.rsplit('#').next()?.to_owned();
    let kind = match code.as_str() {
        code if THROTTLING.contains(&code) => Some(FailureKind::Throttled),
        code if BAD_CREDENTIALS.contains(&code) => Some(FailureKind::Unauthenticated),
        code if code.starts_with("AccessDenied") => Some(FailureKind::Refused),
        _ => None,
    };
    // Any other message can quote the request, and the session token with it.
    let message = message.filter(|_| kind == Some(FailureKind::Refused)).map(|message| format!(": {message}"));
    Some(ServiceError { words: format!("{code}{}", message.unwrap_or_default()), code: Some(code), kind })
}
