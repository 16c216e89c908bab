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
        Access::Policy(scope) if super::group::address_of(scope).is_some() => {
            let in_the_directory =
                "no IAM role helps: in the Admin console, give $FLAPWATCH the admin role Groups Reader";
            remedy_beside_a_role("cloudidentity.googleapis.com", failure)
                .or((failure.kind == FailureKind::Refused).then(|| in_the_directory.into()))
        }
        Access::Ancestry(scope) => {
            command("cloudresourcemanager.googleapis.com", scope.host_and_path()?.1, "roles/browser", failure)
        }
        Access::Policy(scope) => {
            let (host, path) = scope.host_and_path()?;
            let target = if host.starts_with("storage.") { format!("buckets/{path}") } else { path.to_owned() };
            command(host, &target, "roles/iam.securityReviewer", failure)
        }
        Access::Log(log) => command("logging.googleapis.com", &log.name, "roles/iam.securityReviewer", failure),
        Access::Discovery(root) => command("cloudresourcemanager.googleapis.com", root, "roles/browser", failure),
    }
}

/// Whether a role on the scope would mend it. Google answers 403 for other reasons too.
pub fn lacks_a_role(failure: &Failure) -> bool {
    failure.kind == FailureKind::Refused && remedy_beside_a_role("", failure).is_none()
}

fn remedy_beside_a_role(api: &str, failure: &Failure) -> Option<String> {
    Some(match failure.code.as_deref()? {
        "SERVICE_DISABLED" => format!("gcloud services enable {} --project=PROJECT_NAMED_ABOVE", shell(api)),
        "ACCESS_TOKEN_SCOPE_INSUFFICIENT" => {
            "no role will help, as the token's scopes are too narrow: give the VM or node pool `--scopes=cloud-platform`".into()
        }
        "SECURITY_POLICY_VIOLATED" => format!(
            "no role will help, as a VPC Service Controls perimeter refuses the call: add an ingress rule for $FLAPWATCH \
             and {api}"
        ),
        "USER_PROJECT_DENIED" => "gcloud projects add-iam-policy-binding QUOTA_PROJECT_NAMED_ABOVE --member=\"$FLAPWATCH\" \
                                  --role=roles/serviceusage.serviceUsageConsumer"
            .into(),
        _ => return None,
    })
}

fn command(api: &str, target: &str, role: &str, failure: &Failure) -> Option<String> {
    if let Some(remedy) = remedy_beside_a_role(api, failure) {
        return Some(remedy);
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
