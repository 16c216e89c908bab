//! The `azurerm`, `azapi` and `azuread` providers of Terraform.

use std::collections::BTreeSet;

use super::claims::{self, AZAPI, AZURERM};
use super::object;
use crate::detect::advice::{UNKNOWN_DATA_SOURCES, respelling};
use crate::model::{Address, Attributes, Block, Claim, GrantingType, Object, Provider, Scope};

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

pub struct AzureProvider;

impl Provider for AzureProvider {
    fn has_type(&self, r#type: &str) -> bool {
        ["azurerm_", "azapi_", "azuread_"].iter().any(|prefix| r#type.starts_with(prefix))
    }

    fn granting_type(&self, r#type: &str) -> Option<&'static GrantingType> {
        match r#type {
            AZURERM => Some(&ASSIGNMENT),
            AZAPI => Some(&GrantingType { is_generic: true, ..ASSIGNMENT }),
            _ => None,
        }
    }

    fn grants_something(&self, r#type: &str, attributes: &str) -> bool {
        claims::is_assignment(r#type, attributes)
    }

    fn claims(&self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str> {
        Ok(vec![claims::claim(resource.r#type, address.clone(), resource.json)?])
    }

    fn object(&self, resource: &Attributes) -> Object {
        object::object(resource)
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
