//! Live role assignments: one listing for a subscription and everything under it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Deserialize;

use super::client::{API_VERSION, AUTHORIZATION, Azure};
use super::names::{grant, reader_of, scope, subscription_of};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Grant, GrantObject, Policy, Scope};
use crate::net::Failure;

#[derive(Deserialize)]
pub struct Assignment {
    #[serde(default)]
    id: String,
    #[serde(alias = "Properties")]
    pub properties: Properties,
}

/// The Activity Log has these in either letter case.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Properties {
    #[serde(alias = "Scope")]
    scope: Option<String>,
    #[serde(alias = "RoleDefinitionId")]
    role_definition_id: String,
    #[serde(alias = "PrincipalId")]
    principal_id: String,
    #[serde(alias = "Condition")]
    condition: Option<String>,
    created_on: Option<String>,
}

#[derive(Deserialize)]
struct Schedule {
    properties: ScheduleProperties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScheduleProperties {
    assignment_type: Option<String>,
    origin_role_assignment_id: Option<String>,
}

impl Properties {
    pub fn grant(&self) -> Grant {
        grant(&self.role_definition_id, &self.principal_id, self.condition.as_deref())
    }
}

impl Azure {
    pub async fn read_assignments(&self, reader: &Scope) -> Result<Reading, Failure> {
        let query = [API_VERSION, ("$filter", "atScope()")];
        let query = if subscription_of(reader).is_some() { &query[..1] } else { &query };
        let (at, url) = (clock::now(), self.url(reader.as_str(), &format!("{AUTHORIZATION}/roleAssignments"), query)?);
        let assignments: Vec<Assignment> = match self.list(BRIEF, url).await {
            Err(failure) if failure.kind == FailureKind::Gone => return Ok(Reading::gone(at)),
            Err(failure) if failure.kind == FailureKind::Refused => {
                return Err(failure.advise("the Reader role can read assignments"));
            }
            assignments => assignments?,
        };
        let activated = match self.activated(reader).await {
            // A tenant without a licence for PIM refuses the call.
            Err(failure) if failure.is_final_answer() => HashSet::new(),
            activated => activated?,
        };
        let mut policies = BTreeMap::<_, Policy>::new();
        for Assignment { id, properties } in assignments {
            let scope = scope(properties.scope.as_deref().ok_or(Failure::lasting("an assignment has no scope"))?);
            // An inherited assignment belongs to the scope where it was made.
            if reader_of(&scope).as_ref() == Some(reader) {
                let (grant, just_in_time) = (properties.grant(), activated.contains(&id.to_lowercase()));
                policies
                    .entry(scope)
                    .or_default()
                    .insert(grant, GrantObject { id, created: properties.created_on, just_in_time });
            }
        }
        let roles: BTreeSet<_> =
            policies.values().flat_map(|policy| &policy.grants).map(|grant| grant.role.clone()).collect();
        Ok(Reading { at, role_names: self.names_of(reader, roles).await, policies: Some(Vec::from_iter(policies)) })
    }

    /// The ids of assignments that were activated through PIM.
    pub async fn activated(&self, reader: &Scope) -> Result<HashSet<String>, Failure> {
        let url = self.url(
            reader.as_str(),
            &format!("{AUTHORIZATION}/roleAssignmentScheduleInstances"),
            &[("api-version", "2020-10-01")],
        )?;
        let schedules: Vec<Schedule> = self.list(BRIEF, url).await?;
        let activated = schedules
            .into_iter()
            .map(|schedule| schedule.properties)
            .filter(|schedule| schedule.assignment_type.as_deref() == Some("Activated"));
        Ok(activated.filter_map(|schedule| Some(schedule.origin_role_assignment_id?.to_lowercase())).collect())
    }
}
