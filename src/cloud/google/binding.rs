//! A policy as Google and Terraform write it.

use std::sync::Arc;

use serde::Deserialize;

use super::audit_config::AuditConfig;
use super::member;
use crate::model::{Condition, Grant, Role};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyBody {
    etag: Option<String>,
    bindings: Option<Vec<Binding>>,
    audit_configs: Option<Vec<AuditConfig>>,
}

impl PolicyBody {
    /// One that Google gives has an etag even with no grants. With neither, this is something else.
    pub fn is_a_policy(&self) -> bool {
        self.etag.is_some() || self.bindings.is_some()
    }

    pub fn grants(&self, has_audit_configs: bool) -> impl Iterator<Item = Grant> {
        let audited =
            self.audit_configs.iter().flatten().filter(move |_| has_audit_configs).flat_map(AuditConfig::grants);
        self.bindings.iter().flatten().flat_map(Binding::grants).chain(audited)
    }
}

/// The members of one role under one condition.
#[derive(Deserialize)]
pub struct Binding {
    pub role: String,
    pub condition: Option<Arc<Condition>>,
    pub members: Option<Vec<String>>,
}

impl Binding {
    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        let role = Role::new(&self.role);
        let condition = self.condition.clone().filter(|condition| **condition != Condition::default());
        self.members.iter().flatten().map(move |spelling| Grant {
            role: role.clone(),
            condition: condition.clone(),
            member: member(spelling),
        })
    }
}
