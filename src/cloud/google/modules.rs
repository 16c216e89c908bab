//! The public modules that hold most of Google Cloud's IAM. They are known by their resources' names, so forks count.

use crate::model::{Address, OwnWay};

pub fn own_way(owner: &Address, input: &str) -> Option<OwnWay> {
    let (r#type, name) = owner.type_and_name();
    match (name, input) {
        _ if !r#type.ends_with("_iam_binding") || owner.key().is_empty() => None,
        // terraform-google-iam
        (_, "bindings" | "conditional_bindings") if name.ends_with("_iam_authoritative") => {
            Some(OwnWay::Switch { input: "mode", value: "additive" })
        }
        // Cloud Foundation Fabric
        ("authoritative", "iam" | "iam_by_principals") | ("bindings", "iam_bindings") => {
            Some(OwnWay::Entries { input: "iam_bindings_additive" })
        }
        _ => None,
    }
}

/// Of terraform-google-iam: each module's folder, its resources' family and name, its list of objects, and the arguments
/// that name one of those.
#[rustfmt::skip]
const IAM_MODULES: [(&str, &str, &str, &str, &str); 18] = [
    ("projects", "project", "project", "projects", "project = each.value.object"),
    ("folders", "folder", "folder", "folders", "folder = each.value.object"),
    ("organizations", "organization", "organization", "organizations", "org_id = each.value.object"),
    ("billing_accounts", "billing_account", "billing_account", "billing_account_ids", "billing_account_id = each.value.object"),
    ("storage_buckets", "storage_bucket", "storage_bucket", "storage_buckets", "bucket = each.value.object"),
    ("kms_crypto_keys", "kms_crypto_key", "kms_crypto_key", "kms_crypto_keys", "crypto_key_id = each.value.object"),
    ("kms_key_rings", "kms_key_ring", "kms_key_ring", "kms_key_rings", "key_ring_id = each.value.object"),
    ("tag_keys", "tags_tag_key", "tag_key", "tag_keys", "tag_key = each.value.object"),
    ("tag_values", "tags_tag_value", "tag_value", "tag_values", "tag_value = each.value.object"),
    ("service_accounts", "service_account", "service_account", "service_accounts", "service_account_id = \"projects/${var.project}/serviceAccounts/${each.value.object}\""),
    ("bigquery_datasets", "bigquery_dataset", "bigquery_dataset", "bigquery_datasets", "project = var.project\ndataset_id = each.value.object"),
    ("dns_zones", "dns_managed_zone", "dns_zone", "managed_zones", "project = var.project\nmanaged_zone = each.value.object"),
    ("pubsub_topics", "pubsub_topic", "pubsub_topic", "pubsub_topics", "project = var.project\ntopic = each.value.object"),
    ("pubsub_subscriptions", "pubsub_subscription", "pubsub_subscription", "pubsub_subscriptions", "project = var.project\nsubscription = each.value.object"),
    ("secret_manager", "secret_manager_secret", "secret_manager", "secrets", "project = var.project\nsecret_id = each.value.object"),
    ("artifact_registry", "artifact_registry_repository", "artifact_registry", "repositories", "project = var.project\nlocation = var.location\nrepository = each.value.object"),
    ("cloud_run_services", "cloud_run_service", "cloud_run", "cloud_run_services", "project = var.project\nlocation = var.location\nservice = each.value.object"),
    ("subnets", "compute_subnetwork", "subnet", "subnets", "project = var.project\nregion = var.subnets_region\nsubnetwork = each.value.object"),
];

/// For a module of terraform-google-iam, from the registry or from its repository.
pub fn stand_in(source: &str) -> Option<String> {
    let (package, folder) = source.split('?').next()?.rsplit_once("//modules/")?;
    let is_theirs = ["terraform-google-modules/iam/google", "terraform-google-modules/terraform-google-iam"]
        .iter()
        .any(|name| package.trim_end_matches(".git").ends_with(name));
    let folder = folder.trim_end_matches('/').strip_suffix("_iam").filter(|_| is_theirs)?;
    let (_, family, name, objects, target) = IAM_MODULES.iter().find(|row| row.0 == folder)?;
    let blanks = [("FAMILY", family), ("NAME", name), ("OBJECTS", objects), ("# TARGET", target)];
    Some(blanks.iter().fold(include_str!("iam_module.tf").to_owned(), |code, (blank, text)| code.replace(blank, text)))
}
