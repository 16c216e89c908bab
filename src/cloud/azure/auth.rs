//! A token from the environment, or else from the credential that the config or the `ARM_*` variables choose.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use azure_core::credentials::TokenCredential;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Environment;
use super::config::{Config, Credential};
use super::credential::CLIENT;
use crate::net::{Failure, variable};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The CLI starts a process for each token, and a missing identity takes long to show.
const REUSE: Duration = Duration::from_secs(30);
const FOR_ASSIGNMENTS: &str = "AZURE_ACCESS_TOKEN";

pub struct Auth {
    given: Option<SecretString>,
    /// The variable that gives a token for this audience.
    variable: &'static str,
    config: Config,
    audience: String,
    /// The first that gave a token.
    credential: OnceLock<(Credential, Arc<dyn TokenCredential>)>,
    last: Mutex<Option<(Instant, Result<SecretString, Failure>)>>,
}

impl Auth {
    fn new(config: &Config, audience: &str, name: &'static str) -> Self {
        Self {
            given: variable(&[name]).map(Into::into),
            variable: name,
            config: config.clone(),
            audience: format!("{audience}/.default"),
            credential: OnceLock::new(),
            last: Mutex::default(),
        }
    }

    /// A token takes the place of whatever the environment holds.
    pub fn or_token(self, token: Option<&str>) -> Self {
        Self { given: token.map(Into::into).or(self.given), ..self }
    }

    pub fn for_graph(config: &Config, endpoint: &str) -> Self {
        Self::new(config, endpoint, "AZURE_GRAPH_TOKEN")
    }

    pub fn for_assignments(config: &Config) -> Self {
        Self::new(config, &config.endpoint, FOR_ASSIGNMENTS)
    }

    /// A token is for one service, so Resource Manager's is of no use here.
    pub fn for_states(config: &Config) -> Self {
        Self::new(config, "https://storage.azure.com", "AZURE_STORAGE_TOKEN")
    }

    pub async fn token(&self) -> Result<String, Failure> {
        if let Some(token) = &self.given {
            return Ok(token.expose_secret().to_owned());
        }
        let mut last = self.last.lock().await;
        let (at, token) = match last.take() {
            Some((at, token)) if at.elapsed() < REUSE => (at, token),
            _ => {
                let token = self.fetch().await;
                (Instant::now(), token)
            }
        };
        *last = Some((at, token.clone()));
        Ok(token?.expose_secret().to_owned())
    }

    async fn fetch(&self) -> Result<SecretString, Failure> {
        let (environment, mut reasons) = (Environment::of_endpoint(&self.config.endpoint)?, Vec::new());
        for kind in self.kinds() {
            match self.fetch_with(kind, environment).await {
                Ok(token) => return Ok(token),
                Err(why) => reasons.push(format!("\"{kind}\" ({why})")),
            }
        }
        Err(Failure::lasting(format!(
            "no Azure credentials of the kind {}; mend that, choose another `[azure] credential`, set {}, or pass --offline",
            reasons.join(" or "),
            self.variable
        )))
    }

    /// What to try, in order. Terraform falls back on the CLI, and a container has none but may have an identity.
    fn kinds(&self) -> Vec<Credential> {
        let known = self.credential.get().map(|(kind, _)| *kind);
        match known.or(self.config.credential).or_else(Credential::of_variables) {
            Some(chosen) => vec![chosen],
            // Whoever passes a token does not mean the machine's identity.
            None if variable(&[FOR_ASSIGNMENTS]).is_some() => vec![Credential::Cli],
            // The platform has given this process an identity, or the variable picks one.
            None if variable(&["IDENTITY_ENDPOINT"]).or_else(|| variable(CLIENT)).is_some() => {
                vec![Credential::Managed, Credential::Cli]
            }
            None => vec![Credential::Cli, Credential::Managed],
        }
    }

    async fn fetch_with(&self, kind: Credential, environment: Environment) -> anyhow::Result<SecretString> {
        let credential = match self.credential.get() {
            Some((_, known)) => known.clone(),
            None => kind.build(environment)?,
        };
        let token = tokio::time::timeout(TIMEOUT, credential.get_token(&[&self.audience], None)).await;
        let token = token.context("no token came in time")??;
        self.credential.get_or_init(|| (kind, credential));
        Ok(token.token.secret().into())
    }
}
