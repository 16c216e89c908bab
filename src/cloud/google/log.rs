//! Searching the Admin Activity log.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::client::{Google, LOGGING};
use super::log_entry::{METHODS, change};
use crate::cloud::reader::SEARCH;
use crate::history::LogEntry;
use crate::model::{Scope, Time};
use crate::net::{self, Pages};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Query<'a> {
    resource_names: &'a [&'a str],
    filter: &'a str,
    order_by: &'a str,
    page_size: u32,
    #[serde(skip_serializing_if = "String::is_empty")]
    page_token: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    /// Each is parsed alone, so that an odd one costs only itself.
    entries: Vec<Box<RawValue>>,
    next_page_token: String,
}

/// The project, folder or organization whose log holds a scope's entries.
pub fn log_of(scope: &Scope) -> Option<String> {
    let (_, path) = scope.host_and_path()?;
    let mut parts = path.split('/');
    let (collection, name) = (parts.next()?, parts.next().filter(|name| *name != "-")?);
    let has_log = matches!(collection, "projects" | "folders" | "organizations" | "billingAccounts");
    has_log.then(|| format!("{collection}/{name}"))
}

impl Google {
    pub async fn search_logs(&self, logs: &[&str], since: Time) -> Pages<(Scope, LogEntry)> {
        let methods = METHODS.map(|method| format!("protoPayload.methodName:\"{method}\"")).join(" OR ");
        let filter =
            &format!("log_id(\"cloudaudit.googleapis.com/activity\") AND ({methods}) AND timestamp>=\"{since}\"");
        let page = |page_token| async move {
            let query = Query { resource_names: logs, filter, order_by: "timestamp desc", page_size: 200, page_token };
            let (page, _): (Page, _) = self
                .call(SEARCH, LOGGING, &["v2", "entries:list"], |client, url| client.post(url).json(&query))
                .await?;
            // An empty page with a token means that the search goes on.
            let next = Some(page.next_page_token).filter(|token| !token.is_empty());
            Ok((page.entries.iter().filter_map(|entry| change(entry.get())).collect(), next))
        };
        net::pages(String::new(), page).await
    }
}
