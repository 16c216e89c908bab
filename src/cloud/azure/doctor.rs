//! What `doctor` tries on Azure, and the command that grants what is missing.

use futures_util::future::join_all;

use super::client::Azure;
use super::definition::role_of;
use super::names::{VAULTS, group_of, member, vault_of};
use crate::cloud::{Access, Diagnosis};
use crate::model::{FailureKind, Scope, counted};
use crate::net::Failure;
use crate::terraform::shell;

const NOBODY: &str = "00000000-0000-0000-0000-000000000000";
const GRAPH: &str = "00000003-0000-0000-c000-000000000000";

impl Azure {
    pub async fn diagnose_extras(&self, readable: &[&Scope]) -> Vec<Diagnosis> {
        let with_assignments =
            readable.iter().filter(|reader| vault_of(reader).or(group_of(reader)).or(role_of(reader)).is_none());
        let mut diagnoses = join_all(with_assignments.map(|reader| self.diagnose_activations(reader))).await;
        if !readable.is_empty() {
            let answer = self.look_up(&[member(NOBODY)].into()).await.map(|_| "Graph answers".to_owned());
            diagnoses.push(Diagnosis::new("names".into(), answer, |failure| {
                graph_permission("Directory.Read.All", failure)
            }));
        }
        diagnoses
    }

    async fn diagnose_activations(&self, reader: &Scope) -> Diagnosis {
        let activated = self.activated(reader).await.map(|ids| counted(ids.len(), "activation"));
        let activated = activated
            .map_err(|failure| failure.advise("if this tenant uses PIM, an activated role will show as drift"));
        Diagnosis::new(format!("PIM {reader}"), activated, |failure| remedy(Access::Policy(reader), failure))
    }
}

pub fn remedy(access: Access, failure: &Failure) -> Option<String> {
    let scope = match access {
        Access::Policy(scope) if group_of(scope).is_some() => return graph_permission("GroupMember.Read.All", failure),
        Access::Policy(scope) if role_of(scope).is_some() => "A_SCOPE_AT_WHICH_THE_ROLE_IS_ASSIGNABLE",
        Access::Policy(scope) => vault_of(scope).unwrap_or(scope.as_str()),
        Access::Log(log) => log.name.trim_end_matches(VAULTS),
        Access::Discovery(root) => root,
        Access::Ancestry(scope) => scope.as_str(),
    };
    (failure.kind == FailureKind::Refused)
        .then(|| format!("az role assignment create --assignee \"$FLAPWATCH\" --role Reader --scope {}", shell(scope)))
}

/// No Azure role grants these.
fn graph_permission(name: &str, failure: &Failure) -> Option<String> {
    let id = format!("$(az ad sp show --id {GRAPH} --query \"appRoles[?value=='{name}'].id\" --output tsv)");
    (failure.kind == FailureKind::Refused).then(|| {
        format!(
            "az ad app permission add --id \"$FLAPWATCH\" --api {GRAPH} --api-permissions \"{id}=Role\" && az ad app \
             permission admin-consent --id \"$FLAPWATCH\"  # for a managed identity, use deploy/terraform/azure"
        )
    })
}
