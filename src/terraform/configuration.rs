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
    pub(super) value: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration<'a> {
    #[serde(borrow)]
    pub(super) provider_config: BTreeMap<String, Provider<'a>>,
    #[serde(borrow)]
    pub(super) root_module: Module<'a>,
}

#[derive(Deserialize)]
pub(super) struct Provider<'a> {
    pub module_address: Option<String>,
    #[serde(borrow, default)]
    pub expressions: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module<'a> {
    #[serde(borrow, deserialize_with = "by_address")]
    pub resources: BTreeMap<String, Resource<'a>>,
    #[serde(borrow)]
    pub module_calls: BTreeMap<String, Call<'a>>,
    #[serde(borrow)]
    pub variables: BTreeMap<String, Declared<'a>>,
    #[serde(borrow)]
    pub outputs: BTreeMap<String, Output<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Output<'a> {
    #[serde(borrow)]
    pub expression: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Call<'a> {
    #[serde(borrow, default)]
    pub module: Module<'a>,
    #[serde(borrow, default)]
    pub expressions: Arguments<'a>,
    #[serde(borrow)]
    pub count_expression: Option<&'a RawValue>,
    #[serde(borrow)]
    pub for_each_expression: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Declared<'a> {
    #[serde(borrow)]
    pub default: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Resource<'a> {
    address: String,
    #[serde(default)]
    pub provider_config_key: String,
    #[serde(borrow, default)]
    pub expressions: Arguments<'a>,
    #[serde(borrow)]
    pub count_expression: Option<&'a RawValue>,
    #[serde(borrow)]
    pub for_each_expression: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Expression<'a> {
    #[serde(borrow)]
    constant_value: Option<&'a RawValue>,
    #[serde(default)]
    references: Vec<String>,
}

fn by_address<'de: 'a, 'a, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Resource<'a>>, D::Error> {
    Ok(Vec::<Resource>::deserialize(from)?.into_iter().map(|resource| (resource.address.clone(), resource)).collect())
}

/// What the code says about one resource block.
#[derive(Clone, Default)]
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

    /// The name of the configuration of a resource's provider.
    pub fn provider_key(&self, address: &Address) -> &str {
        self.resource(address).map_or("", |resource| &resource.provider_config_key)
    }

    /// A provider's argument, by its path through inner blocks. None if the code does not set it, and None within if the
    /// plan does not tell its one value. The value of a variable may be only a part of the argument's.
    pub fn provider_argument(&self, key: &str, path: &str, variables: &Variables) -> Option<Option<String>> {
        let provider = self.provider_config.get(key)?;
        let mut names = path.split('.');
        let mut written = *provider.expressions.get(names.next()?)?;
        for name in names {
            // Of several such blocks, the last has the last word.
            written = *serde_json::from_str::<Vec<Arguments>>(written.get()).ok()?.pop()?.get(name)?;
        }
        let expression: Expression = serde_json::from_str(written.get()).ok()?;
        let variable = match &expression.references[..] {
            [only] if provider.module_address.is_none() => {
                only.strip_prefix("var.").and_then(|name| variables.get(name))
            }
            _ => None,
        };
        let value = expression.constant_value.or(variable.and_then(|variable| variable.value));
        let text = |value: &RawValue| {
            serde_json::from_str(value.get())
                .or_else(|_| serde_json::from_str(value.get()).map(|[only]: [String; 1]| only))
        };
        Some(value.and_then(|value| text(value).ok()))
    }

    /// Whether the code sets a resource's argument. None if the plan lacks the resource's block.
    pub(super) fn sets(&self, address: &Address, name: &str) -> Option<bool> {
        Some(self.resource(address)?.expressions.contains_key(name))
    }

    /// Whether it has several instances, by OpenTofu's `for_each`. A plan shows that only by `each` in its arguments.
    pub(super) fn is_repeated_provider(&self, key: &str) -> bool {
        let mut arguments =
            self.provider_config.get(key).into_iter().flat_map(|provider| provider.expressions.values());
        arguments.any(|written| written.get().contains("\"each."))
    }

    fn calls(&self, address: &Address) -> Option<Vec<&Call<'a>>> {
        let mut calls: Vec<&Call> = Vec::new();
        for pair in address.steps().chunks(2).filter(|pair| pair[0].0 == "module") {
            let module = calls.last().map_or(&self.root_module, |call| &call.module);
            calls.push(module.module_calls.get(pair.get(1)?.0)?);
        }
        Some(calls)
    }

    fn resource(&self, address: &Address) -> Option<&Resource<'a>> {
        let module = self.calls(address)?.pop().map_or(&self.root_module, |call| &call.module);
        let (r#type, name) = address.type_and_name();
        module.resources.get(&format!("{type}.{name}"))
    }
}
