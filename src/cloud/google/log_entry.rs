//! One entry of the Admin Activity log: who changed a policy, and with what.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::audit_config;
use super::binding::{Binding, PolicyBody};
use super::family::Ask;
use super::route::Route;
use super::scope::{project_number, scope, with_project};
use crate::history::{LogEntry, Logged};
use crate::model::{Actor, Client, Condition, Delta, Policy, Scope, Time, digest};

/// Parts of the names of the methods that write a policy. An invited owner gets the role only by accepting.
pub const METHODS: [&str; 2] = ["SetIam", "AcceptProjectOwnership"];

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
        request: Option<Box<RawValue>>,
        response: Option<Box<RawValue>>,
    }
    struct Status { code: i32 }
    struct Caller { principal_email: String, principal_subject: String,
        service_account_delegation_info: Vec<Delegation> }
    struct Delegation { first_party_principal: Caller, principal_subject: String }
    struct RequestMetadata { caller_supplied_user_agent: String }
    struct AuditData { policy_delta: Option<PolicyDelta> }
    struct PolicyDelta { binding_deltas: Vec<BindingDelta>, audit_config_deltas: Vec<AuditDelta> }
    struct AuditDelta { action: String, service: String, log_type: String, exempted_member: String }
    struct BindingDelta { action: String, role: String, member: String, condition: Option<Arc<Condition>> }
    struct Request { policy: Option<PolicyBody>, update_mask: Option<String> }
}

/// None for an entry that is no successful write to a policy that flapwatch reads.
pub fn change(json: &str) -> Option<(Scope, LogEntry)> {
    let odd = |error: &serde_json::Error| tracing::warn!(column = error.column(), "an odd log entry was passed over");
    serde_json::from_str::<Entry>(json).inspect_err(odd).ok()?.into_change()
}

impl Entry {
    fn into_change(self) -> Option<(Scope, LogEntry)> {
        let scope = self.scope()?;
        let is_dataset = Route::of(&scope)?.family.ask == Ask::Dataset;
        let payload = self.proto_payload;
        let method = payload.method_name.to_lowercase();
        if payload.status.code != 0 || !METHODS.iter().any(|part| method.contains(&part.to_lowercase())) {
            return None;
        }
        // A part of a split entry has only a part of the policy.
        let (actor, policy) = (payload.actor(), payload.policy().filter(|_| self.split.is_none()));
        let effect = match payload.service_data.policy_delta.or(payload.metadata.policy_delta) {
            // The log spells a dataset's members in yet another way, so only its actor is taken.
            _ if is_dataset => Logged::Unknown,
            Some(delta) => Logged::Delta(delta.into()),
            None => policy.map_or(Logged::Unknown, Logged::Policy),
        };
        let id = digest(&format!("{scope} {} {}", self.timestamp.micros(), self.insert_id));
        Some((scope, LogEntry { fetched: None, id, at: self.timestamp, actor, effect }))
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
    /// The policy that was written. Cloud KMS and some others log the request alone.
    fn policy(&self) -> Option<Policy> {
        let has_audit_configs = self.service_name.starts_with(audit_config::SERVICE);
        let grants = |body: PolicyBody| body.is_a_policy().then(|| body.grants(has_audit_configs).collect());
        let answered = || grants(serde_json::from_str(self.response.as_ref()?.get()).ok()?);
        let asked = || {
            let request: Request = serde_json::from_str(self.request.as_ref()?.get()).ok()?;
            let sets_bindings = request.update_mask.is_none_or(|mask| mask.is_empty() || mask.contains("bindings"));
            grants(request.policy.filter(|_| sets_bindings)?)
        };
        answered().or_else(asked)
    }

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
            name: None,
            principal: self.authentication_info.name()?.clone(),
            via: via.filter(|via| !via.is_empty()).cloned(),
            client,
        })
    }
}

impl From<PolicyDelta> for Delta {
    fn from(logged: PolicyDelta) -> Self {
        let mut delta = Self::default();
        // The parts of a split entry can each have a piece of one change.
        let whole = logged.binding_deltas.into_iter().filter(|one| !one.role.is_empty() && !one.member.is_empty());
        let bindings = whole.flat_map(|BindingDelta { action, role, member, condition }| {
            Binding { role, condition, members: Some(vec![member]) }.grants().next().map(|grant| (action, grant))
        });
        let audited = logged
            .audit_config_deltas
            .into_iter()
            .filter(|one| one.exempted_member.is_empty() && !one.log_type.is_empty());
        for (action, grant) in
            bindings.chain(audited.map(|one| (one.action, audit_config::grant(&one.service, &one.log_type))))
        {
            match action.as_str() {
                "ADD" => delta.added.push(grant),
                "REMOVE" => delta.removed.push(grant),
                _ => {}
            }
        }
        delta
    }
}
