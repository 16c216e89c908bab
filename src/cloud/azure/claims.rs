//! The claims of `azurerm_role_assignment`, of PIM's active assignments, and of role assignments written as `azapi_resource`.

use std::time::Duration;

use serde::Deserialize;

use super::names::{grant, scope};
use crate::model::{Address, Assignment, Claim, ClaimKind, Role, Scope, Time, digest};
use crate::terraform::Fields;

pub const AZURERM: &str = "azurerm_role_assignment";
pub const PIM_ACTIVE: &str = "azurerm_pim_active_role_assignment";
pub const AZAPI: &str = "azapi_resource";

#[derive(Deserialize)]
struct Azurerm {
    name: Option<String>,
    scope: Option<String>,
    role_definition_id: Option<String>,
    role_definition_name: Option<String>,
    principal_id: Option<String>,
    condition: Option<String>,
    description: Option<String>,
    schedule: Option<Vec<Schedule>>,
}

#[derive(Deserialize)]
struct Schedule {
    start_date_time: Option<String>,
    expiration: Option<Vec<Expiration>>,
}

#[derive(Deserialize)]
struct Expiration {
    duration_days: Option<u16>,
    duration_hours: Option<u16>,
    end_date_time: Option<String>,
}

impl Schedule {
    fn starts(&self) -> Option<Time> {
        self.start_date_time.as_ref()?.parse().ok()
    }

    fn ends(&self) -> Option<Time> {
        let Expiration { duration_days, duration_hours, end_date_time } = self.expiration.as_ref()?.first()?;
        let hours = u64::from(duration_days.unwrap_or(0)) * 24 + u64::from(duration_hours.unwrap_or(0));
        let by_length = self.starts().filter(|_| hours > 0).map(|start| start + Duration::from_hours(hours));
        end_date_time.as_ref().and_then(|end| end.parse().ok()).or(by_length)
    }
}

#[derive(Deserialize)]
struct Azapi {
    name: Option<String>,
    parent_id: Option<String>,
    body: Option<Body>,
}

/// A state wraps a dynamically typed value, a plan does not, and provider 1.x has JSON in a string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Body {
    Wrapped { value: Box<Body> },
    Plain { properties: Properties },
    Text(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    role_definition_id: Option<String>,
    principal_id: Option<String>,
    condition: Option<String>,
    description: Option<String>,
}

/// What an `azapi_resource` grants.
#[derive(PartialEq)]
pub enum AzapiGrant {
    Assignment,
    /// Through PIM, for a time that the state does not show.
    Scheduled,
    Unseen,
}

impl AzapiGrant {
    pub fn of(attributes: &str) -> Option<Self> {
        let r#type = Fields::new(attributes).get::<String>("type")?.to_lowercase();
        match r#type.split('@').next()? {
            "microsoft.authorization/roleassignments" => Some(Self::Assignment),
            "microsoft.authorization/roleassignmentschedulerequests" => {
                attributes.contains("AdminAssign").then_some(Self::Scheduled)
            }
            other => (other.ends_with("roleassignments") || other.ends_with("/accesspolicies")).then_some(Self::Unseen),
        }
    }
}

/// The error says which attribute is at fault, and never what it holds.
pub fn claim(r#type: &str, address: Address, attributes: &str) -> Result<(Scope, Claim), &'static str> {
    const WRONG: &str = "has an attribute of the wrong type";
    let azapi = (r#type == AZAPI).then(|| AzapiGrant::of(attributes)).flatten();
    let assignment = match r#type {
        _ if azapi == Some(AzapiGrant::Unseen) => return Err("grants access in a way that is not followed"),
        AZURERM | PIM_ACTIVE => serde_json::from_str(attributes).or(Err(WRONG))?,
        _ => {
            let Azapi { name, parent_id, body } = serde_json::from_str(attributes).or(Err(WRONG))?;
            let Properties { role_definition_id, principal_id, condition, description } =
                body.and_then(Body::properties).ok_or("has no body")?;
            Azurerm {
                name,
                scope: parent_id,
                role_definition_id,
                role_definition_name: None,
                principal_id,
                condition,
                description,
                schedule: None,
            }
        }
    };
    let some = |text: Option<String>| text.filter(|text| !text.is_empty());
    let role_name = some(assignment.role_definition_name);
    // A plan may know only the role's name, which stands in until the cloud is asked.
    let role = some(assignment.role_definition_id)
        .or(role_name.as_deref().map(|name| Role::standing_in_for(name).to_string()))
        .ok_or("has no role")?;
    let grant =
        grant(&role, &some(assignment.principal_id).ok_or("has no principal")?, assignment.condition.as_deref());
    let schedule = assignment.schedule.unwrap_or_default().pop();
    let details = Assignment {
        starts: schedule.as_ref().and_then(Schedule::starts),
        ends: schedule.as_ref().and_then(Schedule::ends),
        name: some(assignment.name).map(|name| name.to_lowercase()),
        role_name,
        description: some(assignment.description).map(|text| digest(&text)),
    };
    let claim =
        Claim { assignment: Some(Box::new(details)), ..Claim::new(address, ClaimKind::Member, vec![grant], None) };
    let claim = if azapi == Some(AzapiGrant::Scheduled) { claim.explaining_only() } else { claim };
    Ok((scope(&some(assignment.scope).ok_or("has no scope")?), claim))
}

impl Body {
    fn properties(self) -> Option<Properties> {
        match self {
            Self::Wrapped { value } => value.properties(),
            Self::Plain { properties } => Some(properties),
            Self::Text(json) => serde_json::from_str::<Self>(&json).ok()?.properties(),
        }
    }
}
