//! Variables: what a call passes, what a root module is given, and the types that they declare.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::convert::{convert, convert_with};
use super::expression::Env;
use super::marks::Marks;
use super::module::Declared;
use super::references::Named;
use super::types::{Field, Type};
use super::value::{Outcome, SIZE_OF_ONE, Value, refused};
use super::{Evaluator, FrameId, open};
use crate::terraform::parse_expression;
use crate::terraform::tree::{Expression, Form};

/// The name under which `terraform.workspace` is assumed.
pub const WORKSPACE: &str = "terraform.workspace";

/// A value for a root module's variable.
#[derive(Clone)]
pub enum Setting {
    /// In a file of variables or a plan.
    Written { file: Rc<str>, value: Expression },
    /// From `--var`. It is an expression only for a variable whose type is a collection.
    Typed(String),
    /// From a Terragrunt unit, with the line of the input.
    Input { line: usize, value: Value },
}

impl Setting {
    /// The file that it is written in.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Written { file, .. } => Some(file),
            Self::Typed(_) => None,
            Self::Input { .. } => Some(super::UNIT_FILE),
        }
    }
}

/// Something that values come through.
pub enum Input {
    /// A root module's variable whose value a pipeline may replace.
    Assumed(Arc<str>),
    /// An argument of the call that made a frame, or an input of a Terragrunt unit.
    Passed { frame: FrameId, name: Arc<str>, line: usize, value: Value },
}

impl Input {
    pub fn is_of(&self, module: FrameId) -> bool {
        matches!(self, Self::Passed { frame, .. } if *frame == module)
    }
}

impl Evaluator<'_> {
    pub(super) fn variable(&mut self, frame: FrameId, name: &Arc<str>) -> Outcome {
        self.once(Named::Variable(frame, name.clone()), |this| {
            let Some(declared) = this.frames[frame].tree.module.variables.get(&**name).cloned() else {
                return refused(&format!("var.{name} is not declared"));
            };
            let env = Env::new(frame, &declared.file);
            let r#type = declared.block.argument("type").map_or(Type::Any, |written| this.r#type(written, &env));
            let value = this.given_value(name, &declared, &r#type, &env)?;
            this.budget.spend(if r#type == Type::Any { 0 } else { value.size() / SIZE_OF_ONE / 4 })?;
            let outer = std::mem::take(&mut this.is_trying);
            let mut attribute = |instance: &Value, name: &str| {
                this.index(instance, &name.into()).unwrap_or_else(|stop| env.unknown(declared.block.line, stop))
            };
            let converted = convert_with(&value, &r#type, &mut attribute);
            this.is_trying = outer;
            let mut value =
                converted.unwrap_or_else(|stop| env.unknown(declared.block.line, stop).marked(&value.all_marks()));
            value.marks.is_sensitive |= declared.says("sensitive", true);
            Ok(value)
        })
    }

    /// Before it is converted.
    fn given_value(&mut self, name: &Arc<str>, declared: &Declared, r#type: &Type, env: &Env) -> Outcome {
        let is_root = self.frames[env.frame].caller.is_none();
        let given = if is_root { self.setting(name, r#type, env) } else { self.passed(env.frame, name) };
        let default = declared.block.argument("default");
        let is_assumed = is_root && (given.is_none() || self.given.contested.contains_key(&**name));
        let value = match (given, default) {
            (Some(given), Some(default)) if given.is_null() && declared.says("nullable", false) => {
                self.value(default, env).marked(&given.marks)
            }
            (Some(given), _) => given,
            (None, _) if is_root && let Some(reason) = &self.given.doubt => Value::unknown(reason.clone()),
            (None, Some(default)) => self.value(default, env),
            // Nobody declares a variable with no default in order to pass it a null.
            (None, None) if is_root => return Ok(Value::symbol(self.own_symbol(&format!("var.{name}")), false)),
            (None, None) => return refused(&format!("the call gives var.{name} no value")),
        };
        Ok(if is_assumed { value.marked(&self.assumption(&format!("var.{name}"))) } else { value })
    }

    fn setting(&mut self, name: &Arc<str>, r#type: &Type, env: &Env) -> Option<Value> {
        Some(match self.given.variables.get(&**name)? {
            Setting::Written { file, value } => self.value(value, &Env::new(env.frame, file)),
            Setting::Typed(text) if matches!(r#type, Type::Any | Type::Text | Type::Number | Type::Bool) => {
                text.as_str().into()
            }
            Setting::Typed(text) => {
                self.value(&parse_expression(text, 1), &Env::new(env.frame, &format!("--var {name}").into()))
            }
            Setting::Input { line, value } => self.through_input(env.frame, name, *line, value.clone()),
        })
    }

    pub(super) fn passed(&mut self, frame: FrameId, name: &Arc<str>) -> Option<Value> {
        let (call, env) = self.frames[frame].caller.clone()?;
        let expression = call.block.argument(name)?;
        let value = self.value(expression, &env);
        Some(self.through_input(frame, name, expression.line, value))
    }

    fn through_input(&mut self, frame: FrameId, name: &Arc<str>, line: usize, value: Value) -> Value {
        self.inputs.push(Input::Passed { frame, name: name.clone(), line, value: value.clone() });
        value.marked(&Marks::of_input(self.inputs.len() - 1))
    }

    fn assumption(&mut self, name: &str) -> Marks {
        self.inputs.push(Input::Assumed(name.into()));
        let mut marks = Marks::of_input(self.inputs.len() - 1);
        marks.is_assumed = true;
        marks
    }

    pub(super) fn workspace(&mut self) -> Value {
        let value = self.once(Named::Variable(0, WORKSPACE.into()), |this| {
            Ok(match &this.given.workspace {
                Some(workspace) => workspace.as_str().into(),
                None => Value::from("default").marked(&this.assumption(WORKSPACE)),
            })
        });
        value.unwrap_or_else(|_| open::derived("workspace", &[], false))
    }

    /// What is no type is taken for `any`.
    fn r#type(&mut self, written: &Expression, env: &Env) -> Type {
        let (name, argument) = match &written.form {
            Form::Name(name) | Form::Text(name) => (&**name, None),
            Form::Call { name, arguments, .. } => (&**name, arguments.first()),
            _ => return Type::Any,
        };
        let mut item = || Rc::new(argument.map_or(Type::Any, |item| self.r#type(item, env)));
        match (name, argument.map(|argument| &argument.form)) {
            ("string", _) => Type::Text,
            ("number", _) => Type::Number,
            ("bool", _) => Type::Bool,
            ("list", _) => Type::List(item()),
            ("set", _) => Type::Set(item()),
            ("map", _) => Type::Map(item()),
            ("tuple", Some(Form::Tuple(items))) => {
                Type::Tuple(items.iter().map(|item| self.r#type(item, env)).collect())
            }
            ("object", Some(Form::Object(fields))) => {
                let fields =
                    fields.iter().filter_map(|(name, field)| Some((name.as_text()?.into(), self.field(field, env))));
                Type::Object(Rc::new(fields.collect::<BTreeMap<_, _>>()))
            }
            _ => Type::Any,
        }
    }

    fn field(&mut self, written: &Expression, env: &Env) -> Field {
        match &written.form {
            Form::Call { name, arguments, .. } if &**name == "optional" && !arguments.is_empty() => {
                let r#type = self.r#type(&arguments[0], env);
                let default = arguments.get(1).map_or(Value::NULL, |default| self.value(default, env));
                Field { default: Some(convert(&default, &r#type).unwrap_or(default)), r#type }
            }
            _ => Field { r#type: self.r#type(written, env), default: None },
        }
    }
}
