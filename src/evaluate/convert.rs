//! Converts a value to a type, as a variable's `type` and the two sides of a conditional ask for.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use super::open;
use super::types::{Field, Type};
use super::value::{Entries, Kind, Outcome, Sequence, Stop, Value, beyond, number_text, refused};

/// Gives an attribute of a resource or a module, for a type that names it.
pub type Attributes<'a> = &'a mut dyn FnMut(&Value, &str) -> Value;

pub fn convert(value: &Value, to: &Type) -> Outcome {
    convert_with(value, to, &mut |instance, name| open::derived(name, std::slice::from_ref(instance), true))
}

pub fn convert_with(value: &Value, to: &Type, attributes: Attributes) -> Outcome {
    if (value.is_null() || value.depth() > 0) && value.width() == 0 && !Type::of(value).can_become(to) {
        return refused("a value is of another type than is needed");
    }
    let converted = match (&value.kind, to) {
        (_, Type::Any) | (Kind::Text(_) | Kind::Pattern(_), Type::Text) => return Ok(value.clone()),
        (Kind::Null(_), _) => Kind::Null(to.clone()).into(),
        (Kind::Open(own), Type::Text) if !own.may_be_null => open::as_text(value.clone()),
        (Kind::Open(_), _) | (Kind::Pattern(_), Type::Number | Type::Bool) => return Ok(value.clone()),
        (Kind::Instance(_), Type::Object(fields)) => {
            let own = Value::object(fields.keys().map(|name| (name.clone(), attributes(value, name))));
            convert_with(&own, to, attributes)?
        }
        (Kind::Instance(_), _) => return Ok(value.clone()),
        (_, Type::Text) => value.text()?.into(),
        (_, Type::Number) => Kind::Number(value.float()?).into(),
        (_, Type::Bool) => value.flag()?.into(),
        (_, Type::List(item) | Type::Set(item)) => {
            let (item, items) = all_to(value.items()?.iter(), item_type(value, item), attributes)?;
            match to {
                Type::Set(_) => set(item, items)?,
                _ => Value::sequence(Sequence::List(item), items).in_the_order_of(value),
            }
        }
        (_, Type::Map(item)) => {
            let entries = &value.entries()?.all;
            let (item, values) = all_to(entries.values(), item_type(value, item), attributes)?;
            Value::mapping(Some(item), entries.keys().cloned().zip(values).collect())
        }
        (_, Type::Tuple(types)) if value.list_items()?.len() == types.len() => {
            let items = value.items()?.iter().zip(types.iter()).map(|(item, to)| convert_with(item, to, attributes));
            Value::tuple(items.collect::<Outcome<Vec<_>>>()?)
        }
        (_, Type::Tuple(_)) => return refused("a tuple has the wrong number of items"),
        (_, Type::Object(fields)) => {
            let (given, mut entries) = (&value.entries()?.all, Entries::new());
            for (name, Field { r#type, default }) in fields.iter() {
                let own = given.get(name).filter(|own| !own.is_null() || default.is_none()).or(default.as_ref());
                let own = own.ok_or_else(|| Stop::Refused(format!("an object lacks its attribute `{name}`")))?;
                entries.insert(name.clone(), convert_with(own, r#type, attributes)?);
            }
            Value::mapping(None, entries)
        }
    };
    Ok(converted.marked(&value.marks))
}

/// An empty collection keeps its own type where any is allowed.
fn item_type<'a>(collection: &'a Value, wanted: &'a Type) -> &'a Type {
    match &collection.kind {
        Kind::Items(Sequence::List(own) | Sequence::Set(own), _) | Kind::Entries(Some(own), _)
            if *wanted == Type::Any =>
        {
            own
        }
        _ => wanted,
    }
}

/// The items of a collection, which all get one type.
fn all_to<'a>(
    items: impl Iterator<Item = &'a Value>,
    to: &Type,
    attributes: Attributes,
) -> Outcome<(Type, Vec<Value>)> {
    let items = items.map(|item| convert_with(item, to, attributes)).collect::<Outcome<Vec<_>>>()?;
    if !to.has_any() || items.is_empty() {
        return Ok((to.clone(), items));
    }
    // Terraform finds no type for a bare null among collections.
    let has_bare_null = items.iter().any(|item| matches!(item.kind, Kind::Null(Type::Any)));
    let common = Type::common_to(&items).filter(|_| !has_bare_null || items.iter().all(|item| item.depth() == 0));
    let Some(common) = common else { return beyond("the items of a collection have no common type") };
    Ok((common.clone(), items.iter().map(|item| convert(item, &common)).collect::<Outcome<_>>()?))
}

pub fn to_list(value: &Value) -> Outcome {
    convert(value, &Type::List(Type::Any.into()))
}

/// The items must be of this type. The result has their marks, as each is its own key.
pub fn set(item: Type, items: Vec<Value>) -> Outcome {
    let mut keyed = Vec::new();
    for item in distinct(items) {
        // Texts and numbers go by their value, and the rest by how they are written. Nulls come last.
        let (mut text, number) = (String::new(), if let Kind::Number(number) = item.kind { number } else { 0.0 });
        match &item.kind {
            Kind::Text(own) | Kind::Pattern(own) => text += own,
            _ => write_key(&item, &mut text)?,
        }
        keyed.push((item.is_null(), number, text, item));
    }
    keyed.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| a.2.cmp(&b.2)));
    let set = Value::sequence(Sequence::Set(item), keyed.into_iter().map(|(.., item)| item).collect());
    let marks = set.all_marks();
    Ok(set.marked(&marks))
}

/// Of values of one type. Two symbols stay apart unless they are the same, and so do two unknowns.
pub fn distinct(mut items: Vec<Value>) -> Vec<Value> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(identity(item)) || open::first_unknown(item).is_some());
    items
}

/// The same for two equal values of one type.
pub fn identity(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    open::hash(value, &mut hasher);
    hasher.finish()
}

/// The text by which Terraform sorts the collections in a set.
fn write_key(value: &Value, key: &mut String) -> Outcome<()> {
    let brackets = match &value.kind {
        Kind::Items(Sequence::Tuple, _) | Kind::Entries(None, _) => ['<', '>'],
        Kind::Items(..) => ['[', ']'],
        Kind::Entries(..) => ['{', '}'],
        other => {
            *key += &match other {
                Kind::Null(_) => "~".into(),
                Kind::Bool(flag) => if *flag { "T" } else { "F" }.into(),
                Kind::Number(number) => number_text(*number)?,
                Kind::Text(text) | Kind::Pattern(text) => serde_json::Value::from(&**text).to_string(),
                _ => "?".into(),
            };
            return Ok(());
        }
    };
    key.push(brackets[0]);
    for (name, inner) in value.pairs()? {
        if brackets[0] == '{' {
            write_key(&name, key)?;
            key.push(':');
        }
        write_key(&inner, key)?;
        key.push(';');
    }
    key.push(brackets[1]);
    Ok(())
}
