//! One instance of a resource: its arguments, and the attributes that other blocks refer to.

use std::sync::Arc;

use super::expression::Env;
use super::marks::Marks;
use super::module::Declared;
use super::references::{Named, attribute_symbol};
use super::value::{Entries, Kind, Outcome, Stop, Value};
use super::{Evaluator, json, open};
use crate::model::Provider;
use crate::terraform::tree::Block;

/// These are Terraform's own, and no provider sees them.
const META_ARGUMENTS: [&str; 7] =
    ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];

pub struct Resource {
    pub address: String,
    pub declared: Declared,
    pub env: Env,
}

impl Resource {
    pub fn r#type(&self) -> &str {
        self.declared.block.label(0)
    }

    /// As a table of names has it: `TYPE`, or `data.TYPE`.
    fn kind(&self) -> String {
        let start = if self.declared.block.keyword == "resource" { "" } else { "data." };
        format!("{start}{}", self.r#type())
    }
}

/// Of the arguments and inner blocks that a block sets.
pub fn names_set(block: &Block) -> Vec<&str> {
    let mut names: Vec<_> =
        block.arguments.iter().map(|own| &*own.name).chain(block.blocks.iter().map(|own| own.sets())).collect();
    names.retain(|name| !META_ARGUMENTS.contains(name));
    names.sort_unstable();
    names.dedup();
    names
}

impl Evaluator<'_> {
    /// Inner blocks are a list of objects. It is null if the block does not set it.
    pub(super) fn argument(&mut self, block: &Block, name: &str, env: &Env, provider: &dyn Provider) -> Value {
        if let Some(expression) = block.argument(name) {
            let value = self.value(expression, env);
            return if block.is_json { as_blocks(name, value, provider) } else { value };
        }
        let (mut items, mut marks, mut undecided) = (Vec::new(), Marks::NONE, Vec::new());
        for inner in block.blocks.iter().filter(|inner| inner.sets() == name) {
            let Some(for_each) = inner.argument("for_each").filter(|_| inner.keyword == "dynamic") else {
                items.push(self.arguments(inner, env, provider));
                continue;
            };
            let collection = self.value(for_each, env);
            marks.add(&collection.marks);
            let iterator = inner.argument("iterator").and_then(|own| own.as_address()).unwrap_or(name.to_owned());
            match collection.pairs().and_then(|pairs| self.budget.spend(pairs.len()).map(|()| pairs)) {
                Ok(pairs) => {
                    for ((key, value), content) in
                        pairs.into_iter().filter_map(|pair| Some((pair, inner.blocks("content").next()?)))
                    {
                        let env = env.with(iterator.as_str(), Value::object([("key", key), ("value", value)]));
                        items.push(self.arguments(content, &env, provider));
                    }
                }
                Err(Stop::Open) => undecided.push(collection),
                Err(stop) => undecided.push(env.unknown(for_each.line, stop)),
            }
        }
        match (undecided.is_empty(), items.is_empty()) {
            (true, true) => Value::NULL,
            (true, false) => Value::tuple(items),
            (false, is_empty) => {
                undecided.extend(items.iter().cloned());
                open::with_items(open::derived("dynamic", &undecided, is_empty), items)
            }
        }
        .marked(&marks)
    }

    pub(super) fn arguments(&mut self, block: &Block, env: &Env, provider: &dyn Provider) -> Value {
        let each = names_set(block).into_iter().map(|name| (name.into(), self.argument(block, name, env, provider)));
        Value::mapping(None, each.collect::<Entries>())
    }

    /// What the code sets, or else what the state has, what follows from the arguments, or a symbol.
    pub(super) fn attribute(&mut self, index: usize, name: &Arc<str>) -> Outcome {
        self.once(Named::Attribute(index, name.clone()), |this| {
            let resource = this.resources[index].clone();
            let provider = this.clouds.provider_of(resource.r#type());
            let set = resource.declared.block.argument(name).map(|own| this.value(own, &resource.env));
            let marks = set.as_ref().map(|set| set.marks.clone()).unwrap_or_default();
            let set = set.filter(|set| !set.is_null());
            let is_sure = |value: &Value| value.is_known() && !value.marks.is_assumed && !value.marks.is_loose;
            let set = set.or_else(|| this.computed_attribute(index, name, provider?));
            if let Some(set) = set.clone().filter(is_sure) {
                return Ok(set);
            }
            let recorded =
                this.given.recorded.attribute(&resource.address, name).and_then(|json| json::decode(json).ok());
            let recorded = recorded.map(|mut value| {
                value.marks.is_sensitive = marks.is_sensitive;
                value
            });
            let followed =
                |this: &mut Self| this.followed_attribute(index, name, provider?).map(|value| value.marked(&marks));
            let symbol = attribute_symbol(&this.own_symbol(&resource.address), name).marked(&marks);
            // A plan's references are only a guess at the expression, and the attribute's own name is exact.
            let set = set.filter(|set| !this.given.is_from_references || !set.marks.is_loose);
            Ok(recorded.or(set).or_else(|| followed(this)).unwrap_or(symbol))
        })
    }

    /// For a data source that only computes.
    fn computed_attribute(&mut self, index: usize, name: &str, provider: &dyn Provider) -> Option<Value> {
        let resource = self.resources[index].clone();
        let compute = provider.computing(&resource.kind(), name)?;
        // A plan's references are too little to make a policy from.
        if self.given.is_from_references {
            return None;
        }
        let arguments = self.arguments(&resource.declared.block, &resource.env, provider);
        let operands = std::slice::from_ref(&arguments);
        let text = json::encode(&arguments).ok().and_then(|json| compute(&json));
        Some(match text {
            Some(text) => Value::from(text).marked(&arguments.all_marks()),
            None if arguments.is_known() => {
                let why = "its arguments make no policy";
                Value::unknown(resource.env.reason(resource.declared.block.line, why))
            }
            None => open::derived(name, operands, false),
        })
    }

    fn followed_attribute(&mut self, index: usize, name: &str, provider: &'static dyn Provider) -> Option<Value> {
        let resource = self.resources[index].clone();
        let Some(template) = provider.follows(&resource.kind(), name) else {
            let is_inherited = provider.inherited_arguments().contains(&(name, name));
            return is_inherited.then(|| self.provider_value(index, name, provider));
        };
        let (mut text, mut marks) = (String::new(), Marks::NONE);
        for (place, piece) in template.split(['{', '}']).enumerate() {
            let value = match piece.strip_prefix('@') {
                _ if place % 2 == 0 => piece.into(),
                Some(argument) => self.provider_value(index, argument, provider),
                None => self.attribute(index, &piece.into()).ok()?,
            };
            text += &value.text_with_symbols().ok()?;
            marks.add(&value.marks);
        }
        Some(Value::from(text).marked(&marks))
    }
}

/// JSON may write one inner block as an object, where a provider has a list of them.
fn as_blocks(name: &str, value: Value, provider: &dyn Provider) -> Value {
    if !provider.inner_blocks().contains(&name) {
        return value;
    }
    let block = |value: &Value| match &value.kind {
        Kind::Entries(_, entries) => {
            Value::object(entries.all.iter().map(|(name, own)| (name.clone(), as_blocks(name, own.clone(), provider))))
        }
        _ => value.clone(),
    };
    match &value.kind {
        Kind::Entries(..) => Value::tuple([block(&value)]).marked(&value.marks),
        Kind::Items(_, items) => Value::tuple(items.all.iter().map(block)).marked(&value.marks),
        _ => value,
    }
}
