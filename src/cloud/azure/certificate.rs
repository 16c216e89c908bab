//! Logging in with a client's certificate. The library's own way would link OpenSSL, so this signs the assertion.

use anyhow::Context;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PSS_SHA256, RsaKeyPair};
use azure_core::error::ErrorKind;
use azure_core::http::ClientMethodOptions;
use azure_identity::ClientAssertion;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::credential::needed;
use crate::clock;
use crate::net::variable;

/// The content in base64, and then the paths.
pub const VARIABLES: &[&str] =
    &["ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PATH"];
const PASSWORD: &[&str] = &["ARM_CLIENT_CERTIFICATE_PASSWORD", "AZURE_CLIENT_CERTIFICATE_PASSWORD"];
const LIFETIME_IN_SECONDS: i64 = 300;

#[derive(Debug)]
pub struct Certificate {
    key: RsaKeyPair,
    thumbprint: String,
    client: String,
    token_url: String,
}

impl Certificate {
    pub fn of_variables(client: &str, token_url: String) -> anyhow::Result<Self> {
        let bundle = match variable(&VARIABLES[..1]) {
            Some(text) => BASE64_STANDARD
                .decode(text.replace(['\r', '\n'], ""))
                .ok()
                .context("ARM_CLIENT_CERTIFICATE is not base64")?,
            None => std::fs::read(needed(&VARIABLES[1..])?).context("cannot read ARM_CLIENT_CERTIFICATE_PATH")?,
        };
        let password = PASSWORD.iter().find_map(|name| std::env::var(name).ok()).unwrap_or_default();
        let store = KeyStore::from_pkcs12(&bundle, &password, Pkcs12ImportPolicy::Strict)
            .context("the certificate is no .pfx file, or ARM_CLIENT_CERTIFICATE_PASSWORD is wrong")?;
        let (_, chain) = store.private_key_chain().context("the .pfx file has no private key")?;
        let certificate = chain.certs().first().context("the .pfx file has no certificate")?;
        Ok(Self {
            key: RsaKeyPair::from_pkcs8(chain.key().as_der())
                .context("the certificate's key is not RSA of 2,048 bits or more")?,
            thumbprint: BASE64_URL.encode(Sha256::digest(certificate.as_der())),
            client: client.to_owned(),
            token_url,
        })
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Certificate {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        let now = clock::now().utc().timestamp();
        let header = json!({"alg": "PS256", "typ": "JWT", "x5t#S256": self.thumbprint});
        let claims = json!({
            "aud": self.token_url,
            "iss": self.client,
            "sub": self.client,
            "jti": azure_core::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + LIFETIME_IN_SECONDS,
        });
        let signed = [header, claims].map(|part| BASE64_URL.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PSS_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| azure_core::Error::with_message(ErrorKind::Credential, "the certificate's key cannot sign"))?;
        Ok(format!("{signed}.{}", BASE64_URL.encode(signature)))
    }
}
