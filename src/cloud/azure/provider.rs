//! The `azurerm`, `azapi` and `azuread` providers of Terraform.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::claims::{self, AZAPI, AZURERM, PIM_ACTIVE};
use super::cluster::{self, CLUSTER};
use super::{definition, group, object, vault};
use crate::cloud::unfollowed::Table;
use crate::detect::advice::{UNKNOWN_DATA_SOURCES, respelling};
use crate::model::{
    Address, Attributes, Block, Claim, Grant, GrantingType, Member, MemberName, Object, Provider, Scope, Unfollowed,
};

const RANDOM_NAME: &str = "`name = uuid()` is new on every plan: delete `name`, or use `uuidv5`.";
const BARE_ROLE_ID: &str = "A `role_definition_id` without its subscription never equals Azure's answer: use \
                            `role_definition_name`, or put the subscription in front.";

const ASSIGNMENT: GrantingType = GrantingType {
    identity: &["principal_id", "role_definition_id", "role_definition_name", "scope", "parent_id", "body"],
    incidental: &[
        "name",
        "description",
        "principal_type",
        "condition_version",
        "skip_service_principal_aad_check",
        "timeouts",
    ],
    spelled_by_the_cloud: &["scope", "parent_id", "role_definition_id", "role_definition_name", "principal_id"],
    quoted_in_advice: &["name", "role_definition_id"],
    ..GrantingType::PLAIN
};

const SINGLE: GrantingType = GrantingType {
    identity: &[
        "key_vault_id",
        "object_id",
        "application_id",
        "group_object_id",
        "member_object_id",
        "group_id",
        "principal_id",
    ],
    is_rest_incidental: true,
    holds_several: true,
    ..GrantingType::PLAIN
};
const OBJECT: GrantingType = GrantingType { is_object: true, is_generic: true, ..SINGLE };
const PERMISSIONS: [(&str, &str); 4] = [
    ("certificate_permissions", "[]"),
    ("key_permissions", "[]"),
    ("secret_permissions", "[]"),
    ("storage_permissions", "[]"),
];

pub struct AzureProvider;

impl Provider for AzureProvider {
    fn has_type(&self, r#type: &str) -> bool {
        ["azurerm_", "azapi_", "azuread_"].iter().any(|prefix| r#type.starts_with(prefix))
    }

    fn granting_type(&self, r#type: &str) -> Option<&'static GrantingType> {
        match r#type {
            AZURERM => Some(&ASSIGNMENT),
            AZAPI => Some(&GrantingType { is_generic: true, ..ASSIGNMENT }),
            PIM_ACTIVE => Some(&GrantingType { spelled_by_the_cloud: &[], is_rest_incidental: true, ..ASSIGNMENT }),
            vault::VAULT => {
                Some(&GrantingType { lists: &[("access_policy", "[]")], blocks: &["access_policy"], ..OBJECT })
            }
            vault::ENTRY => Some(&GrantingType { lists: &PERMISSIONS, ..SINGLE }),
            group::GROUP => {
                Some(&GrantingType { lists: &[("members", "[]")], identity: &["dynamic_membership"], ..OBJECT })
            }
            group::MEMBER | group::SCHEDULE => Some(&SINGLE),
            CLUSTER => Some(&OBJECT),
            definition::TYPE => Some(&definition::GRANTING),
            _ => None,
        }
    }

    fn grants_something(&self, r#type: &str, attributes: &str) -> bool {
        match r#type {
            AZAPI => claims::AzapiGrant::of(attributes).is_some(),
            vault::VAULT => !vault::uses_rbac(attributes),
            group::GROUP => !group::is_filled_elsewhere(attributes),
            _ => self.granting_type(r#type).is_some(),
        }
    }

    fn claims(&self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str> {
        Ok(vec![match resource.r#type {
            vault::VAULT | vault::ENTRY => vault::claim(address.clone(), resource)?,
            group::GROUP | group::MEMBER | group::SCHEDULE => group::claim(address.clone(), resource)?,
            definition::TYPE => definition::claim(address, resource)?,
            CLUSTER => return Ok(Vec::from_iter(cluster::claim(address.clone(), resource.json))),
            _ => claims::claim(resource.r#type, address.clone(), resource.json)?,
        }])
    }

    /// An eligible assignment grants nothing until it is activated.
    fn unfollowed(&self, r#type: &str) -> Option<Unfollowed> {
        static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("unfollowed.txt")));
        TABLE.get(r#type, self.granting_type(r#type).is_some() || r#type.contains("_eligible_"))
    }

    fn attributes_needed(&self, r#type: &str) -> &'static [&'static str] {
        match r#type {
            vault::VAULT => &["id", "tenant_id", "enable_rbac_authorization", "rbac_authorization_enabled"],
            group::GROUP => &["object_id"],
            definition::TYPE => &["role_definition_id"],
            _ => &[],
        }
    }

    fn follows(&self, r#type: &str, attribute: &str) -> Option<&'static str> {
        Some(match (r#type.trim_start_matches("data."), attribute) {
            ("azurerm_client_config" | "azurerm_subscription", "subscription_id") => "{@subscription_id}",
            ("azurerm_subscription", "id") if r#type.starts_with("data.") => "/subscriptions/{subscription_id}",
            ("azurerm_resource_group", "id") => "/subscriptions/{@subscription_id}/resourceGroups/{name}",
            (vault::VAULT, "id") => {
                "/subscriptions/{@subscription_id}/resourceGroups/{resource_group_name}/providers/Microsoft.KeyVault/vaults/{name}"
            }
            ("azurerm_storage_account", "id") => {
                "/subscriptions/{@subscription_id}/resourceGroups/{resource_group_name}/providers/Microsoft.Storage/storageAccounts/{name}"
            }
            (group::GROUP, "id") => "/groups/{object_id}",
            _ => return None,
        })
    }

    fn inner_blocks(&self) -> &'static [&'static str] {
        &["access_policy", "dynamic_membership", "permissions"]
    }

    fn object(&self, resource: &Attributes) -> Object {
        object::object(resource)
    }

    fn principal_name(&self, resource: &Attributes) -> Option<(Member, MemberName)> {
        object::principal_name(resource)
    }

    fn member_type(&self, owner_type: &str, _: &Grant) -> Option<String> {
        match owner_type {
            vault::VAULT => Some(vault::ENTRY.into()),
            group::GROUP => Some(group::MEMBER.into()),
            _ => None,
        }
    }

    fn write(&self, address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
        match address.type_and_name().0 {
            vault::ENTRY => vault::write(address, like, grants),
            group::MEMBER => group::write(address, like, grants.first()?),
            _ => None,
        }
    }

    fn import_id(&self, like: &Claim, grant: &Grant) -> Option<String> {
        vault::import_id(like, grant).or_else(|| group::import_id(like, grant))
    }

    fn go_together(&self, one: &Grant, other: &Grant) -> bool {
        one.member == other.member
    }

    fn must_not_be_shared(&self, r#type: &str) -> bool {
        r#type.starts_with("azurerm_")
    }

    fn replacement_advice(&self, block: Option<&Block>, respelled: &BTreeSet<&str>) -> String {
        let written = |argument: &str| block.and_then(|block| block.arguments.get(argument)).map_or("", String::as_str);
        if written("name").contains("uuid()") {
            return RANDOM_NAME.into();
        } else if written("role_definition_id").starts_with("\"/providers/") {
            return BARE_ROLE_ID.into();
        }
        let how = |argument: &str| match argument {
            "principal_id" => Some("Azure answers in lower case: wrap the value in `lower()`."),
            "role_definition_id" => Some("Use `role_definition_name`, or put the subscription in front of the id."),
            "scope" | "parent_id" => {
                Some("Use the `id` of the resource itself, or mind letter case and a slash at the end.")
            }
            _ => None,
        };
        respelling(respelled, how).unwrap_or_else(|| {
            format!(
                "Look for `forces replacement` in a plan. There are three usual causes. {RANDOM_NAME} {BARE_ROLE_ID} \
                     {UNKNOWN_DATA_SOURCES}"
            )
        })
    }
}
