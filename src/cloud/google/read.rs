//! `getIamPolicy`, at version 3: anything lower hides conditions.

use reqwest::Client;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde::Deserialize;

use super::binding::PolicyBody;
use super::client::Google;
use super::doctor::lacks_a_role;
use super::family::Ask;
use super::route::Route;
use super::{audit_config, dataset};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Policy, Scope};
use crate::net::Failure;

const DOTTED: [(&str, u8); 1] = [("options.requestedPolicyVersion", 3)];

#[derive(Deserialize)]
struct Dataset {
    access: Option<Vec<dataset::Entry>>,
}

impl Google {
    pub async fn read_policy(&self, scope: &Scope) -> Result<Reading, Failure> {
        let route = Route::of(scope).ok_or(Failure::lasting("no live reader"))?;
        let request = |client: &Client, url| match route.family.ask {
            Ask::Post => client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(r#"{"options":{"requestedPolicyVersion":3}}"#),
            Ask::PostQuery => client.post(url).query(&DOTTED).header(CONTENT_LENGTH, 0),
            Ask::Get => client.get(url).query(&DOTTED),
            Ask::Compute | Ask::Storage => client.get(url).query(&[("optionsRequestedPolicyVersion", 3)]),
            // With this view, the permission to read policies is enough.
            Ask::Dataset => client.get(url).query(&[("accessPolicyVersion", "3"), ("datasetView", "ACL")]),
        };
        let read = if route.family.ask == Ask::Dataset {
            self.call(BRIEF, &route.host, &route.path, request).await.map(|(answer, at)| (access_list(answer), at))
        } else {
            let has_audit_configs = route.host == audit_config::SERVICE;
            self.call(BRIEF, &route.host, &route.path, request)
                .await
                .map(|(answer, at)| (policy(answer, has_audit_configs), at))
        };
        match read {
            Ok((policy, at)) => Ok(Reading::new(at, Some(vec![(scope.clone(), with_its_conditions(policy)?)]))),
            // BigQuery says this of a dataset that is out of sight too, so it means deleted only after a good read.
            Err(failure) if failure.kind == FailureKind::Gone && route.family.ask == Ask::Dataset => Err(failure),
            Err(failure) if failure.kind == FailureKind::Gone => Ok(Reading::new(clock::now(), None)),
            Err(failure) if lacks_a_role(&failure) => {
                Err(failure.advise("roles/iam.securityReviewer can read policies"))
            }
            Err(failure) => Err(failure),
        }
    }
}

fn policy(answer: PolicyBody, has_audit_configs: bool) -> Option<Policy> {
    answer.is_a_policy().then(|| answer.grants(has_audit_configs).collect())
}

/// A dataset always has an owner, so an answer with no list was cut down for lack of a permission.
fn access_list(answer: Dataset) -> Option<Policy> {
    Some(answer.access?.iter().filter_map(dataset::Entry::grant).collect())
}

fn with_its_conditions(policy: Option<Policy>) -> Result<Policy, Failure> {
    let policy = policy.ok_or(Failure::lasting("the answer is not a policy"))?;
    let hides_one = |role: &str| role.contains("_withcond") || role.contains("_with_conditionalbinding_");
    if policy.grants.iter().any(|grant| hides_one(grant.role.as_str())) {
        return Err(Failure::lasting("the policy came without its conditions, though version 3 was asked for"));
    }
    Ok(policy)
}
