//! What a root module's code says about where its state is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::expression::Env;
use super::value::Value;
use super::{Answer, Evaluator, Files, Given, Tree};
use crate::model::{Clouds, Location};
use crate::terraform::tree::Block;

/// A `backend` or `cloud` block, or Terragrunt's `remote_state`. Its settings may be credentials.
#[derive(Clone)]
pub struct BackendBlock {
    /// As in `s3`, or `cloud`. It is empty if the code does not tell.
    pub kind: String,
    pub location: Location,
    /// An inner one is named with a dot, as in `workspaces.name`.
    pub settings: BTreeMap<String, Answer>,
    /// The variables that `get_env` was asked for on the way, and that have no value here.
    pub unset_environment: BTreeSet<String>,
}

/// OpenTofu allows variables and locals in the block.
pub fn backend(tree: Rc<Tree>, files: &dyn Files, given: &Given, clouds: Clouds) -> Option<BackendBlock> {
    let declared = tree.module.backend.clone()?;
    Evaluator::at_root(tree, files, given, clouds).backend_in(&declared.block, &Env::new(0, &declared.file))
}

impl Evaluator<'_> {
    pub(super) fn backend_in(&mut self, terraform: &Block, env: &Env) -> Option<BackendBlock> {
        let (kind, line, body) = match terraform.blocks("backend").chain(terraform.blocks("cloud")).next() {
            Some(block) => {
                (block.labels.first().unwrap_or(&block.keyword).clone(), block.line, self.as_object(block, env))
            }
            // In the JSON syntax, a block is an argument and its label is a key.
            None => match (terraform.argument("backend"), terraform.argument("cloud")) {
                (Some(backend), _) => {
                    let labelled = only_block(self.value(backend, env));
                    let (kind, body) = labelled.entries().ok()?.all.first_key_value()?;
                    (kind.to_string(), backend.line, body.clone())
                }
                (None, cloud) => ("cloud".to_owned(), cloud?.line, self.value(cloud?, env)),
            },
        };
        Some(self.backend_block(kind, Location { file: env.file.to_string(), line }, body))
    }

    pub(super) fn backend_block(&self, kind: String, location: Location, body: Value) -> BackendBlock {
        let mut settings = BTreeMap::new();
        // A part of it that is not known may hold any setting.
        let kind = if only_block(body.clone()).entries().is_ok() || body.is_null() { kind } else { String::new() };
        add_settings("", body, &mut settings);
        BackendBlock { kind, location, settings, unset_environment: self.unset_environment.clone() }
    }

    pub(super) fn as_object(&mut self, block: &Block, env: &Env) -> Value {
        let mut entries =
            Vec::from_iter(block.arguments.iter().map(|own| (own.name.clone(), self.value(&own.value, env))));
        entries.extend(block.blocks.iter().map(|inner| (inner.keyword.as_str().into(), self.as_object(inner, env))));
        Value::object(entries)
    }
}

/// The JSON syntax may put a block in a list of one.
fn only_block(value: Value) -> Value {
    match value.items() {
        Ok([only]) if only.entries().is_ok() => only.clone(),
        _ => value,
    }
}

fn add_settings(name: &str, value: Value, settings: &mut BTreeMap<String, Answer>) {
    let value = only_block(value);
    match value.entries() {
        _ if value.is_null() => {}
        Ok(entries) => {
            for (key, inner) in &entries.all {
                add_settings(format!("{name}.{key}").trim_start_matches('.'), inner.clone(), settings);
            }
        }
        // It would go into a URL.
        Err(_) if value.all_marks().is_sensitive => drop(settings.insert(name.to_owned(), Answer::Unknown)),
        Err(_) => drop(settings.insert(name.to_owned(), Answer::of(&value))),
    }
}
