//! What comes of an operation on values that are not known.
//!
//! The same operation on the same symbols always gives the same value, so its result is a symbol too. With an unknown
//! among its operands, it is unknown for the same reason.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::marks::Marks;
use super::value::{Kind, Open, Reason, Value};
use crate::model::symbol;

/// The result is marked as all of its operands are.
pub fn derived(operation: &str, operands: &[Value], may_be_null: bool) -> Value {
    let marks: Vec<_> = operands.iter().map(Value::all_marks).collect();
    let what = match operands.iter().find_map(first_unknown) {
        Some(reason) => Err(reason.clone()),
        None => {
            let mut hasher = DefaultHasher::new();
            operands.iter().for_each(|operand| hash(operand, &mut hasher));
            let first = operands.iter().find_map(first_symbol).unwrap_or_default();
            Ok(format!("{operation}({})#{:08x}", symbol::underlying(&first), hasher.finish() as u32))
        }
    };
    Value::open(what, may_be_null).marked(&marks.iter().collect::<Marks>())
}

/// The same value, known not to be null.
pub fn not_null(value: Value) -> Value {
    match value.as_open() {
        Some(open) => Value::open(open.what.clone(), false).marked(&value.marks),
        None => value,
    }
}

/// The same value, known to be a text.
pub fn as_text(value: Value) -> Value {
    match value.as_open().map(|open| &open.what) {
        Some(Ok(name)) => Value::text_symbol(name).marked(&value.marks),
        _ => value,
    }
}

/// The same value, known to be a list with these items among its own.
pub fn with_items(value: Value, items: Vec<Value>) -> Value {
    let size_of_items = items.iter().map(Value::size).fold(0, usize::saturating_add);
    match value.as_open() {
        Some(open) => {
            Value { kind: Kind::Open(Rc::new(Open { items, size_of_items, ..open.clone() })), marks: value.marks }
        }
        None => value,
    }
}

pub fn first_unknown(value: &Value) -> Option<&Reason> {
    match value.as_open() {
        Some(open) => open.what.as_ref().err(),
        None => value.children().filter(|child| !child.is_known()).find_map(first_unknown),
    }
}

pub fn first_symbol(value: &Value) -> Option<String> {
    let in_text = |text: &str| symbol::names_in(text).next().map(str::to_owned);
    match &value.kind {
        Kind::Open(open) => open.what.clone().ok(),
        Kind::Instance(handle) => Some(handle.name.clone()),
        Kind::Pattern(text) => in_text(text),
        Kind::Entries(_, entries) if entries.has_symbols_in_keys => entries.all.keys().find_map(|key| in_text(key)),
        _ => value.children().filter(|child| !child.is_known()).find_map(first_symbol),
    }
}

pub fn hash(value: &Value, hasher: &mut impl Hasher) {
    std::mem::discriminant(&value.kind).hash(hasher);
    match &value.kind {
        Kind::Null(_) => {}
        Kind::Bool(flag) => flag.hash(hasher),
        Kind::Number(number) => (number + 0.0).to_bits().hash(hasher),
        Kind::Text(text) | Kind::Pattern(text) => text.hash(hasher),
        Kind::Instance(handle) => handle.name.hash(hasher),
        Kind::Open(open) => open.what.as_ref().ok().hash(hasher),
        Kind::Items(_, items) => {
            items.all.len().hash(hasher);
            items.all.iter().for_each(|item| hash(item, hasher));
        }
        Kind::Entries(_, entries) => {
            entries.all.len().hash(hasher);
            for (key, value) in &entries.all {
                key.hash(hasher);
                hash(value, hasher);
            }
        }
    }
}
