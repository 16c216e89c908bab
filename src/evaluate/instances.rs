//! The instances of a resource or a module, as `count`, `for_each` and `enabled` make them.

use std::rc::Rc;

use super::convert::convert;
use super::expression::Env;
use super::marks::Marks;
use super::module::Declared;
use super::references::Named;
use super::resource::Resource;
use super::types::Type;
use super::value::{Kind, Outcome, Reason, Stop, Target, Value, beyond, refused};
use super::{Evaluator, Frame, FrameId, limits, open};
use crate::model::symbol;
use crate::terraform::quoted;

pub struct Instances {
    pub all: Vec<Instance>,
    /// Of what decides which there are.
    pub marks: Marks,
    /// Why they are not known. Then `all` has those of the state or the plan, or else one that stands for any.
    pub doubt: Option<Reason>,
}

pub struct Instance {
    /// None where the block has no `count` or `for_each`.
    pub key: Option<Value>,
    pub address: String,
    pub env: Env,
    /// None for a module that could not be read.
    pub target: Option<Target>,
}

/// An instance's key, with its value under `for_each`.
type Row = Option<(Value, Value)>;

impl Evaluator<'_> {
    /// What a reference to a resource or a module gives.
    pub(super) fn block_value(&mut self, frame: FrameId, name: String) -> Outcome {
        self.once(Named::Block(frame, name.clone()), |this| {
            let Some(declared) = this.frames[frame].tree.module.blocks.get(&name).cloned() else {
                return refused(&format!("{name} is not declared"));
            };
            let instances = this.expand(frame, &name, &declared);
            let value = this.gathered(&instances, &declared, &format!("{}{name}", this.frames[frame].prefix));
            let marks = instances.marks.clone();
            this.instances.insert((frame, name), Rc::new(instances));
            Ok(value.marked(&marks))
        })
    }

    pub(super) fn instances_of(&mut self, frame: FrameId, name: &str) -> Option<Rc<Instances>> {
        self.block_value(frame, name.to_owned()).ok()?;
        self.instances.get(&(frame, name.to_owned())).cloned()
    }

    fn gathered(&self, instances: &Instances, declared: &Declared, address: &str) -> Value {
        let value = |instance: &Instance| match instance.target {
            Some(target) => self.handle(target, &instance.address),
            None => Value::symbol(self.own_symbol(&instance.address), false),
        };
        let mut all = instances.all.iter();
        if instances.doubt.is_some() && !self.given.recorded.is_plan {
            Value::symbol(self.own_symbol(address), declared.block.lifecycle("enabled").is_some())
        } else if declared.block.argument("for_each").is_some() {
            Value::object(all.filter_map(|own| Some((own.key.as_ref()?.text_with_symbols().ok()?, value(own)))))
        } else if declared.block.argument("count").is_some() {
            Value::tuple(all.map(value))
        } else {
            all.next().map_or(Value::NULL, value)
        }
    }

    fn expand(&mut self, frame: FrameId, name: &str, declared: &Declared) -> Instances {
        let (block, env) = (&declared.block, Env::new(frame, &declared.file));
        let unkeyed = format!("{}{name}", self.frames[frame].prefix);
        let switches = [
            ("for_each", block.argument("for_each")),
            ("count", block.argument("count")),
            ("enabled", block.lifecycle("enabled")),
        ];
        let (mut rows, mut marks, mut doubt) = (vec![None], Marks::NONE, None);
        let switch = switches.into_iter().find_map(|(keyword, expression)| Some((keyword, expression?)));
        if let Some((keyword, expression)) = switch {
            let value = self.value(expression, &env);
            // A plan has no more of this than what it refers to, and lists the instances anyway.
            let outcome = if self.given.is_from_references { Err(Stop::Open) } else { self.rows(keyword, &value) };
            marks = if outcome.is_ok() { value.marks.clone() } else { value.all_marks() };
            rows = outcome.unwrap_or_else(|stop| {
                doubt = Some(why_unknown(&value, stop, keyword, &env, expression.line));
                self.recorded_rows(keyword, &unkeyed, &value)
            });
        }
        self.instance_count += rows.len();
        let is_counted = switch.is_some_and(|(keyword, _)| keyword == "count");
        let all = rows.into_iter().map(|row| {
            let (address, env) = match &row {
                None => (unkeyed.clone(), env.clone()),
                Some((key, _)) if is_counted => {
                    let index = key.text().unwrap_or("?".into());
                    (format!("{unkeyed}[{index}]"), env.with("count", Value::object([("index", key.clone())])))
                }
                Some((key, value)) => {
                    let written = key.text_with_symbols().map_or("?".into(), |key| quoted(&key));
                    let each = Value::object([("key", key.clone()), ("value", value.clone())]);
                    (format!("{unkeyed}[{written}]"), env.with("each", each))
                }
            };
            let target = self.target(name, declared, &address, &env);
            Instance { key: row.map(|(key, _)| key), address, env, target }
        });
        Instances { all: all.collect(), marks, doubt }
    }

    fn rows(&self, keyword: &str, value: &Value) -> Outcome<Vec<Row>> {
        let allow = |count: usize| match self.instance_count.saturating_add(count) > limits::MOST_INSTANCES {
            true => beyond(limits::TOO_MANY),
            false => Ok(count),
        };
        match keyword {
            "enabled" => Ok(vec![None; value.flag()?.into()]),
            "count" => {
                let count = usize::try_from(value.integer()?).or_else(|_| refused("`count` is negative"))?;
                Ok((0..allow(count)?).map(|index| Some((index.into(), Value::NULL))).collect())
            }
            // The other side of a conditional may make a set of it.
            _ if matches!(value.kind, Kind::Items(..)) && !value.is_set() => match value.marks.is_loose {
                true => self.rows(keyword, &convert(value, &Type::Set(Type::Text.into()))?),
                false => refused("`for_each` needs a map or a set"),
            },
            _ => {
                allow(value.width())?;
                let pairs = value.pairs()?;
                pairs.iter().try_for_each(|(key, _)| key.text_with_symbols().map(drop))?;
                // A state has its instances under the keys that the symbols stand for.
                if !self.given.recorded.is_empty() && pairs.iter().any(|(key, _)| !key.is_known()) {
                    return Err(Stop::Open);
                }
                Ok(pairs.into_iter().map(Some).collect())
            }
        }
    }

    /// Where the code does not tell its instances, the rest of a block can still be evaluated for those that exist.
    fn recorded_rows(&self, keyword: &str, unkeyed: &str, value: &Value) -> Vec<Row> {
        if keyword == "enabled" {
            return vec![None];
        }
        let row = |key: Value| {
            let each = value.entry(&key).ok().flatten().filter(|_| !self.given.is_from_references);
            Some((key.clone(), each.unwrap_or_else(|| open::derived("each", &[value.clone(), key], true))))
        };
        let keys =
            self.given.recorded.keys(unkeyed).filter_map(|key| match key.strip_prefix('[')?.strip_suffix(']')? {
                index if keyword == "count" => index.parse::<usize>().ok().map(Value::from),
                text => serde_json::from_str::<String>(text).ok().map(Value::from),
            });
        let rows: Vec<_> = keys.take(limits::MOST_INSTANCES.saturating_sub(self.instance_count)).map(row).collect();
        if !rows.is_empty() || self.given.recorded.is_plan {
            return rows;
        }
        vec![row(open::as_text(open::derived("key", std::slice::from_ref(value), false)))]
    }

    fn target(&mut self, name: &str, declared: &Declared, address: &str, env: &Env) -> Option<Target> {
        if declared.block.keyword != "module" {
            self.resources.push(Rc::new(Resource {
                address: address.into(),
                declared: declared.clone(),
                env: env.clone(),
            }));
            return Some(Target::Resource(self.resources.len() - 1));
        }
        let tree = self.frames[env.frame].tree.calls.get(name)?.clone();
        let caller = Some((declared.clone(), env.clone()));
        self.frames.push(Frame { tree, prefix: format!("{address}."), caller, config: None });
        Some(Target::Module(self.frames.len() - 1))
    }
}

/// For a value that an argument needs, and that is not known or not fit for it.
pub fn why_unknown(value: &Value, stop: Stop, argument: &str, env: &Env, line: usize) -> Reason {
    let needs = |name: String| {
        let name = symbol::name_and_root(symbol::underlying(&name)).0;
        let why = if name.starts_with("var.") { "has no value" } else { "is not known from the code" };
        env.reason(line, &format!("`{argument}` depends on {name}, which {why}"))
    };
    match stop {
        Stop::Open => open::first_unknown(value).cloned().or_else(|| open::first_symbol(value).map(needs)),
        _ => None,
    }
    .or_else(|| open::first_unknown(&env.unknown(line, stop)).cloned())
    .unwrap_or_else(|| env.reason(line, "it is not known"))
}
