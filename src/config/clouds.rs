use std::num::NonZeroU32;

use serde::{Deserialize, Deserializer};
use url::Url;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gcp {
    pub projects: Vec<String>,
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: String,
    pub reads_per_minute: NonZeroU32,
    pub audit: bool,
}

impl Default for Gcp {
    fn default() -> Self {
        Self {
            projects: Vec::new(),
            endpoint: "https://{service}.googleapis.com".into(),
            reads_per_minute: const { NonZeroU32::new(300).unwrap() },
            audit: true,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Azure {
    pub subscriptions: Vec<String>,
    pub credential: Option<String>,
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: String,
}

impl Default for Azure {
    fn default() -> Self {
        Self { subscriptions: Vec::new(), credential: None, endpoint: "https://management.azure.com".into() }
    }
}

fn endpoint<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    match Url::parse(&text.replace("{service}", "service")) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.trim_end_matches('/').to_owned()),
        _ => Err(serde::de::Error::custom("expected an endpoint that starts with https:// or http://")),
    }
}
