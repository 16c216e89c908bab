//! One scope has many spellings in a state or a plan. This finds the canonical one.

use super::family::Family;
use super::made_up::made_up_name;
use super::pattern::{Part, Target};
use crate::model::{Scope, symbol};

/// All that a resource says about the object whose policy it writes.
pub struct Naming<'a> {
    /// Its `id`, without the role and the member. A plan that creates the resource has none.
    pub id: Option<&'a str>,
    pub target: &'a Target<'a>,
    /// The provider's project, region and zone, where a plan tells them.
    pub defaults: &'a Target<'a>,
}

/// `family` is what stands between `google_` and `_iam`. None if a part of the name is not known.
pub fn scope_of(family: &str, naming: &Naming) -> Option<Scope> {
    if Family::named(family).next().is_none() {
        let mut target = naming.target.clone();
        if let Some(project) = naming.id.and_then(|id| id.strip_prefix("projects/")?.split('/').next()) {
            target.entry("project").or_insert(project);
        }
        return made_up_name(&format!("google_{family}_iam"), &target);
    }
    let by_id = Family::named(family).find_map(|row| Some((row, row.pattern.parts_of_link(naming.id?)?)));
    let (row, parts) = by_id.or_else(|| Family::named(family).find_map(|row| Some((row, compose(row, naming)?))))?;
    Some(canonical(row, &parts))
}

/// The scope of an object itself, from the resource that makes it: `google_pubsub_topic`, not its `_iam_member`.
pub fn scope_of_object(r#type: &str, naming: &Naming) -> Option<Scope> {
    let family = r#type.strip_prefix("google_")?;
    let last = *Family::named(family).next()?.pattern.parts().last()?;
    // A project's `name` is only for display, so an argument such as `project_id` comes before it.
    let short_id = format!("{}_id", family.rsplit('_').next()?);
    let name = [short_id.as_str(), last.name, "name"].into_iter().find_map(|argument| naming.target.get(argument));
    let account = (family == "service_account").then(|| new_account(naming)).flatten();
    let mut target = naming.target.clone();
    target.insert(last.name, account.as_deref().or(name.copied())?);
    scope_of(family, &Naming { target: &target, ..*naming })
}

fn new_account(naming: &Naming) -> Option<String> {
    let project = naming.target.get("project").or(naming.defaults.get("project"))?;
    Some(format!("{}@{project}.iam.gserviceaccount.com", naming.target.get("account_id")?))
}

/// Takes the parts from the arguments, the last one first, as its value may name its parents too.
fn compose<'a>(family: &Family, naming: &Naming<'a>) -> Option<Vec<&'a str>> {
    let parts = family.pattern.parts();
    let in_id = naming.id.and_then(|id| family.pattern.parts_of_bare_name(id));
    let mut values: Vec<&str> = Vec::new();
    while let Some(index) = parts.len().checked_sub(values.len() + 1) {
        let found = match argument(naming.target, parts[index]) {
            Some(value) => family.pattern.parts_up_to(index, value)?,
            None if let Some(in_id) = &in_id => vec![in_id[index]],
            // An account's address tells its project.
            None if family.name == "service_account" && index == 0 => vec!["-"],
            // A symbol may stand for a full name, and then it has the parts before it too.
            None if !parts[index].is_argument && values.first().is_some_and(|own| symbol::is_in(own)) => {
                vec![values[0]]
            }
            None => vec![argument(naming.defaults, parts[index])?],
        };
        values.splice(..0, found);
    }
    Some(values)
}

fn argument<'a>(target: &Target<'a>, part: Part) -> Option<&'a str> {
    let other_name = match part.name {
        "location" => "region",
        "region" => "location",
        "project" => "parent",
        name => name,
    };
    target.get(part.name).or(target.get(other_name)).copied()
}

fn canonical(family: &Family, values: &[&str]) -> Scope {
    if let ("service_account", [project, account]) = (family.name, values) {
        let account = account.to_lowercase();
        return family.scope(&[home_of(&account, project), &account]);
    }
    // BigQuery takes `US` and `us` alike.
    let lowered = family.pattern.parts().into_iter().zip(values).map(|(part, value)| match part.name {
        "location" | "region" | "zone" => value.to_lowercase(),
        _ => (*value).to_owned(),
    });
    family.scope(&lowered.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())
}

/// The project of a service account. The code may write `-` for it.
fn home_of<'a>(account: &'a str, written: &'a str) -> &'a str {
    let in_address = account.split_once('@').and_then(|(name, domain)| match domain {
        "appspot.gserviceaccount.com" => Some(name),
        _ => domain.strip_suffix(".iam.gserviceaccount.com"),
    });
    in_address
        .filter(|home| !home.contains('.'))
        .or(Some(written).filter(|project| *project != "-"))
        .or(account.strip_suffix("-compute@developer.gserviceaccount.com"))
        .unwrap_or("-")
}

#[cfg(test)]
mod tests {
    use super::{Naming, Target, scope_of, scope_of_object};

    fn with<T>(attributes: &str, find: impl Fn(&Naming) -> T) -> T {
        let mut target: Target = attributes.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        let defaults = Target::from_iter(target.remove("default").map(|project| ("project", project)));
        find(&Naming { id: target.remove("id"), target: &target, defaults: &defaults })
    }

    fn scope(family: &str, attributes: &str) -> Option<String> {
        with(attributes, |naming| scope_of(family, naming)).map(|scope| scope.to_string())
    }

    #[test]
    fn every_spelling_means_the_same_scope() {
        let run = "//run.googleapis.com/projects/p/locations/l/services/s";
        let account = "//iam.googleapis.com/projects/p/serviceAccounts/a@p.iam.gserviceaccount.com";
        let key = "//cloudkms.googleapis.com/projects/p/locations/l/keyRings/r/cryptoKeys/k";
        let database = "//spanner.googleapis.com/projects/p/instances/i/databases/d";
        let subnet = "//compute.googleapis.com/projects/p/regions/r/subnetworks/s";
        let repository = "//sourcerepo.googleapis.com/projects/p/repos/team/app";
        for (family, attributes, canonical) in [
            ("project", "project=projects/p", "//cloudresourcemanager.googleapis.com/projects/p"),
            ("project", "id=p", "//cloudresourcemanager.googleapis.com/projects/p"),
            ("folder", "folder=7", "//cloudresourcemanager.googleapis.com/folders/7"),
            ("storage_bucket", "bucket=b/assets", "//storage.googleapis.com/assets"),
            ("storage_bucket", "bucket=assets", "//storage.googleapis.com/assets"),
            ("storage_managed_folder", "bucket=b/x managed_folder=a/b/", "//storage.googleapis.com/x/a/b/"),
            ("cloud_run_service", "service=v1/projects/p/locations/l/services/s project=other", run),
            ("cloud_run_v2_service", "name=s project=p location=l", run),
            ("cloud_run_v2_service", "name=l/s project=p", run),
            ("service_account", "service_account_id=projects/-/serviceAccounts/A@p.iam.gserviceaccount.com", account),
            ("service_account", "service_account_id=a@p.iam.gserviceaccount.com", account),
            ("kms_crypto_key", "crypto_key_id=p/l/r/k", key),
            ("kms_crypto_key", "crypto_key_id=l/r/k default=p", key),
            ("kms_crypto_key", "crypto_key_id=l/r/k id=projects/p/locations/l/keyRings/r/cryptoKeys/k", key),
            ("spanner_database", "instance=i database=d id=p/i/d", database),
            ("spanner_database", "instance=projects/p/instances/i database=d", database),
            ("compute_subnetwork", "subnetwork=regions/r/subnetworks/s project=p", subnet),
            (
                "compute_subnetwork",
                "subnetwork=https://www.googleapis.com/compute/v1/projects/p/regions/r/subnetworks/s",
                subnet,
            ),
            ("sourcerepo_repository", "repository=team/app project=p", repository),
            ("sourcerepo_repository", "id=projects/p/repos/team/app", repository),
            (
                "logging_log_view",
                "parent=folders/1 location=Global bucket=b name=v default=p",
                "//logging.googleapis.com/folders/1/locations/global/buckets/b/views/v",
            ),
            ("new_thing", "thing=x id=projects/p/things/x", "//google_new_thing_iam/projects/p/thing/x"),
        ] {
            assert_eq!(scope(family, attributes).as_deref(), Some(canonical), "{attributes}");
        }
    }

    #[test]
    fn a_missing_part_is_never_guessed() {
        assert_eq!(scope("spanner_database", "instance=i database=d"), None);
        assert_eq!(scope("kms_crypto_key", "crypto_key_id=l/r/k"), None);
    }

    #[test]
    fn an_object_has_the_scope_of_its_grants() {
        for (family, object, grant) in [
            ("project", "project_id=p name=Shown", "project=p"),
            ("storage_bucket", "name=x id=x project=p", "bucket=x"),
            ("service_account", "account_id=a default=p", "service_account_id=a@p.iam.gserviceaccount.com"),
            ("kms_crypto_key", "name=k key_ring=projects/p/locations/l/keyRings/r", "crypto_key_id=p/l/r/k"),
            (
                "cloud_run_service",
                "name=s location=l project=p id=locations/l/namespaces/p/services/s",
                "service=p/l/s",
            ),
            ("spanner_database", "name=d instance=i project=p id=i/d", "id=p/i/d"),
        ] {
            let found = with(object, |naming| scope_of_object(&format!("google_{family}"), naming));
            assert_eq!(found.unwrap().to_string(), scope(family, grant).unwrap());
        }
    }
}
