//! One resource instance, whichever file it came from, and the claims of many.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::address::{Key, address};
use super::google::IamType;
use super::state::StateError;
use super::{StateSnapshot, azure};
use crate::model::{Address, Claim, NotChecked, Scope};

pub struct Instance<'a> {
    /// Empty at the root.
    pub module: &'a str,
    pub r#type: &'a str,
    pub name: &'a str,
    pub key: Option<&'a Key>,
    pub deposed: bool,
    /// As a state spells it, with the alias after the bracket.
    pub provider: &'a str,
    pub attributes: Option<&'a RawValue>,
}

impl Instance<'_> {
    pub fn address(&self) -> Address {
        address(self.module, self.r#type, self.name, self.key)
    }

    pub fn grants_something(&self) -> bool {
        IamType::of(self.r#type).is_some() || azure::is_assignment(self.r#type, self.attributes)
    }

    /// Whether it would be a mistake for several instances of its module to hold this object.
    fn must_not_be_shared(&self) -> bool {
        !self.deposed
            && (self.r#type.starts_with("google_") || self.r#type.starts_with("azurerm_"))
            && !self.r#type.contains("_iam_")
            && !matches!(self.r#type, "google_project_service" | "google_project_service_identity" | azure::AZURERM)
    }

    /// For an instance that grants something.
    pub fn claim(&self, attributes: &str) -> Result<(Scope, Claim), &'static str> {
        let (scope, mut claim) = match IamType::of(self.r#type) {
            Some(iam) => iam.claim(self.address(), attributes, self.provider)?,
            None => azure::claim(self.r#type, self.address(), attributes)?,
        };
        if self.deposed {
            (claim.deposed, claim.territory) = (true, None);
        }
        Ok((scope, claim))
    }

    /// Its family, if no live reader knows it.
    pub fn unread_family(&self) -> Option<NotChecked> {
        let family = IamType::of(self.r#type).filter(|iam| !iam.has_live_reader())?.family;
        Some(NotChecked::new(family, 1, "no live reader; conflicts are still found"))
    }

    fn id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Identified {
            id: String,
            /// Some ids are only a name within the project.
            project: Option<String>,
        }
        let Identified { id, project } = serde_json::from_str(self.attributes?.get()).ok()?;
        (!id.is_empty()).then(|| format!("{id} {project:?}"))
    }
}

/// Addresses by the object that they hold. What identifies an object is dropped with this.
#[derive(Default)]
pub struct Objects(HashMap<(Address, String), Vec<Address>>);

impl Objects {
    pub fn add(&mut self, instance: &Instance, identity: impl FnOnce() -> Option<String>) {
        if !instance.module.contains('[') {
            return;
        }
        let address = instance.address();
        let identity = instance.must_not_be_shared().then(identity).flatten().unwrap_or_else(|| address.to_string());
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

pub fn snapshot<'a>(instances: impl Iterator<Item = Instance<'a>>) -> Result<StateSnapshot, StateError> {
    let (mut snapshot, mut objects) = (StateSnapshot::default(), Objects::default());
    for instance in instances {
        if !instance.grants_something() {
            objects.add(&instance, || instance.id());
            continue;
        }
        let attributes = instance.attributes.ok_or("has no attributes; one apply with a current Terraform rewrites it");
        match (attributes.and_then(|attributes| instance.claim(attributes.get())), instance.unread_family()) {
            (Ok((scope, claim)), unread) => {
                snapshot.claims.entry(scope).or_default().push(claim);
                snapshot.not_checked.extend(unread);
            }
            // A future type may only look like IAM by its name.
            (Err(fault), Some(_)) => snapshot.not_checked.push(NotChecked::new(instance.r#type, 1, fault)),
            // Its body is free-form, and a part of it may be withheld from the state.
            (Err(fault), None) if instance.r#type == azure::AZAPI => {
                snapshot.not_checked.push(NotChecked::new(instance.r#type, 1, fault))
            }
            (Err(fault), None) => return Err(StateError::Resource(instance.address(), fault)),
        }
    }
    snapshot.claims.values_mut().for_each(|claims| claims.sort());
    Ok(StateSnapshot { not_checked: NotChecked::sum(snapshot.not_checked), shared: objects.shared(), ..snapshot })
}
