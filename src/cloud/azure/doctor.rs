//! What `doctor` tries on Azure, and the command that grants what is missing.

use super::client::Azure;
use crate::cloud::{Access, Diagnosis};
use crate::model::{FailureKind, Scope, counted};
use crate::net::Failure;
use crate::terraform::shell;

impl Azure {
    pub async fn diagnose_activations(&self, reader: &Scope) -> Diagnosis {
        let activated = self.activated(reader).await.map(|ids| counted(ids.len(), "activation"));
        let activated = activated
            .map_err(|failure| failure.advise("if this tenant uses PIM, an activated role will show as drift"));
        Diagnosis::new(format!("PIM {reader}"), activated, |failure| remedy(Access::Policy(reader), failure))
    }
}

pub fn remedy(access: Access, failure: &Failure) -> Option<String> {
    let scope = match access {
        Access::Policy(scope) => scope.as_str(),
        Access::Log(log) => &log.name,
        Access::Discovery(root) => root,
    };
    (failure.kind == FailureKind::Refused)
        .then(|| format!("az role assignment create --assignee \"$FLAPWATCH\" --role Reader --scope {}", shell(scope)))
}
