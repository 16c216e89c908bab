//! Evaluates one expression. A fault costs only the innermost expression that has it, unless `try` is there to catch it.

use std::rc::Rc;
use std::sync::Arc;

use super::convert::convert;
use super::marks::Marks;
use super::types::Type;
use super::value::{Entries, Kind, Outcome, Reason, SIZE_OF_ONE, Stop, Value, beyond, refused};
use super::{Evaluator, FrameId, limits, open, operators};
use crate::terraform::tree::{Expression, For, Form, Operator};

/// These functions never give a null.
const DOCUMENT_MAKERS: [&str; 5] = ["file", "templatefile", "templatestring", "jsonencode", "yamlencode"];

/// Where an expression stands.
#[derive(Clone)]
pub struct Env {
    pub frame: FrameId,
    pub file: Rc<str>,
    /// What `each`, `count`, `for` and `dynamic` have named, the innermost first.
    names: Option<Rc<Name>>,
}

struct Name {
    name: Arc<str>,
    value: Value,
    outer: Option<Rc<Name>>,
}

impl Env {
    pub fn new(frame: FrameId, file: &Rc<str>) -> Self {
        Self { frame, file: file.clone(), names: None }
    }

    pub fn with(&self, name: impl Into<Arc<str>>, value: Value) -> Self {
        Self { names: Some(Rc::new(Name { name: name.into(), value, outer: self.names.clone() })), ..self.clone() }
    }

    pub fn named(&self, wanted: &str) -> Option<&Value> {
        let mut all = std::iter::successors(self.names.as_deref(), |own| own.outer.as_deref());
        all.find(|own| &*own.name == wanted).map(|own| &own.value)
    }

    pub fn reason(&self, line: usize, why: &str) -> Reason {
        Reason { file: self.file.clone(), line, why: why.to_owned() }
    }

    pub fn unknown(&self, line: usize, stop: Stop) -> Value {
        Value::unknown(match stop {
            Stop::Refused(why) => self.reason(line, &format!("Terraform would refuse it: {why}")),
            Stop::Beyond(why) => self.reason(line, &why),
            Stop::Open => self.reason(line, "it depends on a value that is not known"),
        })
    }
}

impl Evaluator<'_> {
    /// For the whole value of an argument, which no `try` around its use can catch a fault in.
    pub(super) fn value(&mut self, expression: &Expression, env: &Env) -> Value {
        let outer =
            (std::mem::take(&mut self.is_trying), self.may_have_failed, std::mem::take(&mut self.refusal_marks));
        let value = self.evaluate(expression, env).unwrap_or_else(|stop| env.unknown(expression.line, stop));
        (self.is_trying, self.may_have_failed, self.refusal_marks) = outer;
        value
    }

    /// The only error is a refusal, and only inside `try`.
    pub(super) fn evaluate(&mut self, expression: &Expression, env: &Env) -> Outcome {
        self.depth += 1;
        let outcome = match self.budget.spend(1) {
            Ok(()) if self.depth > limits::DEEPEST_REFERENCE => beyond(limits::TOO_DEEP),
            Ok(()) => self.form(expression, env).and_then(limits::check_size),
            Err(stop) => Err(stop),
        };
        self.depth -= 1;
        let value = match outcome {
            Err(Stop::Refused(why)) if self.is_trying => return Err(Stop::Refused(why)),
            Err(stop) => {
                self.may_have_failed = true;
                env.unknown(expression.line, stop)
            }
            Ok(value) => value,
        };
        // A `policy` that is made so is written, even if what it says is not known.
        let makes_a_document =
            matches!(&expression.form, Form::Call { name, .. } if DOCUMENT_MAKERS.contains(&&**name));
        Ok(if makes_a_document { open::not_null(value) } else { value })
    }

    /// Has an operation that needs more than is known give a symbol or an unknown. Its result gets these marks.
    pub(super) fn settle(&mut self, outcome: Outcome, operation: &str, operands: &[Value], marks: &Marks) -> Outcome {
        match outcome {
            Err(Stop::Open) => {
                self.may_have_failed = true;
                self.budget.spend(operands.iter().map(Value::size).sum::<usize>() / SIZE_OF_ONE / 8)?;
                let may_be_null = ["choice", "index", "lookup", "try", "one", "element"].contains(&operation);
                Ok(open::derived(operation, operands, may_be_null).marked(marks))
            }
            Err(refusal) => {
                self.refusal_marks.add(marks);
                Err(refusal)
            }
            Ok(value) => Ok(value.marked(marks)),
        }
    }

    /// The same for a result that is made from all of its operands.
    fn computed(&mut self, outcome: Outcome, operation: &str, operands: &[Value]) -> Outcome {
        let marks: Vec<_> = operands.iter().map(Value::all_marks).collect();
        self.settle(outcome, operation, operands, &marks.iter().collect())
    }

    pub(super) fn all(&mut self, expressions: &[Expression], env: &Env) -> Outcome<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression, env)).collect()
    }

    fn form(&mut self, expression: &Expression, env: &Env) -> Outcome {
        match &expression.form {
            Form::Null => Ok(Value::NULL),
            Form::Bool(flag) => Ok((*flag).into()),
            Form::Number(written) => Value::parse_number(written),
            Form::Text(text) => Ok(text.clone().into()),
            Form::Template(parts) => self.all(parts, env).and_then(|parts| self.join(&parts)),
            Form::Joined(list) => match self.evaluate(list, env)? {
                list if list.as_open().is_some() => Ok(open::as_text(list)),
                list => Ok(self.join(list.items()?)?.marked(&list.marks)),
            },
            Form::Tuple(items) => Ok(Value::tuple(self.all(items, env)?)),
            Form::Object(entries) => self.object(entries, env),
            Form::Name(name) => self.reference(name, &[], env),
            Form::Traversal(start, steps) => match &start.form {
                Form::Name(name) => self.reference(name, steps, env),
                _ => self.evaluate(start, env).and_then(|start| self.traverse(start, steps, env)),
            },
            Form::Call { name, arguments, spreads } => self.call(name, arguments, *spreads, env),
            Form::Not(operand) => {
                let operand = self.evaluate(operand, env)?;
                self.computed(operand.flag().map(|flag| (!flag).into()), "not", &[operand])
            }
            Form::Negative(operand) => {
                let operand = self.evaluate(operand, env)?;
                self.computed(operand.float().and_then(|number| Value::number(-number)), "negative", &[operand])
            }
            Form::Operation(operator, operands) => self.operation(*operator, operands, env),
            Form::Conditional(parts) => self.conditional(parts, env),
            Form::For(repetition) => self.repetition(repetition, env),
            Form::MadeFrom(references) => self.made_from(references, env),
            Form::Unreadable(why) => beyond(&format!("the expression {why}")),
        }
    }

    fn join(&mut self, parts: &[Value]) -> Outcome {
        self.budget.spend(parts.iter().map(Value::size).sum::<usize>() / SIZE_OF_ONE)?;
        let texts = parts.iter().map(Value::text_with_symbols).collect::<Outcome<Vec<_>>>();
        // Terraform refuses a null in a text.
        self.may_have_failed |= parts.iter().filter_map(Value::as_open).any(|open| open.may_be_null);
        self.computed(texts.map(|texts| texts.concat().into()), "text", parts)
    }

    fn object(&mut self, written: &[(Expression, Expression)], env: &Env) -> Outcome {
        let (mut entries, mut marks) = (Entries::new(), Marks::NONE);
        for (key, value) in written {
            let (key, value) = (self.evaluate(key, env)?, self.evaluate(value, env)?);
            marks.add(&key.marks);
            match key.text_with_symbols() {
                Ok(text) => drop(entries.insert(text, value)),
                Err(stop) => return self.computed(Err(stop), "object", &[key, value]),
            }
        }
        Ok(Value::mapping(None, entries).marked(&marks))
    }

    fn operation(&mut self, operator: Operator, [left, right]: &[Expression; 2], env: &Env) -> Outcome {
        let operands = [self.evaluate(left, env), self.evaluate(right, env)];
        if let Operator::Or | Operator::And = operator {
            let decisive = operator == Operator::Or;
            if operands.iter().flatten().any(Value::is_null) {
                return beyond("a null stands beside `&&` or `||`");
            }
            // One side decides these, even if the other is unknown or has a fault. It must not be of another type.
            let are_flags = operands.iter().flatten().all(|own| !matches!(own.flag(), Err(Stop::Refused(_))));
            let deciding = operands.iter().flatten().find(|own| own.flag().ok() == Some(decisive));
            if let Some(deciding) = deciding.filter(|_| are_flags) {
                return Ok(Value::from(decisive).marked(&deciding.marks));
            }
        }
        let [left, right] = operands;
        let operands = [left?, right?];
        self.budget.spend(operands[0].size().min(operands[1].size()) / SIZE_OF_ONE / 8)?;
        self.computed(
            operators::apply(operator, &operands[0], &operands[1]),
            &format!("{operator:?}").to_lowercase(),
            &operands,
        )
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expression; 3], env: &Env) -> Outcome {
        let condition = self.evaluate(condition, env)?;
        let (chosen, other) = match condition.flag() {
            Ok(true) => (self.evaluate(then, env)?, self.not_chosen(otherwise, env)),
            Ok(false) => (self.evaluate(otherwise, env)?, self.not_chosen(then, env)),
            Err(Stop::Open) => {
                let operands = [condition, self.value(then, env), self.value(otherwise, env)];
                return self.either(&operands);
            }
            Err(stop) => return Err(stop),
        };
        let mut marks = condition.marks;
        marks.is_switched |= marks.is_assumed;
        let Some(other) = other else {
            marks.is_loose |= chosen.depth() > 0;
            return Ok(chosen.marked(&marks));
        };
        self.may_have_failed |= open::first_unknown(&other).is_some();
        marks.is_loose |= other.as_open().is_some() && !matches!(Type::of(&chosen), Type::Text | Type::Any);
        if chosen.depth() + other.depth() > 0 {
            self.budget.spend((chosen.size() + other.size()) / SIZE_OF_ONE / 4)?;
            marks.is_loose |= !other.is_known() || other.all_marks().is_loose;
        }
        // Both sides get one type. Terraform has rules of its own for finding that where a part has none.
        let is_vague = |side: &Value| side.depth() > 0 && Type::of(side).has_any();
        self.may_have_failed |= self.is_trying && (is_vague(&chosen) || is_vague(&other));
        match Type::common_to([&chosen, &other]) {
            Some(common) => Ok(convert(&chosen, &common)?.marked(&marks)),
            None => beyond("the two sides of a conditional have no common type"),
        }
    }

    /// Only its type matters, and Terraform passes over a fault in it.
    fn not_chosen(&mut self, expression: &Expression, env: &Env) -> Option<Value> {
        let refusal_marks = self.refusal_marks.clone();
        let (value, _) = self.attempt(expression, env);
        self.refusal_marks = refusal_marks;
        // What has a fault can still have a type, and that may not fit the other side.
        self.may_have_failed |= value.is_none() && !matches!(expression.form, Form::Traversal(..));
        value
    }

    /// A conditional whose condition is not known.
    fn either(&mut self, operands @ [condition, then, otherwise]: &[Value; 3]) -> Outcome {
        let is_text = |value: &Value| matches!(value.kind, Kind::Text(_) | Kind::Pattern(_));
        if operators::equals(then, otherwise).unwrap_or(false) {
            return Ok(then.clone().marked(&otherwise.all_marks()).marked(&condition.marks));
        }
        let may_be_null = |value: &Value| value.is_null() || value.as_open().is_some_and(|open| open.may_be_null);
        let operation = if may_be_null(then) || may_be_null(otherwise) { "choice" } else { "either" };
        let value = self.computed(Err(Stop::Open), operation, operands)?;
        Ok(if is_text(then) && is_text(otherwise) { open::as_text(value) } else { value })
    }

    fn repetition(&mut self, repetition: &For, env: &Env) -> Outcome {
        let collection = self.evaluate(&repetition.collection, env)?;
        let collection = self.with_outputs(collection);
        let bind = |key, value| {
            let env = env.with(repetition.value_name.clone(), value);
            repetition.key_name.as_ref().map_or(env.clone(), |name| env.with(name.clone(), key))
        };
        let pairs = match collection.pairs() {
            Err(Stop::Open) => {
                // One pass with open names shows what else the result is made from.
                let [key, value] =
                    ["key", "item"].map(|part| open::derived(part, std::slice::from_ref(&collection), true));
                let (env, mut operands) = (bind(key, value), vec![collection]);
                let parts = repetition.key.iter().chain(&repetition.condition).chain([&repetition.value]);
                operands.extend(parts.map(|part| self.value(part, &env)));
                return self.computed(Err(Stop::Open), "for", &operands);
            }
            pairs => pairs?,
        };
        let (mut rows, mut marks, mut undecided) = (Vec::new(), collection.marks.clone(), Vec::new());
        // Terraform tries the condition even where there is nothing to try it on.
        if let Some(condition) = repetition.condition.as_ref().filter(|_| pairs.is_empty() && self.is_trying) {
            let any = Value::symbol(String::new(), false);
            let (flag, _) = self.attempt(condition, &bind(any.clone(), any));
            self.may_have_failed |=
                flag.is_none_or(|flag| flag.as_open().map_or(flag.flag().is_err(), |open| open.what.is_err()));
        }
        for (key, value) in pairs {
            self.budget.spend(1)?;
            let env = bind(key, value);
            if let Some(condition) = &repetition.condition {
                let condition = self.evaluate(condition, &env)?;
                marks.add(&condition.marks);
                match condition.flag() {
                    Err(Stop::Open) => undecided.extend([condition.clone(), self.value(&repetition.value, &env)]),
                    flag => drop(flag?),
                }
                if condition.flag().ok() != Some(true) {
                    continue;
                }
            }
            let key = repetition.key.as_ref().map(|key| self.evaluate(key, &env)).transpose()?;
            key.iter().for_each(|key| marks.add(&key.marks));
            rows.push((key, self.evaluate(&repetition.value, &env)?));
        }
        let gathered = if undecided.is_empty() { gather(&rows, repetition) } else { Err(Stop::Open) };
        let Err(Stop::Open) = gathered else { return Ok(gathered?.marked(&marks)) };
        let items = rows.iter().filter(|(key, _)| key.is_none()).map(|(_, value)| value.clone()).collect();
        undecided.extend(rows.into_iter().flat_map(|(key, value)| key.into_iter().chain([value])));
        Ok(open::with_items(self.settle(gathered, "for", &undecided, &marks)?, items))
    }

    /// An expression with one reference is most often just that. It may also be a text around it, or a switch.
    fn made_from(&mut self, references: &[Expression], env: &Env) -> Outcome {
        let mut values = self.all(references, env)?;
        if values.len() == 1 {
            values[0].marks.is_loose = true;
            return Ok(values.remove(0));
        }
        let is_set = |value: &Value| matches!(value.kind, Kind::Pattern(_) | Kind::Instance(_));
        let why = env.reason(0, "a value is not known until the apply");
        let open = open::derived("", &[Value::unknown(why)], values.is_empty() || !values.iter().all(is_set));
        Ok(open)
    }
}

fn gather(rows: &[(Option<Value>, Value)], repetition: &For) -> Outcome {
    if repetition.key.is_none() {
        return Ok(Value::tuple(rows.iter().map(|(_, value)| value.clone())));
    }
    let mut groups = std::collections::BTreeMap::<_, Vec<Value>>::new();
    for (key, value) in rows.iter().filter_map(|(key, value)| Some((key.as_ref()?, value))) {
        groups.entry(key.text_with_symbols()?).or_default().push(value.clone());
    }
    let entries = groups.into_iter().map(|(key, mut values)| match repetition.groups {
        true => Ok((key, Value::tuple(values))),
        false if values.len() == 1 => Ok((key, values.remove(0))),
        false => refused("a `for` gives one key twice"),
    });
    Ok(Value::mapping(None, entries.collect::<Outcome<_>>()?))
}
