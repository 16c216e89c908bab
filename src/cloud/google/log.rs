//! The Admin Activity log: who changed a policy, and with what.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::binding::Binding;
use super::client::{Google, LOGGING};
use super::route::Route;
use super::scope::{project_number, scope, with_project};
use crate::cloud::reader::SEARCH;
use crate::history::{LogEntry, Logged};
use crate::model::{Actor, Client, Condition, Delta, Scope, Time, digest};
use crate::net::{self, Failure};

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
    entries: Vec<Entry>,
    next_page_token: String,
}

/// Google leaves out whatever is empty.
macro_rules! sparse {
    ($(struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name { $($field: $type),* }
    )*};
}

sparse! {
    struct Entry { insert_id: String, timestamp: Time, resource: Monitored, proto_payload: Payload,
        split: Option<IgnoredAny> }
    struct Monitored { labels: std::collections::HashMap<String, String> }
    struct Payload {
        service_name: String,
        method_name: String,
        resource_name: String,
        status: Status,
        authentication_info: Caller,
        request_metadata: RequestMetadata,
        service_data: AuditData,
        metadata: AuditData,
        response: Option<Written>,
    }
    struct Status { code: i32 }
    struct Caller { principal_email: String, principal_subject: String,
        service_account_delegation_info: Vec<Delegation> }
    struct Delegation { first_party_principal: Caller, principal_subject: String }
    struct RequestMetadata { caller_supplied_user_agent: String }
    struct AuditData { policy_delta: Option<PolicyDelta> }
    struct PolicyDelta { binding_deltas: Vec<BindingDelta> }
    struct BindingDelta { action: String, role: String, member: String, condition: Option<Arc<Condition>> }
    struct Written { etag: Option<String>, bindings: Option<Vec<Binding>> }
}

/// The project, folder or organization whose log holds a scope's entries. A bucket's name does not tell.
pub fn log_of(scope: &Scope) -> Option<String> {
    let (_, path) = scope.host_and_path().filter(|(host, _)| *host != "storage.googleapis.com")?;
    let mut parts = path.split('/');
    let (collection, name) = (parts.next()?, parts.next().filter(|name| *name != "-")?);
    let has_log = matches!(collection, "projects" | "folders" | "organizations" | "billingAccounts");
    has_log.then(|| format!("{collection}/{name}"))
}

impl Google {
    pub async fn search_logs(&self, logs: &[&str], since: Time) -> Result<Vec<(Scope, LogEntry)>, Failure> {
        let filter = format!(
            "log_id(\"cloudaudit.googleapis.com/activity\") AND protoPayload.methodName:\"SetIam\" AND \
             timestamp>=\"{since}\""
        );
        let filter = &filter;
        let page = |page_token| async move {
            let query = Query { resource_names: logs, filter, order_by: "timestamp desc", page_size: 200, page_token };
            let (page, _): (Page, _) = self
                .call(SEARCH, LOGGING, &["v2", "entries:list"], |client, url| client.post(url).json(&query))
                .await?;
            // An empty page with a token means that the search goes on.
            let next = Some(page.next_page_token).filter(|token| !token.is_empty());
            Ok((page.entries.into_iter().filter_map(Entry::into_change).collect(), next))
        };
        net::all_pages(String::new(), page).await
    }
}

impl Entry {
    fn into_change(self) -> Option<(Scope, LogEntry)> {
        let scope = self.scope().filter(|scope| Route::of(scope).is_some())?;
        let payload = self.proto_payload;
        if payload.status.code != 0 || !payload.method_name.to_lowercase().contains("setiam") {
            return None;
        }
        let actor = payload.actor();
        let effect = match (payload.service_data.policy_delta.or(payload.metadata.policy_delta), payload.response) {
            (Some(delta), _) => Logged::Delta(delta.into()),
            // A part of a split entry has only a part of the policy.
            (None, Some(Written { etag, bindings }))
                if self.split.is_none() && (etag.is_some() || bindings.is_some()) =>
            {
                Logged::Policy(bindings.iter().flatten().flat_map(Binding::grants).collect())
            }
            _ => Logged::Unknown,
        };
        let id = digest(&format!("{scope} {} {}", self.timestamp.micros(), self.insert_id));
        Some((scope, LogEntry { id, at: self.timestamp, actor, effect }))
    }

    fn scope(&self) -> Option<Scope> {
        let (service, name) =
            (self.proto_payload.service_name.strip_suffix(".googleapis.com")?, &self.proto_payload.resource_name);
        let label = |key: &str| self.resource.labels.get(key);
        let path = match (service, &name.split('/').collect::<Vec<_>>()[..]) {
            ("storage", [_, _, "buckets", bucket]) => (*bucket).to_owned(),
            // An object's ACL is logged under the same method.
            ("storage", _) => return None,
            ("iam", [_, _, "serviceAccounts", _]) => {
                format!("projects/{}/serviceAccounts/{}", label("project_id")?, label("email_id")?.to_lowercase())
            }
            ("run", ["namespaces", project, collection, name]) => {
                format!("projects/{project}/locations/{}/{collection}/{name}", label("location")?)
            }
            _ => name.clone(),
        };
        let scope = scope(service, &path);
        Some(
            label("project_id")
                .filter(|_| project_number(&scope).is_some())
                .map_or(scope.clone(), |id| with_project(&scope, id)),
        )
    }
}

impl Caller {
    fn name(&self) -> Option<&String> {
        [&self.principal_email, &self.principal_subject].into_iter().find(|name| !name.is_empty())
    }
}

impl Payload {
    fn actor(&self) -> Option<Actor> {
        let first = self.authentication_info.service_account_delegation_info.first();
        let via = first.map(|first| first.first_party_principal.name().unwrap_or(&first.principal_subject));
        let client = match self.request_metadata.caller_supplied_user_agent.as_str() {
            "" => None,
            agent if agent.contains("terraform-provider-google") => Some(Client::Terraform),
            agent if agent.contains("google-cloud-sdk") || agent.contains("gcloud/") => Some(Client::Gcloud),
            agent if agent.starts_with("Mozilla/") => Some(Client::Console),
            _ => Some(Client::Other),
        };
        Some(Actor {
            principal: self.authentication_info.name()?.clone(),
            via: via.filter(|via| !via.is_empty()).cloned(),
            client,
        })
    }
}

impl From<PolicyDelta> for Delta {
    fn from(logged: PolicyDelta) -> Self {
        let mut delta = Self::default();
        for BindingDelta { action, role, member, condition } in logged.binding_deltas {
            let binding = Binding { role, condition, members: Some(vec![member]) };
            match action.as_str() {
                "ADD" => delta.added.extend(binding.grants()),
                "REMOVE" => delta.removed.extend(binding.grants()),
                _ => {}
            }
        }
        delta
    }
}
