//! Google resources that grant nothing, and make a scope or a service account.

use serde::Deserialize;

use super::names::{Naming, scope_of, scope_of_object};
use super::pattern::Target;
use super::{member, role};
use crate::model::{Account, Attributes, Member, Object, Scope};
use crate::terraform::Fields;

const SERVICE_ACCOUNT: &str = "google_service_account";
/// A grant on one of these opens data or an identity, so each is watched as soon as a state holds it.
pub const WATCHED: [&str; 7] = [
    "google_project",
    "google_folder",
    "google_storage_bucket",
    "google_bigquery_dataset",
    "google_secret_manager_secret",
    "google_secret_manager_regional_secret",
    SERVICE_ACCOUNT,
];

#[derive(Deserialize)]
struct ServiceConfig {
    service: String,
}

pub fn object(resource: &Attributes) -> Object {
    if role::TYPES.contains(&resource.r#type) {
        return Object {
            scope: role::name_in(resource).and_then(|name| role::scope_of_role(&name)),
            ..Object::default()
        };
    }
    let fields = Fields::new(resource.json);
    let naming = Naming { id: fields.text("id"), target: &fields.texts(), defaults: resource.defaults };
    let scope = scope_of_object(resource.r#type, &naming);
    // Terraform only forgets these.
    let outlives_its_resource =
        resource.r#type.starts_with("google_kms_") || fields.text("deletion_policy") == Some("ABANDON");
    let deleted = scope.as_ref().filter(|_| !outlives_its_resource);
    Object {
        deleted_scopes: deleted.map(|scope| deleted_scopes(scope, resource.r#type, &fields)).unwrap_or_default(),
        principal: principal(resource.r#type, &fields),
        holder: None,
        place: scope.as_ref().map(Scope::to_string),
        scope,
    }
}

fn deleted_scopes(scope: &Scope, r#type: &str, fields: &Fields) -> Vec<Scope> {
    let by_name =
        |family, name| scope_of(family, &Naming { id: Some(name), target: &Target::new(), defaults: &Target::new() });
    let services: Vec<ServiceConfig> = fields.get("service_config").unwrap_or_default();
    let mut scopes = vec![scope.clone()];
    // Its `name` may have the project's number where its `id` has the id.
    let full_name = fields.text("name").filter(|name| name.starts_with("projects/"));
    scopes.extend(full_name.and_then(|name| by_name(r#type.strip_prefix("google_")?, name)));
    // A second-generation function runs as a Cloud Run service, on which its invokers are granted.
    scopes.extend(services.iter().filter_map(|config| by_name("cloud_run_v2_service", &config.service)));
    scopes.dedup();
    scopes
}

pub fn account(resource: &Attributes) -> Option<Account> {
    let fields = (resource.r#type == SERVICE_ACCOUNT).then(|| Fields::new(resource.json))?;
    Some(Account { member: principal(resource.r#type, &fields)?, unique_id: fields.text("unique_id")?.to_owned() })
}

pub fn alias(resource: &Attributes) -> Option<(String, String)> {
    let fields = (resource.r#type == "google_project").then(|| Fields::new(resource.json))?;
    let number =
        fields.text("number").filter(|number| number.len() < 20 && number.bytes().all(|b| b.is_ascii_digit()))?;
    Some((number.to_owned(), fields.text("project_id").filter(|id| id.len() < 300 && !id.contains('/'))?.to_owned()))
}

fn principal(r#type: &str, fields: &Fields) -> Option<Member> {
    let address = fields.text("email").filter(|_| r#type == SERVICE_ACCOUNT)?;
    Some(member(&format!("serviceAccount:{address}")))
}
