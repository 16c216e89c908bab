//! Terraform's functions. One that is not here gives an unknown, and so does one whose answer would not be exact.

mod collections;
mod encoding;
mod files;
mod format;
mod lists;
mod numbers;
mod patterns;
mod text;
mod yaml;

use super::expression::Env;
use super::marks::Marks;
use super::value::{Kind, Outcome, SIZE_OF_ONE, Stop, Value, beyond, refused};
use super::{Evaluator, limits, open};
use crate::terraform::tree::Expression;

/// How a function's result is made from its arguments. That decides what it costs, and whose marks it gets.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    /// It is a part of one of them.
    Picks,
    /// It has their items, which keep their own marks.
    Arranges,
    /// The same, and an item that is known in one of them is surely in it.
    Gathers,
    Computes,
    /// The same, and it is a text.
    Writes,
}

type Function = fn(&[Value]) -> Outcome;
type Row = (&'static str, Work, Function);

const TABLES: [&[Row]; 6] = [
    collections::FUNCTIONS,
    lists::FUNCTIONS,
    text::FUNCTIONS,
    patterns::FUNCTIONS,
    numbers::FUNCTIONS,
    encoding::FUNCTIONS,
];

/// The arguments of a function that takes exactly so many.
fn exactly<const COUNT: usize>(arguments: &[Value]) -> Outcome<&[Value; COUNT]> {
    arguments.try_into().or_else(|_| wrong_count())
}

fn wrong_count<T>() -> Outcome<T> {
    refused("a function has the wrong number of arguments")
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, name: &str, written: &[Expression], spreads: bool, env: &Env) -> Outcome {
        let name = name.strip_prefix("core::").unwrap_or(name);
        match (name, written) {
            ("try", _) => return self.first_that_works(written, env),
            ("can", [only]) => return self.can(only, env),
            _ => {}
        }
        let arguments = self.all(written, env)?;
        let mut arguments: Vec<_> = arguments.into_iter().map(|argument| self.with_outputs(argument)).collect();
        let mut marks: Marks = arguments.iter().map(|argument| &argument.marks).collect();
        if let Some(last) = arguments.pop_if(|_| spreads) {
            match last.marked_items() {
                Ok(items) => arguments.extend(items),
                Err(stop) => return self.settle(Err(stop), name, &[arguments, vec![last]].concat(), &marks),
            }
        }
        if let ("lookup", [object @ Value { kind: Kind::Instance(_), .. }, key, ..]) = (name, &arguments[..]) {
            return self.index(object, key);
        }
        let Some((_, work, function)) = TABLES.into_iter().flatten().find(|(own, ..)| *own == name) else {
            let outcome = self.function_of_a_place(name, &arguments, env);
            arguments.iter().for_each(|argument| marks.add(&argument.all_marks()));
            return self.settle(outcome, name, &arguments, &marks);
        };
        let size: usize = arguments.iter().map(Value::size).sum();
        match work {
            Work::Picks => {
                let texts = arguments.iter().filter(|argument| matches!(argument.kind, Kind::Text(_)));
                self.budget.spend(texts.map(|text| text.size() / SIZE_OF_ONE - 1).sum())?;
            }
            Work::Arranges | Work::Gathers => {
                limits::allow(size)?;
                self.budget.spend(arguments.iter().map(Value::width).sum::<usize>() / 4)?;
            }
            Work::Computes | Work::Writes => {
                limits::allow(size)?;
                self.budget.spend(size / SIZE_OF_ONE / 8)?;
                arguments.iter().for_each(|argument| marks.add(&argument.all_marks()));
            }
        }
        let outcome = function(&arguments);
        let is_open = matches!(outcome, Err(Stop::Open));
        let value = match outcome {
            // Its marks still tell which inputs the rest of the block is made from.
            Err(stop @ Stop::Beyond(_)) => {
                self.may_have_failed = true;
                return Ok(env.unknown(written.first().map_or(0, |first| first.line), stop).marked(&marks));
            }
            outcome => self.settle(outcome, name, &arguments, &marks)?,
        };
        if *work != Work::Picks {
            self.budget.spend(if value.depth() > 0 { value.width() / 2 } else { value.size() / SIZE_OF_ONE })?;
        }
        Ok(match work {
            Work::Writes if is_open => open::as_text(value),
            Work::Gathers if is_open => open::with_items(value, known_items(&arguments, name == "flatten")),
            _ => value,
        })
    }

    /// Those that read files, or that only Terragrunt has.
    fn function_of_a_place(&mut self, name: &str, arguments: &[Value], env: &Env) -> Outcome {
        if files::NAMES.contains(&name) {
            return self.file_function(name, arguments, env);
        }
        let of_terragrunt =
            self.frames[env.frame].config.is_some().then(|| self.terragrunt_function(name, arguments, env));
        of_terragrunt.flatten().unwrap_or_else(|| match name {
            "timestamp" | "plantimestamp" | "uuid" | "bcrypt" => {
                beyond(&format!("`{name}` gives a new value each time"))
            }
            _ => beyond(&format!("flapwatch does not evaluate the function `{name}`")),
        })
    }

    /// The value or the refusal, and whether a part that is not known could turn the value into a refusal.
    pub(super) fn attempt(&mut self, expression: &Expression, env: &Env) -> (Option<Value>, bool) {
        let outer = (std::mem::replace(&mut self.is_trying, true), std::mem::take(&mut self.may_have_failed));
        let attempt = (self.evaluate(expression, env).ok(), self.may_have_failed);
        (self.is_trying, self.may_have_failed) = outer;
        attempt
    }

    fn first_that_works(&mut self, written: &[Expression], env: &Env) -> Outcome {
        let (mut candidates, outer_refusals) = (Vec::new(), std::mem::take(&mut self.refusal_marks));
        let mut is_sure = false;
        for expression in written {
            let (value, may_have_failed) = self.attempt(expression, env);
            is_sure = value.is_some() && !may_have_failed;
            candidates.extend(value);
            if is_sure {
                break;
            }
        }
        let marks = std::mem::replace(&mut self.refusal_marks, outer_refusals);
        self.refusal_marks.add(&marks);
        let may_have_failed = self.may_have_failed || !is_sure;
        let value = match candidates.len() {
            0 => refused("every argument of `try` has a fault"),
            // If the only one that may work does not, there is no plan at all.
            1 => Ok(candidates.remove(0).marked(&marks)),
            _ => self.settle(Err(Stop::Open), "try", &candidates, &marks),
        };
        self.may_have_failed = may_have_failed;
        value
    }

    fn can(&mut self, expression: &Expression, env: &Env) -> Outcome {
        let outer_refusals = std::mem::take(&mut self.refusal_marks);
        let attempt = self.attempt(expression, env);
        let marks = std::mem::replace(&mut self.refusal_marks, outer_refusals);
        match attempt {
            (Some(value), true) => self.settle(Err(Stop::Open), "can", &[value], &marks),
            (value, _) => Ok(Value::from(value.is_some()).marked(&value.map_or(marks, |value| value.marks))),
        }
    }
}

/// What these lists surely have, though some are not known in full.
fn known_items(lists: &[Value], is_nested: bool) -> Vec<Value> {
    let mut items = Vec::new();
    for (list, item) in lists.iter().flat_map(|list| list.children().map(move |item| (list, item))) {
        let item = item.clone().marked(&list.marks);
        match &item.kind {
            Kind::Items(..) | Kind::Open(_) if is_nested => items.extend(known_items(&[item], true)),
            Kind::Null(_) | Kind::Open(_) => {}
            Kind::Text(text) if text.is_empty() => {}
            _ => items.push(item),
        }
    }
    items
}
