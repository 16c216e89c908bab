//! What a name stands for, and the steps that go into its value.

use std::rc::Rc;
use std::sync::Arc;

use super::expression::Env;
use super::types::Type;
use super::value::{Kind, Outcome, Sequence, Stop, Target, Value, refused};
use super::{Evaluator, FrameId, open};
use crate::model::symbol::{self, NAMING_ATTRIBUTES};
use crate::terraform::tree::Step;

/// What is evaluated once in each instance of a module, or of a resource.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Named {
    Variable(FrameId, Arc<str>),
    Local(FrameId, Arc<str>),
    Output(FrameId, Arc<str>),
    /// All the instances of a resource or a module.
    Block(FrameId, String),
    Attribute(usize, Arc<str>),
}

impl Evaluator<'_> {
    pub(super) fn once(&mut self, named: Named, evaluate: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        match self.values.get(&named) {
            Some(Some(known)) => return known.clone(),
            Some(None) => return Err(Stop::Beyond("Terraform would refuse it: it refers to itself".into())),
            None => self.values.insert(named.clone(), None),
        };
        let outcome = evaluate(self);
        self.values.insert(named, Some(outcome.clone()));
        outcome
    }

    pub(super) fn reference(&mut self, start: &str, steps: &[Step], env: &Env) -> Outcome {
        if let Some(value) = env.named(start) {
            return self.traverse(value.clone(), steps, env);
        }
        let frame = env.frame;
        let (value, rest) = match (start, steps) {
            ("local", [Step::Attribute(name), rest @ ..]) => (self.local(frame, name), rest),
            _ if self.frames[frame].config.is_some() => return self.terragrunt_reference(start, steps, env),
            ("var", [Step::Attribute(name), rest @ ..]) => (self.variable(frame, name), rest),
            ("path", [Step::Attribute(name), rest @ ..]) => (self.path(frame, name), rest),
            ("terraform" | "tofu", [Step::Attribute(name), rest @ ..]) if &**name == "workspace" => {
                (Ok(self.workspace()), rest)
            }
            ("data" | "ephemeral", [Step::Attribute(r#type), Step::Attribute(name), rest @ ..]) => {
                (self.block_value(frame, format!("{start}.{type}.{name}")), rest)
            }
            (_, [Step::Attribute(name), rest @ ..]) => (self.block_value(frame, format!("{start}.{name}")), rest),
            _ => (refused(&format!("`{start}` stands for nothing here")), steps),
        };
        // No `try` catches a name that is not declared, and its block may be in a file that could not be read.
        let value = value.map_err(|stop| match stop {
            Stop::Refused(why) => Stop::Beyond(why),
            other => other,
        });
        self.traverse(value?, rest, env)
    }

    pub(super) fn local(&mut self, frame: FrameId, name: &Arc<str>) -> Outcome {
        self.once(Named::Local(frame, name.clone()), |this| {
            let module = this.frames[frame].tree.module.clone();
            let Some((declared, index)) = module.locals.get(name) else {
                return refused(&format!("local.{name} is not declared"));
            };
            Ok(this.value(&declared.block.arguments[*index].value, &Env::new(frame, &declared.file)))
        })
    }

    fn path(&self, frame: FrameId, name: &str) -> Outcome {
        // Terraform runs in the first module's folder, which for a Terragrunt unit is not the unit's.
        let [first, own] = [0, frame].map(|frame| &self.frames[frame].tree.module.folder);
        let way = super::way(first, own);
        match name {
            "module" if !way.as_os_str().is_empty() => Ok(way.to_string_lossy().as_ref().into()),
            "module" | "root" => Ok(".".into()),
            "cwd" => Ok(super::tidy(&self.files.root().join(first)).to_string_lossy().as_ref().into()),
            _ => refused("`path` has no such attribute"),
        }
    }

    fn output(&mut self, frame: FrameId, name: &Arc<str>) -> Outcome {
        self.once(Named::Output(frame, name.clone()), |this| {
            let module = this.frames[frame].tree.module.clone();
            let Some((declared, value)) =
                module.outputs.get(&**name).and_then(|own| Some((own, own.block.argument("value")?)))
            else {
                return if module.is_whole {
                    refused(&format!("the module has no output `{name}`"))
                } else {
                    Err(Stop::Open)
                };
            };
            let mut value = this.value(value, &Env::new(frame, &declared.file));
            value.marks.is_sensitive |= declared.says("sensitive", true);
            // Its own inputs say nothing about the resources outside of it, and a root can gather thousands of outputs.
            value.marks = value.marks.keeping(|id| !this.inputs[id].is_of(frame));
            Ok(value)
        })
    }

    /// An instance of a module as an object, for an operation that needs all of it.
    pub(super) fn with_outputs(&mut self, value: Value) -> Value {
        let Kind::Instance(handle) = &value.kind else { return value };
        let Target::Module(frame) = handle.target else { return value };
        let names: Vec<Arc<str>> =
            self.frames[frame].tree.module.outputs.keys().map(|name| name.as_str().into()).collect();
        let outputs = names.into_iter().map(|name| Ok((name.clone(), self.output(frame, &name)?)));
        outputs.collect::<Outcome<Vec<_>>>().map_or(value.clone(), |all| Value::object(all).marked(&value.marks))
    }

    pub(super) fn traverse(&mut self, mut value: Value, steps: &[Step], env: &Env) -> Outcome {
        for step in steps {
            value = match step {
                Step::Attribute(name) => self.index(&value, &name.clone().into())?,
                Step::Index(key) => {
                    let key = self.evaluate(key, env)?;
                    self.index(&value, &key)?
                }
                Step::Splat(steps) => self.splat(value, steps, env)?,
            };
        }
        Ok(value)
    }

    pub(super) fn index(&mut self, value: &Value, key: &Value) -> Outcome {
        let found = match (&value.kind, key.text()) {
            (Kind::Entries(..), _) => {
                value.entry(key).and_then(|found| found.map_or(refused("a map lacks that key"), Ok))
            }
            // The key would be quoted in a symbol's name, or in a reason.
            (Kind::Open(_) | Kind::Instance(_), _) if key.marks.is_sensitive => Err(Stop::Open),
            (Kind::Instance(handle), Ok(name)) => match handle.target {
                Target::Resource(resource) => self.attribute(resource, &name),
                Target::Module(frame) => self.output(frame, &name),
            },
            (Kind::Open(open), Ok(part)) if let Ok(name) = &open.what => {
                self.may_have_failed = true;
                Ok(attribute_symbol(name, &part))
            }
            (Kind::Open(_) | Kind::Instance(_), _) => Err(Stop::Open),
            _ => value.items_by_position().and_then(|items| {
                let item = items.get(usize::try_from(key.integer()?).unwrap_or(usize::MAX));
                item.cloned().map_or(refused("an index is past the end of its list"), Ok)
            }),
        };
        let marks = [&value.marks, &key.marks].into_iter().collect();
        match found {
            Ok(found) => Ok(found.marked(&marks)),
            stopped => self.settle(stopped, "index", &[value.clone(), key.clone()], &marks),
        }
    }

    fn splat(&mut self, value: Value, steps: &[Step], env: &Env) -> Outcome {
        let (items, is_list) = match &value.kind {
            Kind::Open(_) => {
                let each = self.traverse(open::derived("item", std::slice::from_ref(&value), true), steps, env)?;
                return self.settle(Err(Stop::Open), "each", &[each], &value.marks);
            }
            Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => return refused("`[*]` follows a null list"),
            Kind::Null(_) => (Vec::new(), false),
            Kind::Items(sequence, items) => (items.all.clone(), *sequence != Sequence::Tuple),
            _ => (vec![value.clone()], false),
        };
        self.budget.spend(items.len())?;
        let items = items.into_iter().map(|item| self.traverse(item, steps, env)).collect::<Outcome<Vec<_>>>()?;
        let item = match &value.kind {
            Kind::Items(Sequence::List(item) | Sequence::Set(item), _) if steps.is_empty() => Some(item.clone()),
            Kind::Items(Sequence::List(item) | Sequence::Set(item), _) if items.is_empty() => {
                let of_step = |r#type: Type, step: &Step| match step {
                    Step::Attribute(name) => r#type.attribute(name),
                    Step::Index(_) | Step::Splat(_) => Some(Type::Any),
                };
                let item = steps.iter().try_fold(item.clone(), of_step);
                Some(item.ok_or(Stop::Refused("the items of a list have no such attribute".into()))?)
            }
            _ => Type::common_to(&items).filter(|_| is_list),
        };
        Ok(Value::sequence(item.map_or(Sequence::Tuple, Sequence::List), items).marked(&value.marks))
    }

    /// The name of a symbol that means something else in another root module.
    pub(super) fn own_symbol(&self, name: &str) -> String {
        symbol::in_root(name, &self.given.label)
    }

    pub(super) fn handle(&self, target: Target, address: &str) -> Value {
        Kind::Instance(Rc::new(super::value::Handle { target, name: self.own_symbol(address) })).into()
    }
}

/// A part of what a symbol stands for.
pub fn attribute_symbol(whole: &str, part: &str) -> Value {
    let (name, root) = symbol::name_and_root(whole);
    let name = symbol::in_root(&format!("{name}.{part}"), root);
    // A variable's attributes can be optional, whatever they are called.
    let is_text = NAMING_ATTRIBUTES.contains(&part) && !whole.starts_with("var.") && !whole.contains('(');
    if is_text { Value::text_symbol(&name) } else { Value::symbol(name, true) }
}
