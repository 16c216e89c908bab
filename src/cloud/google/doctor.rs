//! What `doctor` tries on Google, and the commands that grant what is missing.

use std::collections::BTreeSet;

use super::client::Google;
use super::scope::project_number;
use crate::cloud::{Access, Diagnosis};
use crate::model::{FailureKind, Scope};
use crate::net::Failure;
use crate::terraform::shell;

/// The ids of this many projects are asked for.
const SAMPLE: usize = 3;

impl Google {
    pub async fn diagnose_project_numbers(&self, readers: &[&Scope]) -> Vec<Diagnosis> {
        let numbers: BTreeSet<_> = readers.iter().filter_map(|reader| project_number(reader)).collect();
        let mut diagnoses = Vec::new();
        for number in numbers.into_iter().take(SAMPLE) {
            let (id, project) = (self.project_id(number).await, format!("projects/{number}"));
            diagnoses.push(Diagnosis::new(format!("id of {project}"), id, |failure| {
                remedy(Access::Discovery(&project), failure)
            }));
        }
        diagnoses
    }
}

pub fn remedy(access: Access, failure: &Failure) -> Option<String> {
    match access {
        Access::Policy(scope) => {
            let (host, path) = scope.host_and_path()?;
            let target = if host.starts_with("storage.") { format!("buckets/{path}") } else { path.to_owned() };
            command(host, &target, "roles/iam.securityReviewer", failure)
        }
        Access::Log(log) => command("logging.googleapis.com", &log.name, "roles/iam.securityReviewer", failure),
        Access::Discovery(root) => command("cloudresourcemanager.googleapis.com", root, "roles/browser", failure),
    }
}

fn command(api: &str, target: &str, role: &str, failure: &Failure) -> Option<String> {
    if failure.has_code("SERVICE_DISABLED") {
        return Some(format!("gcloud services enable {} --project=PROJECT_NAMED_ABOVE", shell(api)));
    }
    let mut parts = target.split('/');
    let (group, name) = match (parts.next()?, parts.next().filter(|_| failure.kind == FailureKind::Refused)?) {
        ("folders", number) => ("resource-manager folders", number.to_owned()),
        ("buckets", bucket) => ("storage buckets", format!("gs://{bucket}")),
        ("billingAccounts", id) => ("billing accounts", id.to_owned()),
        (group @ ("projects" | "organizations"), name) => (group, name.to_owned()),
        // The name does not tell which project or organization holds the object.
        _ => return None,
    };
    Some(format!("gcloud {group} add-iam-policy-binding {} --member=\"$FLAPWATCH\" --role={role}", shell(&name)))
}
