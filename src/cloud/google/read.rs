//! `getIamPolicy`, at version 3: anything lower hides conditions.

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde::Deserialize;

use super::binding::Binding;
use super::client::Google;
use super::doctor::lacks_a_role;
use super::family::Ask;
use super::route::Route;
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::BRIEF;
use crate::model::{FailureKind, Policy, Scope};
use crate::net::Failure;

#[derive(Deserialize)]
struct Answer {
    etag: Option<String>,
    bindings: Option<Vec<Binding>>,
}

impl Google {
    pub async fn read_policy(&self, scope: &Scope) -> Result<Reading, Failure> {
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
            Ok((answer, at)) => Ok(Reading::new(at, Some(vec![(scope.clone(), policy(answer)?)]))),
            Err(failure) if failure.kind == FailureKind::Gone => Ok(Reading::new(clock::now(), None)),
            Err(failure) if lacks_a_role(&failure) => {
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
