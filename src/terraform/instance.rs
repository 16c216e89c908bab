//! One resource instance, whichever file it came from, and the claims of many.

use serde_json::value::RawValue;

use super::StateSnapshot;
use super::address::{Key, address};
use super::google::IamType;
use super::state::StateError;
use crate::model::{Address, NotChecked};

pub struct Instance<'a> {
    /// Empty at the root.
    pub module: &'a str,
    pub r#type: &'a str,
    pub name: &'a str,
    pub key: Option<&'a Key>,
    pub deposed: bool,
    pub attributes: Option<&'a RawValue>,
}

impl Instance<'_> {
    pub fn address(&self) -> Address {
        address(self.module, self.r#type, self.name, self.key)
    }
}

pub fn snapshot<'a>(instances: impl Iterator<Item = Instance<'a>>) -> Result<StateSnapshot, StateError> {
    let mut snapshot = StateSnapshot::default();
    for instance in instances {
        let Some(iam) = IamType::of(instance.r#type) else {
            if instance.r#type == "azurerm_role_assignment" {
                snapshot.not_checked.push(NotChecked::new(instance.r#type, 1, "Azure is not read"));
            }
            continue;
        };
        let claim = instance
            .attributes
            .ok_or("has no attributes; one apply with a current Terraform rewrites it")
            .and_then(|raw| serde_json::from_str(raw.get()).or(Err("has an attribute of the wrong type")))
            .and_then(|attributes| iam.claim(instance.address(), &attributes));
        let (scope, mut claim) = match claim {
            Ok(claim) => claim,
            Err(fault) if iam.has_live_reader() => return Err(StateError::Resource(instance.address(), fault)),
            // A future type may only look like IAM by its name.
            Err(fault) => {
                snapshot.not_checked.push(NotChecked::new(instance.r#type, 1, fault));
                continue;
            }
        };
        if instance.deposed {
            (claim.deposed, claim.territory) = (true, None);
        }
        if !iam.has_live_reader() {
            snapshot.not_checked.push(NotChecked::new(iam.family, 1, "no live reader; conflicts are still found"));
        }
        snapshot.claims.entry(scope).or_default().push(claim);
    }
    snapshot.claims.values_mut().for_each(|claims| claims.sort());
    snapshot.not_checked = NotChecked::sum(snapshot.not_checked);
    Ok(snapshot)
}
