//! A plan's `configuration` as blocks, so that it can be evaluated as code is.
//!
//! A plan has of each expression only its constant value, or what it refers to. It has no locals and no `dynamic` blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::code::{constant, parse_expression};
use super::configuration::{Arguments, Configuration, Module};
use super::tree::{Argument, Block, Expression, Form, Step};

/// Inner blocks nest no deeper in anything that grants.
const DEEPEST: usize = 8;

pub struct PlannedModule {
    pub blocks: Vec<Arc<Block>>,
    pub calls: BTreeMap<String, PlannedModule>,
}

impl Configuration<'_> {
    pub(super) fn as_code(&self) -> PlannedModule {
        let mut root = module(&self.root_module);
        for (key, provider) in self.provider_config.iter().filter(|(_, provider)| provider.module_address.is_none()) {
            let (name, alias) = key.split_once('.').map_or((key.as_str(), None), |(name, alias)| (name, Some(alias)));
            let mut block = block("provider", &[name], &provider.expressions, DEEPEST);
            // The variable that an argument refers to may be only a part of it.
            block.arguments.retain(|argument| !matches!(argument.value.form, Form::MadeFrom(_)));
            block.arguments.extend(alias.map(|alias| argument("alias", Expression::text(alias, 0))));
            root.blocks.push(block.into());
        }
        root
    }
}

fn module(planned: &Module) -> PlannedModule {
    let mut blocks = Vec::new();
    for (address, resource) in &planned.resources {
        let words: Vec<_> = address.split('.').collect();
        let (keyword, labels) = if words.len() > 2 { (words[0], &words[1..]) } else { ("resource", &words[..]) };
        let mut own = block(keyword, labels, &resource.expressions, DEEPEST);
        let provider = resource.provider_config_key.rsplit(':').next().filter(|name| !name.is_empty());
        own.arguments.extend(provider.map(|name| argument("provider", Expression::text(name, 0))));
        blocks.push(repeated(own, resource.count_expression, resource.for_each_expression));
    }
    for (name, call) in &planned.module_calls {
        blocks.push(repeated(
            block("module", &[name], &call.expressions, DEEPEST),
            call.count_expression,
            call.for_each_expression,
        ));
    }
    for (name, variable) in &planned.variables {
        let default = variable.default.map_or(Expression { line: 0, form: Form::Null }, constant);
        blocks.push(Block { arguments: vec![argument("default", default)], ..empty("variable", &[name]) });
    }
    for (name, output) in &planned.outputs {
        let value = output.expression.map(|value| argument("value", expression(value)));
        blocks.push(Block { arguments: Vec::from_iter(value), ..empty("output", &[name]) });
    }
    let calls = planned.module_calls.iter().map(|(name, call)| (name.clone(), module(&call.module)));
    PlannedModule { blocks: blocks.into_iter().map(Arc::new).collect(), calls: calls.collect() }
}

fn empty(keyword: &str, labels: &[&str]) -> Block {
    Block { keyword: keyword.into(), labels: labels.iter().map(|label| (*label).into()).collect(), ..Block::default() }
}

fn argument(name: &str, value: Expression) -> Argument {
    Argument { name: name.into(), value, span: 0..0 }
}

fn repeated(mut block: Block, count: Option<&RawValue>, for_each: Option<&RawValue>) -> Block {
    let each = [("count", count), ("for_each", for_each)].into_iter();
    block.arguments.extend(each.filter_map(|(name, written)| Some(argument(name, expression(written?)))));
    block
}

fn block(keyword: &str, labels: &[&str], expressions: &Arguments, depth: usize) -> Block {
    let mut own = empty(keyword, labels);
    for (name, written) in expressions {
        match serde_json::from_str::<Vec<Arguments>>(written.get()) {
            Ok(inner) if depth > 0 => {
                own.blocks.extend(inner.iter().map(|inner| block(name, &[], inner, depth - 1).into()))
            }
            _ => own.arguments.push(argument(name, expression(written))),
        }
    }
    own
}

fn expression(written: &RawValue) -> Expression {
    let parts: Arguments = serde_json::from_str(written.get()).unwrap_or_default();
    if let Some(value) = parts.get("constant_value") {
        return constant(value);
    }
    let mut references: Vec<String> =
        parts.get("references").and_then(|all| serde_json::from_str(all.get()).ok()).unwrap_or_default();
    // Each reference is followed by the shorter ones that it starts with.
    references.dedup_by(|shorter, longer| {
        longer.strip_prefix(shorter.as_str()).is_some_and(|rest| rest.starts_with(['.', '[']))
    });
    let mut seen = std::collections::HashSet::new();
    references.retain(|own| seen.insert(own.clone()));
    Expression { line: 0, form: Form::MadeFrom(references.iter().map(|own| reference(own)).collect()) }
}

fn reference(written: &str) -> Expression {
    // Most have no key, and a plan can have thousands.
    if written.contains('[') {
        return parse_expression(written, 0);
    }
    let mut words = written.split('.');
    let start = Expression { line: 0, form: Form::Name(words.next().unwrap_or_default().into()) };
    Expression {
        line: 0,
        form: Form::Traversal(Box::new(start), words.map(|word| Step::Attribute(word.into())).collect()),
    }
}
