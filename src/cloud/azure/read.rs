//! Live role assignments: one listing for a subscription and everything under it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::AzureCloud;
use super::client::{API_VERSION, AUTHORIZATION, Azure};
use super::names::{grant, reader_of, scope, subscription_of};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::BRIEF;
use crate::model::{Cloud, FailureKind, Grant, Member, Policy, Scope};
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
    principal_type: Option<String>,
}

impl Properties {
    pub fn grant(&self) -> Grant {
        grant(&self.role_definition_id, &self.principal_id, self.condition.as_deref())
    }
}

impl Assignment {
    pub fn scope(&self) -> Option<Scope> {
        self.properties.scope.as_deref().map(scope)
    }
}

impl Azure {
    /// Those on the scope and above it; and unless `is_at_scope`, those below it too.
    pub async fn assignments(&self, scope: &Scope, is_at_scope: bool) -> Result<Vec<Assignment>, Failure> {
        let query = [API_VERSION, ("$filter", "atScope()")];
        let query = if is_at_scope { &query[..] } else { &query[..1] };
        let url = self.url(scope.as_str(), &format!("{AUTHORIZATION}/roleAssignments"), query)?;
        self.list(BRIEF, url).await.whole().map_err(|failure| match failure.kind {
            FailureKind::Gone => failure.advise("it was deleted, or is in another tenant"),
            FailureKind::Refused => failure.advise("the Reader role can read assignments"),
            _ => failure,
        })
    }

    /// `seen_from` is the reader itself, or a subscription that inherits from it.
    pub async fn read_assignments(&self, reader: &Scope, seen_from: &Scope) -> Result<Reading, Failure> {
        let at = clock::now();
        let assignments = self.assignments(seen_from, subscription_of(reader).is_none()).await?;
        let activations = self.activations(seen_from).await;
        let (mut policies, mut roles, mut foreign) = (BTreeMap::<_, Policy>::new(), BTreeMap::new(), Vec::new());
        for assignment in assignments {
            let scope = assignment.scope().ok_or(Failure::lasting("an assignment has no scope"))?;
            let Assignment { id, properties } = assignment;
            // An inherited assignment belongs to the scope where it was made.
            if reader_of(&scope).as_ref() == Some(reader) {
                let grant = properties.grant();
                foreign.extend(
                    (properties.principal_type.as_deref() == Some("ForeignGroup")).then(|| grant.member.clone()),
                );
                roles
                    .entry(grant.role.clone())
                    .or_insert_with(|| if reader == seen_from { &scope } else { seen_from }.clone());
                policies.entry(scope).or_default().insert(grant, activations.object(id, properties.created_on, at));
            }
        }
        let role_names = self.names_of(roles).await;
        let custom_roles = role_names.iter().map(|(role, _)| role).filter(|role| self.role_places.contains_key(*role));
        let reading = Reading {
            custom_roles: custom_roles.cloned().collect(),
            role_names,
            just_in_time: Some(activations.outcome()),
            ..Reading::new(at, Some(Vec::from_iter(policies)))
        };
        Ok(self.with_member_names(reading, &foreign).await)
    }

    /// `foreign` has the members of another tenant, which this one's directory does not know.
    pub async fn with_member_names(&self, reading: Reading, foreign: &[Member]) -> Reading {
        let grants = reading.policies.iter().flatten().flat_map(|(_, policy)| &policy.grants);
        let mut ids: BTreeSet<_> = grants.filter_map(|grant| AzureCloud.principal_id(&grant.member)).collect();
        // A group that is a scope has a name too.
        ids.extend(reading.policies.iter().flatten().filter_map(|(scope, _)| AzureCloud.principal_that_is(scope)));
        ids.retain(|id| !foreign.contains(id));
        Reading { members: Some(if ids.is_empty() { Ok(Vec::new()) } else { self.look_up(&ids).await }), ..reading }
    }
}
