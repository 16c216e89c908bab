//! The `google` and `google-beta` providers of Terraform.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::claims::IamType;
use super::types::OtherType;
use super::{audit_config, dataset, follows, hcl, modules, object, policy_data, role};
use crate::cloud::unfollowed::Table;
use crate::detect::advice::{UNKNOWN_DATA_SOURCES, respelling};
use crate::model::{
    Account, Address, Attributes, Behaviour, Block, Claim, Compute, Grant, GrantingType, Home, Object, OnDestroy,
    OwnWay, Provider, Scope, Unfollowed,
};
use crate::terraform::Fields;

const PROJECT_BY_NUMBER: &str = "A `project` given by id never equals the number in a full name, nor the other way \
                                 round: leave `project` out, or spell both alike.";

static IAM: GrantingType = GrantingType {
    identity: &["member", "role", "project", "folder", "org_id", "bucket", "service_account_id"],
    lists: &[("members", "[]"), ("policy_data", r#""{}""#)],
    incidental: &["timeouts"],
    quoted_in_advice: &["members", "policy_data"],
    ..GrantingType::PLAIN
};

pub struct GoogleProvider;

impl Provider for GoogleProvider {
    fn has_type(&self, r#type: &str) -> bool {
        r#type.starts_with("google_") || r#type.starts_with("googleworkspace_")
    }

    fn granting_type(&self, r#type: &str) -> Option<&'static GrantingType> {
        let other = || OtherType::of(r#type).map(OtherType::granting_type);
        IamType::of(r#type).map(|_| &IAM).or_else(other).or(role::TYPES.contains(&r#type).then_some(&role::GRANTING))
    }

    fn claims(&self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str> {
        let mut claims = match (OtherType::of(resource.r#type), IamType::of(resource.r#type)) {
            (Some(other), _) => other.claims(address, resource)?,
            (None, Some(iam)) => {
                vec![iam.claim(address.clone(), resource.json, resource.provider, resource.defaults)?]
            }
            (None, None) if role::TYPES.contains(&resource.r#type) => vec![role::claim(address, resource)?],
            (None, None) => return Err("grants nothing"),
        };
        // Terraform only forgets such a resource. Few have the word, and the others need not be parsed again.
        if resource.json.contains("ABANDON") && Fields::new(resource.json).text("deletion_policy") == Some("ABANDON") {
            for (_, claim) in &mut claims {
                claim.unusual_behaviour =
                    Some(Behaviour { on_destroy: OnDestroy::Nothing, ..claim.behaviour().clone() }.into());
            }
        }
        Ok(claims)
    }

    fn unread_family<'a>(&self, r#type: &'a str) -> Option<&'a str> {
        IamType::of(r#type).filter(|iam| !iam.has_live_reader()).map(|iam| iam.family)
    }

    fn unfollowed(&self, r#type: &str) -> Option<Unfollowed> {
        static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("unfollowed.txt")));
        TABLE.get(r#type, self.granting_type(r#type).is_some())
    }

    fn inherited_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[("project", "project"), ("region", "region"), ("location", "region"), ("zone", "zone")]
    }

    fn follows(&self, r#type: &str, attribute: &str) -> Option<&'static str> {
        follows::follows(r#type, attribute)
    }

    fn computing(&self, r#type: &str, attribute: &str) -> Option<Compute> {
        ((r#type, attribute) == ("data.google_iam_policy", "policy_data")).then_some(policy_data::compute)
    }

    fn inner_blocks(&self) -> &'static [&'static str] {
        &[
            "condition",
            "binding",
            "audit_config",
            "audit_log_config",
            "audit_log_configs",
            "access",
            "view",
            "routine",
            "dataset",
        ]
    }

    fn stand_in_module(&self, source: &str) -> Option<String> {
        modules::stand_in(source)
    }

    fn object(&self, resource: &Attributes) -> Object {
        object::object(resource)
    }

    fn watched_object(&self, resource: &Attributes) -> Option<Scope> {
        object::WATCHED.contains(&resource.r#type).then(|| object::object(resource).scope)?
    }

    fn home_of_object(&self, resource: &Attributes) -> Option<Home> {
        (resource.r#type == "google_storage_bucket")
            .then(|| Fields::new(resource.json).text("project").map(Home::new))?
    }

    fn account(&self, resource: &Attributes) -> Option<Account> {
        object::account(resource)
    }

    fn alias(&self, resource: &Attributes) -> Option<(String, String)> {
        object::alias(resource)
    }

    fn must_not_be_shared(&self, r#type: &str) -> bool {
        // Two copies of these are a duplicate grant at worst, and dropping one deletes no object.
        let harmless = ["google_project_service", "google_project_service_identity"];
        !r#type.contains("_iam_") && !harmless.contains(&r#type)
    }

    /// `google_bigquery_dataset_access` can neither create nor import an entry that exists, so a view has no such type.
    fn member_type(&self, owner_type: &str, grant: &Grant) -> Option<String> {
        let family = match OtherType::of(owner_type) {
            Some(OtherType::Dataset) => "google_bigquery_dataset_iam",
            _ => owner_type.strip_suffix("_audit_config").or_else(|| Some(IamType::of(owner_type)?.family))?,
        };
        let kind = if audit_config::service_of(grant).is_some() { "audit_config" } else { "member" };
        (grant.role.as_str() != dataset::AUTHORIZED).then(|| format!("{family}_{kind}"))
    }

    fn go_together(&self, one: &Grant, other: &Grant) -> bool {
        audit_config::service_of(one).is_some() && one.role == other.role
    }

    fn can_declare(&self, owner_type: &str, grant: &Grant) -> bool {
        !matches!(OtherType::of(owner_type), Some(OtherType::BucketAcl))
            && (grant.role.as_str() != dataset::AUTHORIZED || IamType::of(owner_type).is_none())
    }

    fn write(&self, address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
        hcl::write(address, like, grants)
    }

    fn own_way(&self, owner: &Address, input: &str) -> Option<OwnWay> {
        modules::own_way(owner, input)
    }

    fn replacement_advice(&self, _: Option<&Block>, respelled: &BTreeSet<&str>) -> String {
        respelling(respelled, |argument| (argument == "project").then_some(PROJECT_BY_NUMBER)).unwrap_or_else(|| {
            format!("Look for `forces replacement` in a plan. There are two usual causes. {PROJECT_BY_NUMBER} {UNKNOWN_DATA_SOURCES}")
        })
    }
}
