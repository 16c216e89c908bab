//! Reads from clouds, and nothing else: no call here writes.

mod azure;
pub mod gcp;
mod pace;

pub use azure::{Auth as AzureAuth, Azure};
pub use gcp::{Auth as GoogleAuth, Gcp};
pub use pace::Ledger;

use std::time::Duration;

use crate::config::Config;
use crate::history::LogEntry;
use crate::model::{Health, NotChecked, Policy, Role, Scope, SourceId, SourceType, Time};
use crate::net::{Failure, Http};

/// How long a call may take. A log's search is slow.
const BRIEF: Duration = Duration::from_secs(15);
const SEARCH: Duration = Duration::from_secs(90);

/// The answer about one reader: a scope whose read may cover others.
pub struct Reading {
    /// When the attempt that succeeded began.
    pub at: Time,
    /// None when the scope no longer exists. A covered scope that is left out has no grants.
    pub policies: Option<Vec<(Scope, Policy)>>,
    pub role_names: Vec<(Role, String)>,
}

impl Reading {
    fn gone(at: Time) -> Self {
        Self { at, policies: None, role_names: Vec::new() }
    }
}

pub struct Clouds {
    pub gcp: Gcp,
    pub azure: Azure,
}

/// The scope to read in order to learn this one's policy; None where there is no live reader.
pub fn reader_of(scope: &Scope) -> Option<Scope> {
    if scope.is_azure() { azure::reader_of(scope) } else { gcp::can_read(scope).then(|| scope.clone()) }
}

/// A kind of read that the first release did not make. An upgrade must bring no new error, so until such a read has
/// succeeded on a scope, its failure there is only a gap.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OptionalRead {
    /// The kind of object.
    pub what: String,
    /// What to grant and to enable.
    pub needs: String,
}

impl OptionalRead {
    pub fn of(reader: &Scope) -> Option<Self> {
        gcp::optional_read(reader)
    }

    /// For a source whose failure is only a gap.
    pub fn excusing(id: &SourceId, health: &Health) -> Option<Self> {
        let is_untried = id.r#type == SourceType::Scope && health.last_success.is_none();
        is_untried.then(|| Self::of(&Scope::from_canonical(&id.name))).flatten()
    }

    pub fn gap(&self, count: usize, failure: &str) -> NotChecked {
        let why =
            format!("only what the states show is found; a live read needs {}. The answer was: {failure}", self.needs);
        NotChecked::new(&self.what, count, &why)
    }
}

impl Clouds {
    pub const LOGS_IN_A_CALL: usize = 100;

    pub fn new(config: &Config, http: &Http) -> Self {
        Self::with(config, http, GoogleAuth::for_policies(), AzureAuth::for_assignments(&config.azure))
    }

    /// With this token, whatever the environment holds.
    pub fn with_token(config: &Config, http: &Http, token: &str) -> Self {
        Self::with(config, http, GoogleAuth::with_token(token), AzureAuth::with_token(&config.azure, token))
    }

    fn with(config: &Config, http: &Http, google: GoogleAuth, azure: AzureAuth) -> Self {
        let http = http.patient();
        Self { gcp: Gcp::new(&config.gcp, http.clone(), google), azure: Azure::new(&config.azure, http, azure) }
    }

    /// Before the first call.
    pub fn share_quota(&self, ledger: std::sync::Arc<dyn Ledger>) {
        for paces in [&self.gcp.paces, &self.azure.paces] {
            paces.ledger.get_or_init(|| ledger.clone());
        }
    }

    pub async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        if reader.is_azure() { self.azure.read(reader).await } else { self.gcp.read(reader).await }
    }

    /// The audit log that holds a reader's changes, if it is known and wanted.
    pub fn log_of(&self, reader: &Scope) -> Option<String> {
        if reader.is_azure() { self.azure.log_of(reader) } else { self.gcp.log_of(reader) }
    }

    /// Logs of one group can be asked for in one call. Each of Azure's is a group of its own.
    pub fn log_group(log: &str) -> Option<&str> {
        log.starts_with('/').then_some(log)
    }

    pub async fn log_entries(&self, logs: &[String], since: Time) -> Result<Vec<(Scope, LogEntry)>, Failure> {
        match logs.first().and_then(|log| Self::log_group(log)) {
            Some(log) => self.azure.log_entries(log, since).await,
            None => self.gcp.log_entries(logs, since).await,
        }
    }
}
