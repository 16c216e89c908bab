//! A plan's `configuration`: which arguments the code sets, and what it leaves to the provider.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{Address, Defaults};

pub type Arguments<'a> = BTreeMap<String, &'a RawValue>;
pub type Variables<'a> = BTreeMap<String, Variable<'a>>;

#[derive(Deserialize)]
pub struct Variable<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration<'a> {
    #[serde(borrow)]
    provider_config: BTreeMap<String, Provider<'a>>,
    #[serde(borrow)]
    root_module: Module<'a>,
}

#[derive(Deserialize)]
struct Provider<'a> {
    module_address: Option<String>,
    #[serde(borrow, default)]
    expressions: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    #[serde(borrow)]
    resources: Vec<Resource<'a>>,
    #[serde(borrow)]
    module_calls: BTreeMap<String, Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow, default)]
    module: Module<'a>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    address: String,
    #[serde(default)]
    provider_config_key: String,
    #[serde(borrow, default)]
    expressions: Arguments<'a>,
}

#[derive(Deserialize)]
struct Expression<'a> {
    #[serde(borrow)]
    constant_value: Option<&'a RawValue>,
    #[serde(default)]
    references: Vec<String>,
}

/// What the code says about one resource block.
#[derive(Default)]
pub struct Written<'a> {
    pub arguments: Vec<&'a str>,
    /// As in `provider = NAME.ALIAS`.
    pub provider: &'a str,
    pub defaults: Defaults<'a>,
}

impl<'a> Configuration<'a> {
    /// `inherited` names the arguments of the provider that are wanted. The others may be credentials.
    pub fn written(
        &'a self,
        address: &Address,
        variables: &Variables<'a>,
        inherited: &[(&str, &'static str)],
    ) -> Written<'a> {
        let Some(resource) = self.resource(address) else { return Written::default() };
        let provider = self.provider_config.get(&resource.provider_config_key);
        let default = |name: &str| {
            let expression: Expression = serde_json::from_str(provider?.expressions.get(name)?.get()).ok()?;
            // A plan does not tell `var.project` from "acme-${var.env}", so the variable's name has to.
            let variable = match &expression.references[..] {
                [only] if provider?.module_address.is_none() => only
                    .strip_prefix("var.")
                    .filter(|variable| variable.contains(name))
                    .and_then(|name| variables.get(name)?.value),
                _ => None,
            };
            serde_json::from_str(expression.constant_value.or(variable)?.get()).ok()
        };
        let defaults = inherited.iter().filter_map(|(_, name)| Some((*name, default(name)?)));
        Written {
            provider: resource.provider_config_key.rsplit(':').next().unwrap_or_default(),
            arguments: resource.expressions.keys().map(String::as_str).collect(),
            defaults: defaults.collect(),
        }
    }

    fn resource(&self, address: &Address) -> Option<&Resource<'a>> {
        let (steps, mut module) = (address.steps(), &self.root_module);
        for call in steps.chunks(2).filter(|pair| pair[0].0 == "module") {
            module = &module.module_calls.get(call.get(1)?.0)?.module;
        }
        let (r#type, name) = address.type_and_name();
        module.resources.iter().find(|resource| resource.address.split_once('.') == Some((r#type, name)))
    }
}
