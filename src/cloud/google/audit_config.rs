//! Which audit logs a project, a folder or an organization writes. That is part of its policy, and is lost in the same ways.

use serde::Deserialize;

use crate::model::{Address, Behaviour, Claim, ClaimKind, Grant, Member, Role, Territory};
use crate::terraform::Fields;

const PREFIX: &str = "auditConfig/";
/// Only these have audit configs.
pub const FAMILIES: [&str; 3] = ["project", "folder", "organization"];
pub const SERVICE: &str = "cloudresourcemanager";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditConfig {
    service: String,
    audit_log_configs: Option<Vec<LogConfig>>,
}

#[derive(Deserialize)]
struct LogConfig {
    #[serde(alias = "logType")]
    log_type: Option<String>,
}

impl AuditConfig {
    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        self.audit_log_configs
            .iter()
            .flatten()
            .filter_map(|config| Some(grant(&self.service, config.log_type.as_ref()?)))
    }
}

fn role(service: &str) -> Role {
    Role::new(&format!("{PREFIX}{service}"))
}

pub fn grant(service: &str, log_type: &str) -> Grant {
    Grant { role: role(service), condition: None, member: Member::from_canonical(log_type) }
}

/// None for a grant of another sort.
pub fn service_of(grant: &Grant) -> Option<&str> {
    grant.role.as_str().strip_prefix(PREFIX)
}

pub fn claim(address: Address, fields: &Fields) -> Result<Claim, &'static str> {
    let service = fields.text("service").ok_or("has no service")?;
    let config = AuditConfig { service: service.to_owned(), audit_log_configs: Some(fields.list("audit_log_config")?) };
    let claim =
        Claim::new(address, ClaimKind::Binding, config.grants().collect(), Some(Territory::Role(role(service), None)));
    Ok(claim.with_behaviour(Behaviour::of_owner(&["audit_log_config"])))
}
