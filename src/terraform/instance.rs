//! One resource instance, whichever file it came from, and the claims of many.

use serde_json::value::RawValue;

use super::address::{Key, address};
use super::google::IamType;
use super::object::Object;
use super::shared::Objects;
use super::{StateSnapshot, azure};
use crate::cloud::gcp::Target;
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

    /// For an instance that grants something. `defaults` has what a plan tells of its provider.
    pub fn claim(&self, attributes: &str, defaults: &Target) -> Result<(Scope, Claim), &'static str> {
        let (scope, mut claim) = match IamType::of(self.r#type) {
            Some(iam) => iam.claim(self.address(), attributes, self.provider, defaults)?,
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
        Some(NotChecked::new(family, 1, "its policies are not read; only what the states show is found"))
    }
}

pub fn snapshot<'a>(instances: impl Iterator<Item = Instance<'a>>) -> StateSnapshot {
    let (mut snapshot, mut objects) = (StateSnapshot::default(), Objects::default());
    for instance in instances {
        if !instance.grants_something() {
            objects.add(&instance, || Object::of(&instance)?.identity());
            snapshot.accounts.extend(Object::account(&instance));
            continue;
        }
        let attributes = instance.attributes.ok_or("has no attributes; one apply with a current Terraform rewrites it");
        match attributes.and_then(|attributes| instance.claim(attributes.get(), &Target::new())) {
            Ok((scope, claim)) => {
                snapshot.claims.entry(scope).or_default().push(claim);
                snapshot.not_checked.extend(instance.unread_family());
            }
            Err(fault) => {
                snapshot.not_checked.push(NotChecked::new(
                    instance.address().block().as_str(),
                    1,
                    &format!("it {fault}"),
                ));
                snapshot.odd.push(instance.address());
            }
        }
    }
    snapshot.claims.values_mut().for_each(|claims| claims.sort());
    StateSnapshot { not_checked: NotChecked::sum(snapshot.not_checked), shared: objects.shared(), ..snapshot }
}
