//! Finds the cloud objects that several instances of one module hold.

use std::collections::HashMap;

use super::instance::Instance;
use crate::model::{Address, Clouds};

/// Addresses by the object that they hold. What identifies an object is dropped with this.
#[derive(Default)]
pub struct Objects(HashMap<(Address, String), Vec<Address>>);

impl Objects {
    pub(super) fn add_instance(
        &mut self,
        instance: &Instance,
        clouds: Clouds,
        identity: impl FnOnce() -> Option<String>,
    ) {
        if instance.module.contains('[') {
            self.add(instance.address(), clouds, || (!instance.deposed).then(identity)?);
        }
    }

    /// For a resource in a module that has several instances.
    pub fn add(&mut self, address: Address, clouds: Clouds, identity: impl FnOnce() -> Option<String>) {
        if !address.is_well_formed() {
            return;
        }
        let r#type = address.type_and_name().0;
        let must_not_be_shared = clouds.provider_of(r#type).is_some_and(|provider| provider.must_not_be_shared(r#type));
        let identity = must_not_be_shared.then(identity).flatten().unwrap_or_else(|| address.to_string());
        self.0.entry((address.block(), identity)).or_default().push(address);
    }

    /// The copies of each object that several module instances hold. If there is any, each block that makes an object
    /// for one instance alone follows, by itself.
    pub fn shared(self) -> Vec<Vec<Address>> {
        let is_shared = |copies: &Vec<Address>| copies.iter().any(|copy| copy.unkeyed() != copies[0].unkeyed());
        let (mut shared, apart): (Vec<_>, Vec<_>) = self.0.into_values().partition(is_shared);
        shared.iter_mut().for_each(|copies| copies.sort());
        if !shared.is_empty() {
            shared.extend(apart.iter().map(|alone| vec![alone[0].block()]));
        }
        shared.sort();
        shared.dedup();
        shared
    }
}
