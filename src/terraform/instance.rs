//! One resource instance, whichever file it came from.

use serde_json::value::RawValue;

use super::address::{Key, address};
use crate::model::{Address, Attributes, Claim, Defaults, Dialects, GrantingType, NotChecked, Provider, Scope};

pub static NO_DEFAULTS: Defaults = Defaults::new();

#[derive(Clone, Copy)]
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

/// An instance of a type that some cloud knows.
#[derive(Clone, Copy)]
pub struct CloudInstance<'a> {
    pub instance: Instance<'a>,
    pub provider: &'static dyn Provider,
}

impl<'a> Instance<'a> {
    pub fn address(&self) -> Address {
        address(self.module, self.r#type, self.name, self.key)
    }

    pub fn json(&self) -> &'a str {
        self.attributes.map_or("", RawValue::get)
    }

    pub fn in_cloud(self, dialects: Dialects) -> Option<CloudInstance<'a>> {
        Some(CloudInstance { instance: self, provider: dialects.provider_of(self.r#type)? })
    }
}

impl<'a> CloudInstance<'a> {
    /// None if it grants nothing.
    pub fn granting_type(&self) -> Option<&'static GrantingType> {
        let r#type = self.instance.r#type;
        self.provider.granting_type(r#type).filter(|_| self.provider.grants_something(r#type, self.instance.json()))
    }

    /// A plan has two sets of attributes for one instance, so the caller gives them.
    pub fn with(&self, json: &'a str, defaults: &'a Defaults) -> Attributes<'a> {
        Attributes { r#type: self.instance.r#type, json, provider: self.instance.provider, defaults }
    }

    /// For an instance that grants something.
    pub fn claims(&self, json: &str, defaults: &Defaults) -> Result<Vec<(Scope, Claim)>, &'static str> {
        if json.is_empty() {
            return Err("has no attributes; one apply with a current Terraform rewrites it");
        }
        let mut claims = self.provider.claims(&self.instance.address(), &self.with(json, defaults))?;
        for (_, claim) in claims.iter_mut().filter(|_| self.instance.deposed) {
            (claim.deposed, claim.territory) = (true, None);
        }
        Ok(claims)
    }

    /// Its family, if the policies of that are not read.
    pub fn unread_family(&self) -> Option<NotChecked> {
        let family = self.provider.unread_family(self.instance.r#type)?;
        Some(NotChecked::new(family, 1, "its policies are not read; only what the states show is found"))
    }
}
