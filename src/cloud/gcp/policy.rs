//! `getIamPolicy`, at version 3: anything lower hides conditions.

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde::Deserialize;

use super::{Ask, Family, Gcp};
use crate::clock;
use crate::cloud::BRIEF;
use crate::cloud::{OptionalRead, Reading};
use crate::model::{Binding, Policy, Scope};
use crate::net::Failure;

/// Where and how to ask for one scope's policy.
struct Route {
    family: &'static Family,
    /// The service's name in the endpoint.
    host: String,
    path: Vec<String>,
}

impl Route {
    fn of(scope: &Scope) -> Option<Self> {
        let (family, values) = Family::writing(scope).next()?;
        let name = family.pattern.full_name(&values);
        let path = match family.ask {
            Ask::None => return None,
            Ask::Compute => segments(&format!("{name}/getIamPolicy")),
            // A folder's name is one segment, with its slashes encoded.
            Ask::Storage => name.splitn(4, '/').chain(["iam"]).map(str::to_owned).collect(),
            Ask::Get | Ask::Post | Ask::PostQuery => segments(&format!("{name}:getIamPolicy")),
        };
        let mut host = family.host.to_owned();
        if host.contains("{location}") {
            // The location comes from a state, and becomes part of a host that gets the token.
            let is_label = |text: &&&str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
            host = host.replace("{location}", values.get(1).filter(is_label)?);
        }
        Some(Self { family, host, path: [segments(family.version), path].concat() })
    }
}

fn segments(path: &str) -> Vec<String> {
    path.split('/').map(str::to_owned).collect()
}

pub fn can_read(scope: &Scope) -> bool {
    Route::of(scope).is_some()
}

pub fn optional_read(scope: &Scope) -> Option<OptionalRead> {
    let family = Route::of(scope)?.family;
    family.is_optional.then(|| OptionalRead {
        what: family.resource_prefix(),
        needs: format!("the permission {} and the API {}.googleapis.com", family.permission, family.service),
    })
}

#[derive(Deserialize)]
struct Answer {
    etag: Option<String>,
    bindings: Option<Vec<Binding>>,
}

impl Gcp {
    pub async fn read(&self, scope: &Scope) -> Result<Reading, Failure> {
        let route = Route::of(scope).ok_or(Failure::lasting("no live reader"))?;
        let dotted = [("options.requestedPolicyVersion", 3)];
        let answer = self.call(BRIEF, &route.host, &route.path, |client, url| match route.family.ask {
            Ask::Post => client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(r#"{"options":{"requestedPolicyVersion":3}}"#),
            Ask::PostQuery => client.post(url).query(&dotted).header(CONTENT_LENGTH, 0),
            Ask::Get | Ask::None => client.get(url).query(&dotted),
            Ask::Compute | Ask::Storage => client.get(url).query(&[("optionsRequestedPolicyVersion", 3)]),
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
