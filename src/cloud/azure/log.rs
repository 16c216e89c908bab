//! The Activity Log. Each change is two events, and each holds half of the story.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::Azure;
use super::names::{ACCESS_POLICIES, VAULTS, scope};
use super::read::Assignment;
use crate::clock;
use crate::cloud::reader::SEARCH;
use crate::history::{LogEntry, Logged};
use crate::model::{Actor, Delta, Scope, Time, digest};
use crate::net::Pages;

/// A query that reaches further back is refused.
const KEPT: Duration = Duration::from_hours(89 * 24);
const ASSIGNMENTS: &str = "/providers/microsoft.authorization/roleassignments/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    event_timestamp: Time,
    operation_id: Option<String>,
    operation_name: Word,
    status: Word,
    caller: Option<String>,
    resource_id: Option<String>,
    properties: Option<Bodies>,
}

#[derive(Default, Deserialize)]
struct Word {
    value: Option<String>,
}

#[derive(Deserialize)]
struct Bodies {
    requestbody: Option<String>,
    #[serde(rename = "responseBody")]
    response_body: Option<String>,
}

impl Word {
    fn is(&self, word: &str) -> bool {
        self.value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case(word))
    }
}

impl Event {
    fn assignment(&self) -> Option<Assignment> {
        let bodies = self.properties.as_ref()?;
        [&bodies.response_body, &bodies.requestbody]
            .into_iter()
            .flatten()
            .find_map(|body| serde_json::from_str(body).ok())
    }

    fn operation(&self) -> (Option<&str>, Option<String>) {
        (self.operation_id.as_deref(), self.resource_id.as_ref().map(|id| id.to_lowercase()))
    }

    /// It tells who wrote a vault's access policies, and not what changed.
    fn vault_write(&self) -> Option<(Scope, LogEntry)> {
        let names = ["Microsoft.KeyVault/vaults/write", "Microsoft.KeyVault/vaults/accessPolicies/write"];
        if !self.status.is("Succeeded") || !names.iter().any(|name| self.operation_name.is(name)) {
            return None;
        }
        let id = self.resource_id.as_ref()?.to_lowercase();
        let vault = id.split(&format!("{ACCESS_POLICIES}/")).next()?;
        let id = digest(&format!("{id} {:?}", self.operation_id));
        let entry =
            LogEntry { fetched: None, id, at: self.event_timestamp, actor: self.actor(), effect: Logged::Unknown };
        Some((scope(&format!("{vault}{ACCESS_POLICIES}")), entry))
    }

    /// The log has no user agent.
    fn actor(&self) -> Option<Actor> {
        self.caller.clone().map(|principal| Actor { principal, via: None, client: None, name: None })
    }

    fn change(&self, started: Option<&Self>) -> Option<(Scope, LogEntry)> {
        let is_write = self.operation_name.is("Microsoft.Authorization/roleAssignments/write");
        if !self.status.is("Succeeded")
            || !(is_write || self.operation_name.is("Microsoft.Authorization/roleAssignments/delete"))
        {
            return None;
        }
        let id = self.resource_id.as_ref()?.to_lowercase();
        let grants = Vec::from_iter(
            self.assignment().or_else(|| started?.assignment()).map(|assignment| assignment.properties.grant()),
        );
        // The other half may come later, and then makes an entry of its own.
        let entry_id = digest(&format!("{id} {:?} {is_write} {}", self.operation_id, grants.len()));
        let effect = match (grants.is_empty(), is_write) {
            (true, _) => Logged::Unknown,
            (false, true) => Logged::Delta(Delta { added: grants, removed: Vec::new() }),
            (false, false) => Logged::Delta(Delta { added: Vec::new(), removed: grants }),
        };
        Some((
            scope(id.rsplit_once(ASSIGNMENTS)?.0),
            LogEntry { fetched: None, id: entry_id, at: self.event_timestamp, actor: self.actor(), effect },
        ))
    }
}

impl Azure {
    /// A search takes one resource provider, so the vaults of a subscription are a log of their own.
    pub async fn search_log(&self, log: &str, since: Time) -> Pages<(Scope, LogEntry)> {
        let (log, provider) =
            log.strip_suffix(VAULTS).map_or((log, "Microsoft.Authorization"), |own| (own, "Microsoft.KeyVault"));
        let (now, version) =
            (clock::now(), if log.starts_with("/subscriptions/") { "2015-04-01" } else { "2017-03-01-preview" });
        let filter = format!("eventTimestamp ge '{}' and resourceProvider eq '{provider}'", since.max(now - KEPT));
        let url = self.url(
            log,
            "providers/Microsoft.Insights/eventtypes/management/values",
            &[("api-version", version), ("$filter", &filter)],
        );
        let Pages { items, failure } = match url {
            Ok(url) => self.list::<Box<RawValue>>(SEARCH, url).await,
            Err(failure) => Pages::failed(failure),
        };
        // Each is parsed alone, so that an odd one costs only itself.
        let events: Vec<Event> = items.iter().filter_map(|event| serde_json::from_str(event.get()).ok()).collect();
        let started: HashMap<_, _> =
            events.iter().filter(|event| event.status.is("Started")).map(|event| (event.operation(), event)).collect();
        let changes = events
            .iter()
            .filter_map(|event| event.change(started.get(&event.operation()).copied()).or_else(|| event.vault_write()));
        Pages { items: changes.collect(), failure }
    }
}
