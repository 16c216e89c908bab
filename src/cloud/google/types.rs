//! The resource types that grant something, beside the `_iam_member`, `_iam_binding` and `_iam_policy` of each family.

use super::names::{Naming, scope_of};
use super::{acl, audit_config, dataset};
use crate::model::{Address, Attributes, Claim, GrantingType, Scope, Spelling};
use crate::terraform::{Fields, provider_argument};

/// The arguments that name a scope.
const NAMING: [&str; 5] = ["project", "dataset_id", "folder", "org_id", "bucket"];

#[derive(Clone, Copy)]
pub enum OtherType<'a> {
    Dataset,
    DatasetAccess,
    /// With its family.
    AuditConfig(&'a str),
    BucketAcl,
}

impl<'a> OtherType<'a> {
    pub fn of(r#type: &'a str) -> Option<Self> {
        match r#type.strip_prefix("google_")? {
            dataset::FAMILY => Some(Self::Dataset),
            "bigquery_dataset_access" => Some(Self::DatasetAccess),
            "storage_bucket_acl" | "storage_bucket_access_control" => Some(Self::BucketAcl),
            other => other
                .strip_suffix("_iam_audit_config")
                .filter(|own| audit_config::FAMILIES.contains(own))
                .map(Self::AuditConfig),
        }
    }

    pub fn granting_type(self) -> &'static GrantingType {
        const SEVERAL: GrantingType =
            GrantingType { incidental: &["timeouts"], holds_several: true, ..GrantingType::PLAIN };
        match self {
            Self::Dataset => &GrantingType {
                identity: &NAMING,
                lists: &[("access", "[]")],
                blocks: &["access"],
                is_generic: true,
                is_rest_incidental: true,
                is_object: true,
                ..SEVERAL
            },
            Self::DatasetAccess => &SEVERAL,
            Self::AuditConfig(_) => &GrantingType { lists: &[("audit_log_config", "[]")], ..SEVERAL },
            Self::BucketAcl => &GrantingType { lists: &[("role_entity", "[]")], ..SEVERAL },
        }
    }

    pub fn claims(self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str> {
        let fields = Fields::new(resource.json);
        let (family, mut claims) = match self {
            Self::Dataset => (dataset::FAMILY, vec![dataset::of_list(address.clone(), &fields)?]),
            Self::DatasetAccess => (dataset::FAMILY, vec![dataset::of_entry(address.clone(), resource.json)?]),
            Self::AuditConfig(family) => (family, vec![audit_config::claim(address.clone(), &fields)?]),
            Self::BucketAcl => ("storage_bucket", acl::claims(address, &fields)?),
        };
        let mut target = fields.texts();
        target.retain(|name, _| NAMING.contains(name));
        let id = fields.text("id").filter(|_| family == dataset::FAMILY);
        let scope = scope_of(family, &Naming { id, target: &target, defaults: resource.defaults });
        let scope = scope.ok_or("does not say what it grants access to")?;
        for claim in claims.iter_mut().filter(|claim| claim.territory.is_some()) {
            let target = target.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
            claim.spelling =
                Some(Box::new(Spelling { target, provider: provider_argument(resource.provider, "google")? }));
        }
        Ok(claims.into_iter().map(|claim| (scope.clone(), claim)).collect())
    }
}
