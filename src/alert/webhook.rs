//! Standard Webhooks.

use std::time::Duration;

use anyhow::bail;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::notifier::Notifier;
use crate::clock;
use crate::model::FailureKind;
use crate::net::{self, Failure, Http};
use crate::store::outbox::Outgoing;

const SHORTEST_KEY: usize = 16;

pub struct Signer(Vec<standardwebhooks::Webhook>);

impl Signer {
    /// Several keys, separated by spaces, all sign: that is how a key is rotated.
    pub fn new(secrets: &SecretString) -> anyhow::Result<Self> {
        let key = |secret: &str| match BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")) {
            Ok(key) if key.len() >= SHORTEST_KEY => Ok(standardwebhooks::Webhook::from_bytes(key)?),
            _ => bail!(
                "its secret must be {SHORTEST_KEY} bytes or more in base64: try `echo whsec_$(openssl rand -base64 32)`"
            ),
        };
        Ok(Self(secrets.expose_secret().split_whitespace().map(key).collect::<anyhow::Result<_>>()?))
    }

    fn sign(&self, id: &str, timestamp: i64, body: &str) -> Result<String, Failure> {
        let signatures: Result<Vec<_>, _> = self.0.iter().map(|key| key.sign(id, timestamp, body.as_bytes())).collect();
        Ok(signatures.map_err(Failure::lasting)?.join(" "))
    }
}

pub struct Webhook {
    pub http: Http,
    pub url: Url,
    pub signer: Option<Signer>,
}

#[async_trait::async_trait]
impl Notifier for Webhook {
    fn most_at_once(&self) -> i64 {
        1
    }

    async fn send(&self, messages: &[Outgoing]) -> Result<(), Failure> {
        for message in messages {
            self.post(&message.id, &message.body).await?;
        }
        Ok(())
    }

    fn is_closed_by(&self, failure: &Failure) -> bool {
        failure.kind == FailureKind::Gone
    }

    async fn test(&self) -> Result<(), Failure> {
        let now = clock::now();
        self.post(
            &format!("msg_test{}", now.micros()),
            &format!(r#"{{"type":"test","timestamp":"{now}","data":{{}}}}"#),
        )
        .await
    }
}

impl Webhook {
    async fn post(&self, id: &str, body: &str) -> Result<(), Failure> {
        let timestamp = clock::now().utc().timestamp();
        let mut request = self.http.client()?.post(self.url.clone()).timeout(Duration::from_secs(15));
        request = request.header("webhook-id", id).header("webhook-timestamp", timestamp);
        if let Some(signer) = &self.signer {
            request = request.header("webhook-signature", signer.sign(id, timestamp, body)?);
        }
        // An error page may echo the URL, so its body is not kept.
        match net::send(request.header(CONTENT_TYPE, "application/json").body(body.to_owned()), |_| None).await {
            Err(failure) if failure.has_status(410) => {
                let advice = "the receiver asks for no more, so its messages wait until flapwatch is restarted";
                Err(Failure { kind: FailureKind::Gone, ..failure.advise(advice) })
            }
            answer => answer.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Signer;

    #[test]
    fn signs_with_the_decoded_key() {
        let signer = Signer::new(&"whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=".into()).unwrap();
        let body = r#"{"type":"drift.detected","timestamp":"2026-01-01T00:00:00Z","data":{"n":1}}"#;
        let signature = signer.sign("msg_0001", 1_767_225_600, body).unwrap();
        assert_eq!(signature, "v1,6gZDs4udhAaVDTH/iVd5FO7Mm/o+QHzmbkNqf4fF7CE=");
    }

    #[test]
    fn a_short_key_is_refused_and_not_quoted() {
        let error = Signer::new(&"whsec_aHVudGVyMg==".into()).err().unwrap().to_string();
        assert!(error.contains("16 bytes") && !error.contains("aHVudGVy"));
    }
}
