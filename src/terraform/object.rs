//! A resource that grants nothing. It still matters if it makes a scope or a principal, as grants end with those.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::instance::Instance;
use super::planned::Arguments;
use crate::cloud::gcp::{Naming, Target, scope_of, scope_of_object};
use crate::model::{Account, Member, Scope, digest};

const SERVICE_ACCOUNT: &str = "google_service_account";

pub struct Object<'a> {
    r#type: &'a str,
    attributes: Arguments<'a>,
}

impl<'a> Object<'a> {
    pub fn new(r#type: &'a str, attributes: &'a RawValue) -> Option<Self> {
        Some(Self { r#type, attributes: serde_json::from_str(attributes.get()).ok()? })
    }

    pub fn of(instance: &Instance<'a>) -> Option<Self> {
        Self::new(instance.r#type, instance.attributes?)
    }

    /// For a service account.
    pub fn account(instance: &Instance) -> Option<Account> {
        let object = (instance.r#type == SERVICE_ACCOUNT && !instance.deposed).then(|| Object::of(instance))??;
        Some(Account { member: object.principal()?, unique_id: object.text("unique_id")?.to_owned() })
    }

    /// Names have no characters that JSON escapes, so they can be borrowed.
    fn text(&self, attribute: &str) -> Option<&'a str> {
        serde_json::from_str(self.attributes.get(attribute)?.get()).ok().filter(|text: &&str| !text.is_empty())
    }

    /// The same for two instances that hold one object.
    ///
    /// A resource with no name of its own often takes its parent's `id`. Two of those are one object only if they agree
    /// in everything.
    pub fn identity(&self) -> Option<String> {
        let id = self.text("id")?;
        let own_id = format!("{}_id", self.r#type.rsplit('_').next()?);
        Some(match self.text("name").or(self.text(&own_id)) {
            // Some ids are only a name within the project.
            Some(name) => format!("{id} {name} {:?}", self.text("project")),
            None => digest(&serde_json::to_string(&self.attributes).ok()?),
        })
    }

    /// The scope that the object is, if roles can be granted on it.
    pub fn scope(&self, defaults: &Target) -> Option<Scope> {
        if self.r#type.starts_with("google_") {
            let texts = self.attributes.keys().filter_map(|name| Some((name.as_str(), self.text(name)?)));
            return scope_of_object(self.r#type, &Naming { id: self.text("id"), target: &texts.collect(), defaults });
        }
        let id = self.text("resource_manager_id").or(self.text("resource_id")).filter(|_| self.has_other_id());
        let id =
            id.or(self.text("id")).filter(|id| id.starts_with("/subscriptions/") || id.starts_with("/providers/"))?;
        // An association has the id of what it joins, and replacing it leaves that alone.
        let is_own = id.rsplit('/').next()?.eq_ignore_ascii_case(self.text("name")?);
        is_own.then(|| Scope::azure(id))
    }

    /// The scopes whose policies are deleted when Terraform destroys it.
    pub fn deleted_scopes(&self) -> Vec<Scope> {
        #[derive(Deserialize)]
        struct Service {
            service: String,
        }
        if self.r#type.starts_with("google_kms_") || self.text("deletion_policy") == Some("ABANDON") {
            return Vec::new();
        }
        let by_name = |family, name| {
            scope_of(family, &Naming { id: Some(name), target: &Target::new(), defaults: &Target::new() })
        };
        let services = self.attributes.get("service_config").and_then(|list| serde_json::from_str(list.get()).ok());
        let services: Vec<Service> = services.unwrap_or_default();
        let mut scopes = Vec::from_iter(self.scope(&Target::new()));
        // Its `name` may have the project's number where its `id` has the id.
        let full_name = self.text("name").filter(|name| name.starts_with("projects/") && !scopes.is_empty());
        scopes.extend(full_name.and_then(|name| by_name(self.r#type.strip_prefix("google_")?, name)));
        // A second-generation function runs as a Cloud Run service, on which its invokers are granted.
        scopes.extend(services.iter().filter_map(|own| by_name("cloud_run_v2_service", &own.service)));
        scopes.dedup();
        scopes
    }

    /// Some Azure resources have a URL as their `id`, and Resource Manager's id beside it.
    fn has_other_id(&self) -> bool {
        self.text("id").is_some_and(|id| id.starts_with("https://"))
    }

    /// The principal that is deleted with the object.
    pub fn principal(&self) -> Option<Member> {
        #[derive(Deserialize)]
        struct Identity {
            principal_id: Option<String>,
        }
        let id = match self.r#type {
            SERVICE_ACCOUNT => return Some(Member::new(&format!("serviceAccount:{}", self.text("email")?))),
            "azurerm_user_assigned_identity" => self.text("principal_id")?.to_owned(),
            "azuread_service_principal" | "azuread_group" | "azuread_user" => self.text("object_id")?.to_owned(),
            _ => {
                let own: Vec<Identity> = serde_json::from_str(self.attributes.get("identity")?.get()).ok()?;
                own.into_iter().find_map(|identity| identity.principal_id).filter(|id| !id.is_empty())?
            }
        };
        Some(Member::new(&id.to_lowercase()))
    }

    /// The same for an object that a plan destroys and one that it creates in its place, at any address.
    pub fn place(&self, defaults: &Target) -> Option<String> {
        if self.r#type.starts_with("google_") {
            return self.scope(defaults).map(|scope| scope.to_string());
        }
        let name = self.text("name").or(self.text("display_name"))?;
        Some(format!("{} {name} {:?}", self.r#type, self.text("resource_group_name")))
    }
}
