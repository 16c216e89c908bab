//! CloudTrail's events for IAM, within its two calls a second for each account.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Aws;
use super::call::Call;
use super::hosts::global_region;
use super::log_entry::{self, WRITES};
use super::names::Arn;
use crate::clock;
use crate::cloud::reader::SEARCH;
use crate::history::LogEntry;
use crate::model::{Scope, Time};
use crate::net::pace::per_second;
use crate::net::{self, Failure, Pages};

const TARGET: &str = "com.amazonaws.cloudtrail.v20131101.CloudTrail_20131101.LookupEvents";
const KEPT_FOR: Duration = Duration::from_hours(90 * 24);
/// A search by source has every read of IAM too. Past this many pages, one search for each kind of write costs less.
const PAGES_BY_SOURCE: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Lookup<'a> {
    lookup_attributes: [Attribute<'a>; 1],
    start_time: i64,
    max_results: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_token: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Attribute<'a> {
    attribute_key: &'a str,
    attribute_value: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    events: Vec<Event>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    #[serde(default)]
    cloud_trail_event: String,
}

impl Aws {
    pub async fn search_trail(&self, scope: &Scope, since: Time) -> Result<Pages<LogEntry>, Failure> {
        let (account, identity) =
            (Arn::of(scope).ok_or(Failure::lasting("no account"))?, self.identity_in(scope).await?);
        let pace = self.paces.of(&format!("cloudtrail {}", account.account), per_second(2));
        let call = self.call(identity.as_deref(), "cloudtrail", global_region(account.partition)).await;
        let (call, since) = (Call { timeout: SEARCH, pace: Some(&pace), ..call }, since.max(clock::now() - KEPT_FOR));
        let by_source = Attribute { attribute_key: "EventSource", attribute_value: "iam.amazonaws.com" };
        let (mut found, is_whole) = search(&call, by_source, since, PAGES_BY_SOURCE).await;
        if !is_whole && found.failure.is_none() {
            found.items.clear();
            for name in WRITES.iter().rev() {
                let by_name = Attribute { attribute_key: "EventName", attribute_value: name };
                found.items.extend(search(&call, by_name, since, usize::MAX).await.0.whole()?);
            }
        }
        Ok(in_order(found))
    }
}

/// Newest first. Says whether it came to the end.
async fn search(call: &Call<'_>, attribute: Attribute<'_>, since: Time, most_pages: usize) -> (Pages<LogEntry>, bool) {
    let is_whole = &AtomicBool::new(false);
    let page = |(number, next_token): (usize, Option<String>)| async move {
        let lookup =
            Lookup { lookup_attributes: [attribute], start_time: since.utc().timestamp(), max_results: 50, next_token };
        let page: Page = call.json(TARGET, &lookup).await?;
        let next = page.next_token.filter(|token| !token.is_empty());
        is_whole.store(next.is_none(), Ordering::Relaxed);
        let entries = page.events.iter().filter_map(|event| log_entry::parse(&event.cloud_trail_event)).collect();
        Ok((entries, next.filter(|_| number < most_pages).map(|token| (number + 1, Some(token)))))
    };
    (net::pages((1, None), page).await, is_whole.load(Ordering::Relaxed))
}

/// CloudTrail gives whole seconds. The events of one second keep the answer's order, a microsecond apart.
fn in_order(mut found: Pages<LogEntry>) -> Pages<LogEntry> {
    found.items.reverse();
    found.items.sort_by_key(|entry| entry.at);
    // The rest of the oldest second may be on the page that failed.
    if let Some(oldest) = found.items.first().map(|entry| entry.at).filter(|_| found.failure.is_some()) {
        found.items.retain(|entry| entry.at > oldest);
    }
    for same_second in found.items.chunk_by_mut(|a, b| a.at == b.at) {
        same_second.iter_mut().zip(0..).for_each(|(entry, place)| entry.at = entry.at + Duration::from_micros(place));
    }
    found
}
