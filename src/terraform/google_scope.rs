//! One scope has many spellings in state. This finds the canonical one.

use std::collections::BTreeMap;

use crate::model::Scope;

/// A resource's attributes that name its target.
pub type Target<'a> = BTreeMap<&'a str, &'a str>;

/// A family that has a live reader: its name between `google_` and `_iam`, its service, the attribute
/// that names the target, and the collections in the target's path.
type Row = (&'static str, &'static str, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const ROWS: [Row; 16] = [
    ("project", "cloudresourcemanager", "project", &["projects"]),
    ("folder", "cloudresourcemanager", "folder", &["folders"]),
    ("organization", "cloudresourcemanager", "org_id", &["organizations"]),
    ("service_account", "iam", "service_account_id", &["projects", "serviceAccounts"]),
    ("storage_bucket", "storage", "bucket", &[]),
    ("cloud_run_service", "run", "service", &["projects", "locations", "services"]),
    ("cloud_run_v2_service", "run", "name", &["projects", "locations", "services"]),
    ("pubsub_topic", "pubsub", "topic", &["projects", "topics"]),
    ("pubsub_subscription", "pubsub", "subscription", &["projects", "subscriptions"]),
    ("secret_manager_secret", "secretmanager", "secret_id", &["projects", "secrets"]),
    ("secret_manager_regional_secret", "secretmanager", "secret_id", &["projects", "locations", "secrets"]),
    ("kms_crypto_key", "cloudkms", "crypto_key_id", &["projects", "locations", "keyRings", "cryptoKeys"]),
    ("kms_key_ring", "cloudkms", "key_ring_id", &["projects", "locations", "keyRings"]),
    ("artifact_registry_repository", "artifactregistry", "repository", &["projects", "locations", "repositories"]),
    ("cloudfunctions_function", "cloudfunctions", "cloud_function", &["projects", "locations", "functions"]),
    ("cloudfunctions2_function", "cloudfunctions", "cloud_function", &["projects", "locations", "functions"]),
];

/// The collections that a full path can start with.
const ROOTS: [&str; 10] = [
    "projects",
    "organizations",
    "folders",
    "locations",
    "billingAccounts",
    "accessPolicies",
    "tagKeys",
    "tagValues",
    "services",
    "b",
];
const LOCATIONS: [&str; 3] = ["location", "region", "zone"];

fn row(family: &str) -> Option<&'static Row> {
    let name = family.strip_prefix("google_")?.strip_suffix("_iam")?;
    ROWS.iter().find(|row| row.0 == name)
}

pub fn has_row(family: &str) -> bool {
    row(family).is_some()
}

pub fn scope(family: &str, target: &Target) -> Option<Scope> {
    let Some(&(_, service, attribute, collections)) = row(family) else {
        return scope_of_attributes(family, target);
    };
    let mut names = names(target.get(attribute)?, collections.len());
    if collections.is_empty() {
        return Some(Scope::google(service, names.last()?));
    }
    if service == "iam" {
        names = service_account(&names)?;
    }
    // A short name leaves its parents to the other attributes.
    let parents = collections.get(..collections.len().checked_sub(names.len())?)?;
    let mut path = Vec::new();
    for collection in parents {
        path.push(match *collection {
            "projects" => project(target)?,
            "locations" => location(target)?,
            _ => return None,
        });
    }
    let path = collections.iter().zip(path.into_iter().chain(names.iter().map(String::as_str)));
    let path: Vec<_> = path.map(|(collection, name)| format!("{collection}/{name}")).collect();
    Some(Scope::google(service, &path.join("/")))
}

/// The segments of a value, without the API version or URL that may stand before them.
fn segments(value: &str) -> Vec<&str> {
    let mut segments: Vec<_> = value.split('/').filter(|segment| !segment.is_empty()).collect();
    let prefixed = segments
        .first()
        .is_some_and(|first| matches!(*first, "https:" | "v1" | "v2") || first.ends_with(".googleapis.com"));
    if let Some(root) = segments.iter().position(|s| ROOTS.contains(s)).filter(|_| prefixed) {
        segments.drain(..root);
    }
    segments
}

fn is_full_path(segments: &[&str]) -> bool {
    segments.len() > 1 && ROOTS.contains(&segments[0])
}

/// The names in `projects/P/locations/L/keyRings/R`, `P/L/R` or `R`.
fn names(value: &str, depth: usize) -> Vec<String> {
    let segments = segments(value);
    let full = is_full_path(&segments) && segments.len() > depth;
    let names = segments.iter().skip(usize::from(full)).step_by(if full { 2 } else { 1 });
    names.map(|name| (*name).to_owned()).collect()
}

/// `projects/-` and a bare address leave the project to be read from the address.
fn service_account(names: &[String]) -> Option<Vec<String>> {
    let (account, parents) = names.split_last()?;
    let account = account.to_lowercase();
    let home = account.split_once('@').and_then(|(name, domain)| match domain {
        "appspot.gserviceaccount.com" => Some(name),
        "developer.gserviceaccount.com" => None,
        _ => domain.strip_suffix(".iam.gserviceaccount.com"),
    });
    let project = home
        .filter(|home| !home.contains('.'))
        .or(parents.first().map(String::as_str).filter(|project| *project != "-"))
        .or(account.strip_suffix("-compute@developer.gserviceaccount.com"))
        .unwrap_or("-");
    Some(vec![project.to_owned(), account])
}

fn project<'a>(target: &Target<'a>) -> Option<&'a str> {
    target.get("project").map(|project| project.trim_start_matches("projects/"))
}

fn location<'a>(target: &Target<'a>) -> Option<&'a str> {
    LOCATIONS.iter().find_map(|name| target.get(name).copied())
}

/// For a family with no row: the project, the location, and the last name in each other attribute.
fn scope_of_attributes(family: &str, target: &Target) -> Option<Scope> {
    let (mut project, mut location) = (project(target), location(target));
    let mut path = Vec::new();
    for (attribute, value) in target.iter().filter(|(name, _)| **name != "project" && !LOCATIONS.contains(name)) {
        let segments = segments(value);
        let mut names = Vec::new();
        if is_full_path(&segments) {
            for pair in segments.chunks(2) {
                match *pair {
                    ["projects", name] => project = Some(name),
                    ["locations" | "regions" | "zones", name] if names.is_empty() => location = Some(name),
                    // Compute paths have a lone `global` between their pairs.
                    _ => names.extend(pair.last()),
                }
            }
            // Other attributes name the parents, in the short spelling too.
            if target.len() > 1 {
                names = Vec::from_iter(names.pop());
            }
        } else if let ([p, l, rest @ ..], 1) = (segments.as_slice(), target.len()) {
            (project, location, names) = (Some(*p), Some(*l), rest.to_vec());
        } else {
            names = segments;
        }
        if !names.is_empty() {
            path.push(format!("{attribute}/{}", names.join("/")));
        }
    }
    let parents =
        [project.map(|p| format!("projects/{p}")), location.map(|l| format!("locations/{}", l.to_lowercase()))];
    let path: Vec<_> = parents.into_iter().flatten().chain(path).collect();
    (!path.is_empty()).then(|| Scope::of_family(family, &path.join("/")))
}

#[cfg(test)]
mod tests {
    fn scope(family: &str, attributes: &str) -> String {
        let target = attributes.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        super::scope(&format!("google_{family}_iam"), &target).unwrap().to_string()
    }

    #[test]
    fn every_spelling_means_the_same_scope() {
        let run = "//run.googleapis.com/projects/p/locations/l/services/s";
        let account = "//iam.googleapis.com/projects/p/serviceAccounts/a@p.iam.gserviceaccount.com";
        let key = "//cloudkms.googleapis.com/projects/p/locations/l/keyRings/r/cryptoKeys/k";
        let lake = "//google_dataplex_lake_iam/projects/p/locations/l/lake/x";
        let store = "//google_healthcare_dicom_store_iam/projects/p/locations/l/dicom_store_id/d/s";
        for (family, attributes, canonical) in [
            ("project", "project=projects/p", "//cloudresourcemanager.googleapis.com/projects/p"),
            ("folder", "folder=7", "//cloudresourcemanager.googleapis.com/folders/7"),
            ("storage_bucket", "bucket=b/assets", "//storage.googleapis.com/assets"),
            ("storage_bucket", "bucket=assets", "//storage.googleapis.com/assets"),
            ("cloud_run_service", "service=v1/projects/p/locations/l/services/s project=other", run),
            ("cloud_run_v2_service", "name=s project=p location=l", run),
            ("cloud_run_v2_service", "name=l/s project=p", run),
            ("service_account", "service_account_id=projects/-/serviceAccounts/A@p.iam.gserviceaccount.com", account),
            ("service_account", "service_account_id=a@p.iam.gserviceaccount.com", account),
            ("kms_crypto_key", "crypto_key_id=p/l/r/k", key),
            ("kms_crypto_key", "crypto_key_id=projects/p/locations/l/keyRings/r/cryptoKeys/k", key),
            ("dataplex_lake", "lake=projects/p/locations/l/lakes/x project=p location=l", lake),
            ("dataplex_lake", "lake=x project=p location=l", lake),
            ("healthcare_dicom_store", "dicom_store_id=p/l/d/s", store),
            ("healthcare_dicom_store", "dicom_store_id=projects/p/locations/l/datasets/d/dicomStores/s", store),
        ] {
            assert_eq!(scope(family, attributes), canonical, "{attributes}");
        }
    }

    #[test]
    fn different_targets_of_a_family_with_no_row_stay_apart() {
        let table = |attributes| scope("bigquery_table", attributes);
        assert_ne!(table("project=p dataset_id=a table_id=b"), table("project=p dataset_id=b table_id=a"));
        assert_ne!(table("project=p dataset_id=a table_id=b"), table("project=q dataset_id=a table_id=b"));
        let image = |attributes| scope("compute_image", attributes);
        assert_eq!(image("project=p image=projects/p/global/images/x"), image("project=p image=x"));
    }
}
