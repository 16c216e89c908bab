//! The `values` that `terraform show -json` prints.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::address::Key;
use super::instance::Instance;

#[derive(Default, Deserialize)]
pub struct Values<'a> {
    #[serde(borrow, default)]
    root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    address: String,
    #[serde(borrow)]
    resources: Vec<Resource<'a>>,
    #[serde(borrow)]
    child_modules: Vec<Module<'a>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    mode: String,
    r#type: String,
    name: String,
    index: Option<Key>,
    deposed_key: Option<IgnoredAny>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_values: Option<&'a RawValue>,
    #[serde(borrow)]
    identity: Option<&'a RawValue>,
}

impl Values<'_> {
    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.all().filter(|(_, resource)| resource.mode != "data").map(|(instance, _)| instance)
    }

    /// Each with whether it is one.
    pub fn with_data_sources(&self) -> impl Iterator<Item = (Instance<'_>, bool)> {
        self.all().map(|(instance, resource)| (instance, resource.mode == "data"))
    }

    fn all(&self) -> impl Iterator<Item = (Instance<'_>, &Resource<'_>)> {
        let mut pending = vec![&self.root_module];
        let modules = std::iter::from_fn(move || pending.pop().inspect(|module| pending.extend(&module.child_modules)));
        modules.flat_map(|module| {
            module.resources.iter().map(|resource| {
                let instance = Instance {
                    module: &module.address,
                    r#type: &resource.r#type,
                    name: &resource.name,
                    key: resource.index.as_ref(),
                    deposed: resource.deposed_key.is_some(),
                    provider: "",
                    attributes: resource.values,
                    identity: resource.identity,
                    marks: resource.sensitive_values,
                };
                (instance, resource)
            })
        })
    }
}
