//! The names of Google's objects, where they follow from their arguments.

#[rustfmt::skip]
const NAMES: [(&str, &str, &str); 24] = [
    ("google_service_account", "email", "{account_id}@{project}.iam.gserviceaccount.com"),
    ("google_service_account", "member", "serviceAccount:{email}"),
    ("google_service_account", "name", "projects/{project}/serviceAccounts/{email}"),
    ("google_service_account", "id", "{name}"),
    ("google_project", "id", "projects/{project_id}"),
    ("data.google_project", "project_id", "{@project}"),
    ("data.google_project", "id", "projects/{project_id}"),
    ("google_folder", "name", "folders/{folder_id}"),
    ("google_folder", "id", "{name}"),
    ("google_storage_bucket", "id", "{name}"),
    ("google_storage_bucket", "url", "gs://{name}"),
    ("google_project_iam_custom_role", "name", "projects/{project}/roles/{role_id}"),
    ("google_project_iam_custom_role", "id", "{name}"),
    ("google_organization_iam_custom_role", "name", "organizations/{org_id}/roles/{role_id}"),
    ("google_organization_iam_custom_role", "id", "{name}"),
    ("google_kms_key_ring", "id", "projects/{project}/locations/{location}/keyRings/{name}"),
    ("google_kms_crypto_key", "id", "{key_ring}/cryptoKeys/{name}"),
    ("google_secret_manager_secret", "id", "projects/{project}/secrets/{secret_id}"),
    ("google_pubsub_topic", "id", "projects/{project}/topics/{name}"),
    ("google_pubsub_subscription", "id", "projects/{project}/subscriptions/{name}"),
    ("google_bigquery_dataset", "id", "projects/{project}/datasets/{dataset_id}"),
    ("google_artifact_registry_repository", "name", "{repository_id}"),
    ("google_artifact_registry_repository", "id", "projects/{project}/locations/{location}/repositories/{repository_id}"),
    ("google_cloud_run_v2_service", "id", "projects/{project}/locations/{location}/services/{name}"),
];

pub fn follows(r#type: &str, attribute: &str) -> Option<&'static str> {
    NAMES.iter().find(|row| (row.0, row.1) == (r#type, attribute)).map(|(.., template)| *template)
}
