//! `getIamPolicy`, at version 3: anything lower hides conditions.

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde::Deserialize;

use super::Gcp;
use crate::clock;
use crate::cloud::BRIEF;
use crate::cloud::Reading;
use crate::model::{Binding, Policy, Scope};
use crate::net::Failure;

/// How a service wants to be asked.
#[derive(Clone, Copy)]
enum Ask {
    PostBody,
    PostQuery,
    Get,
    Bucket,
}

const SERVICES: [(&str, &str, Ask); 9] = [
    ("cloudresourcemanager", "v3", Ask::PostBody),
    ("iam", "v1", Ask::PostQuery),
    ("run", "v2", Ask::Get),
    ("storage", "storage/v1", Ask::Bucket),
    ("pubsub", "v1", Ask::Get),
    ("secretmanager", "v1", Ask::Get),
    ("cloudkms", "v1", Ask::Get),
    ("artifactregistry", "v1", Ask::Get),
    ("cloudfunctions", "v2", Ask::Get),
];

/// The service's name in the endpoint, the path, and how to ask.
fn route(scope: &Scope) -> Option<(String, String, Ask)> {
    let (host, name) = scope.host_and_path()?;
    let (service, version, ask) =
        SERVICES.into_iter().find(|row| host.strip_suffix(".googleapis.com") == Some(row.0))?;
    let path = match ask {
        Ask::Bucket => format!("{version}/b/{name}/iam"),
        _ => format!("{version}/{name}:getIamPolicy"),
    };
    match name.split('/').collect::<Vec<_>>()[..] {
        // The location comes from a state, and becomes part of a host that gets the token.
        ["projects", _, "locations", location, ..] if service == "secretmanager" => {
            let is_label = location.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
            is_label.then(|| (format!("secretmanager.{location}.rep"), path, ask))
        }
        _ => Some((service.to_owned(), path, ask)),
    }
}

pub fn can_read(scope: &Scope) -> bool {
    route(scope).is_some()
}

#[derive(Deserialize)]
struct Answer {
    etag: Option<String>,
    bindings: Option<Vec<Binding>>,
}

impl Gcp {
    pub async fn read(&self, scope: &Scope) -> Result<Reading, Failure> {
        let (service, path, ask) = route(scope).ok_or(Failure::lasting("no live reader"))?;
        let dotted = [("options.requestedPolicyVersion", 3)];
        let answer = self.call(BRIEF, &service, &path, |client, url| match ask {
            Ask::PostBody => client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(r#"{"options":{"requestedPolicyVersion":3}}"#),
            Ask::PostQuery => client.post(url).query(&dotted).header(CONTENT_LENGTH, 0),
            Ask::Get => client.get(url).query(&dotted),
            Ask::Bucket => client.get(url).query(&[("optionsRequestedPolicyVersion", 3)]),
        });
        match answer.await {
            Ok((answer, at)) => {
                Ok(Reading { at, policies: Some(vec![(scope.clone(), policy(answer)?)]), role_names: Vec::new() })
            }
            Err(failure) if failure.is_gone() => Ok(Reading::gone(clock::now())),
            Err(failure) if failure.is(403) && !failure.message.contains("SERVICE_DISABLED") => {
                Err(failure.advise("roles/iam.securityReviewer can read policies"))
            }
            Err(failure) => Err(failure),
        }
    }
}

fn policy(answer: Answer) -> Result<Policy, Failure> {
    if answer.etag.is_none() && answer.bindings.is_none() {
        return Err(Failure::lasting("the answer is not a policy"));
    }
    let bindings = answer.bindings.unwrap_or_default();
    if bindings.iter().any(|binding| binding.role.contains("_withcond_")) {
        return Err(Failure::lasting("the policy came without its conditions, though version 3 was asked for"));
    }
    Ok(bindings.iter().flat_map(Binding::grants).collect())
}
