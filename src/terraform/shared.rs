//! Finds the cloud objects that several instances of one module hold.

use std::collections::HashMap;

use super::instance::Instance;
use crate::model::Address;

/// Addresses by the object that they hold. What identifies an object is dropped with this.
#[derive(Default)]
pub struct Objects(HashMap<(Address, String), Vec<Address>>);

impl Objects {
    pub fn add(&mut self, instance: &Instance, identity: impl FnOnce() -> Option<String>) {
        if !instance.module.contains('[') {
            return;
        }
        let address = instance.address();
        let identity = must_not_be_shared(instance).then(identity).flatten().unwrap_or_else(|| address.to_string());
        self.0.entry((address.block(), identity)).or_default().push(address);
    }

    /// The copies of each object that several module instances hold. If there is any, each block that makes an object
    /// for one instance alone follows, by itself.
    pub fn shared(self) -> Vec<Vec<Address>> {
        let is_shared = |copies: &Vec<Address>| copies.iter().any(|copy| copy.unkeyed() != copies[0].unkeyed());
        let (mut shared, apart): (Vec<_>, Vec<_>) = self.0.into_values().partition(is_shared);
        shared.iter_mut().for_each(|copies| copies.sort());
        if !shared.is_empty() {
            shared.extend(apart.iter().map(|own| vec![own[0].block()]));
        }
        shared.sort();
        shared.dedup();
        shared
    }
}

/// Whether it would be a mistake for several instances of its module to hold this object.
fn must_not_be_shared(instance: &Instance) -> bool {
    let r#type = instance.r#type;
    // Two copies of these are a duplicate grant at worst, and dropping one deletes no object.
    let is_harmless = r#type.contains("_iam_")
        || matches!(
            r#type,
            "google_project_service" | "google_project_service_identity" | "google_bigquery_dataset_access"
        );
    !instance.deposed && !is_harmless && (r#type.starts_with("google_") || r#type.starts_with("azurerm_"))
}
