//! Tries a few of the reads that only explain access: groups, custom roles and the scopes above.

use std::collections::BTreeSet;

use super::examine::{grants_in, sample};
use crate::cloud::{Access, Diagnosis, Reader, Reading, cloud_of, short};
use crate::model::{Mention, Names, Scope};

/// The groups, the custom roles and the outer scopes that a read names.
pub fn needed_by(reading: &Reading) -> BTreeSet<Scope> {
    let mut names = Names::default();
    reading.add_names_to(&mut names);
    let policies = reading.policies.iter().flatten();
    let mentions =
        policies.flat_map(|(scope, policy)| Mention::all_of(scope, policy.grants.iter(), &names, cloud_of(scope)));
    mentions.map(|(other, _)| other).chain(reading.parents.iter().flatten().cloned()).collect()
}

pub async fn diagnose(api: &dyn Reader, readable: &[&Scope], mut needed: BTreeSet<Scope>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for scope in readable.iter().filter(|scope| api.cloud().is_placed_by_asking(scope, true)) {
        let above =
            api.ancestry(scope).await.map(|ancestry| Vec::from_iter(ancestry.into_iter().flat_map(|(_, above)| above)));
        needed.extend(above.iter().flatten().filter(|outer| !readable.contains(outer)).cloned());
        let above = above.map(|above| {
            if above.is_empty() { "nothing".into() } else { Vec::from_iter(above.iter().map(short)).join(", ") }
        });
        diagnoses.push(Diagnosis::new(format!("above {scope}"), above, |failure| {
            api.remedy(Access::Ancestry(scope), failure)
        }));
    }
    let heir = readable.iter().find(|scope| api.cloud().shows_what_it_inherits(scope));
    for scope in sample(&needed) {
        let mut reading = api.read(scope).await;
        if let (Err(failure), Some(heir)) = (&reading, heir) {
            reading = api.read_from_below(scope, heir).await.ok_or(failure.clone());
        }
        let needs = api.cloud().optional_read(scope).map(|read| format!(", which needs {}", read.needs));
        let advice = format!("`why` and `grants --effective` lack this read{}", needs.unwrap_or_default());
        let read = grants_in(&reading).map_err(|failure| failure.advise(&advice));
        diagnoses.push(Diagnosis::new(format!("explains {scope}"), read, |failure| {
            api.remedy(Access::Policy(scope), failure)
        }));
    }
    diagnoses
}
