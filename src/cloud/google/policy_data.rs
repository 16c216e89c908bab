//! The data source `google_iam_policy`, which only turns its blocks into JSON.

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Arguments {
    binding: Option<Vec<Binding>>,
    audit_config: Option<Vec<AuditConfig>>,
}

#[derive(Deserialize)]
struct Binding {
    role: String,
    members: Members,
    condition: Option<Vec<Value>>,
}

/// A symbol can stand for the whole list.
#[derive(Deserialize)]
#[serde(untagged)]
enum Members {
    Listed(Vec<String>),
    Symbol(String),
}

#[derive(Deserialize)]
struct AuditConfig {
    service: String,
    audit_log_configs: Vec<Value>,
}

pub fn compute(arguments: &str) -> Option<String> {
    let Arguments { binding, audit_config } = serde_json::from_str(arguments).ok()?;
    let bindings = binding.into_iter().flatten().map(|Binding { role, members, condition }| {
        let members = match members {
            Members::Listed(members) => members,
            Members::Symbol(symbol) => vec![symbol],
        };
        json!({"role": role, "members": members, "condition": condition.unwrap_or_default().pop()})
    });
    let audit_configs = audit_config
        .into_iter()
        .flatten()
        .map(|own| json!({"service": own.service, "auditLogConfigs": own.audit_log_configs}));
    Some(json!({"bindings": Vec::from_iter(bindings), "auditConfigs": Vec::from_iter(audit_configs)}).to_string())
}
