//! Functions on maps, on any collection, and on types.

use std::collections::BTreeMap;

use unicode_segmentation::UnicodeSegmentation;

use super::Work::{Arranges, Computes, Gathers, Picks};
use super::{Row, exactly, wrong_count};
use crate::evaluate::convert::convert;
use crate::evaluate::operators::equals;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Entries, Kind, Outcome, Sequence, Stop, Value, beyond, refused};

pub const FUNCTIONS: &[Row] = &[
    ("coalesce", Arranges, coalesce),
    ("keys", Arranges, keys),
    ("length", Picks, length),
    ("lookup", Picks, lookup),
    ("merge", Arranges, merge),
    ("transpose", Computes, transpose),
    ("values", Arranges, values),
    ("zipmap", Arranges, zipmap),
    ("tobool", Picks, |all| to(all, &Type::Bool)),
    ("tonumber", Picks, |all| to(all, &Type::Number)),
    ("tostring", Picks, |all| to(all, &Type::Text)),
    ("tolist", Gathers, |all| to(all, &Type::List(Type::Any.into()))),
    ("toset", Gathers, |all| to(all, &Type::Set(Type::Any.into()))),
    ("tomap", Arranges, |all| to(all, &Type::Map(Type::Any.into()))),
    ("sensitive", Picks, sensitive),
    // The mark stays. What the code calls a secret once is not shown.
    ("nonsensitive", Picks, |all| Ok(exactly::<1>(all)?[0].clone())),
];

fn to(arguments: &[Value], r#type: &Type) -> Outcome {
    let [value] = exactly(arguments)?;
    match (&value.kind, r#type) {
        (Kind::Pattern(_), Type::Bool | Type::Number) => Err(Stop::Open),
        _ => convert(value, r#type),
    }
}

fn sensitive(arguments: &[Value]) -> Outcome {
    let mut value = exactly::<1>(arguments)?[0].clone();
    value.marks.is_sensitive = true;
    Ok(value)
}

fn coalesce(arguments: &[Value]) -> Outcome {
    let Some(common) = Type::common_to(arguments) else {
        return beyond("the arguments of `coalesce` have no common type");
    };
    for (index, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_null()) {
        let (value, is_last) = (convert(argument, &common)?, index + 1 == arguments.len());
        match &value.kind {
            // If the last is empty too, there is no plan at all.
            Kind::Pattern(_) | Kind::Open(_) if is_last => return Ok(value),
            Kind::Text(_) | Kind::Pattern(_) | Kind::Open(_) if equals(&value, &"".into())? => {}
            _ => return Ok(value),
        }
    }
    refused("every argument of `coalesce` is null or empty")
}

fn length(arguments: &[Value]) -> Outcome {
    let [value] = exactly(arguments)?;
    Ok(match &value.kind {
        Kind::Text(text) => text.graphemes(true).count(),
        Kind::Pattern(_) => return Err(Stop::Open),
        Kind::Entries(_, entries) => entries.all.len(),
        // Symbols in a set count as apart, as they do when it makes instances.
        _ => value.items()?.len(),
    }
    .into())
}

fn lookup(arguments: &[Value]) -> Outcome {
    let (map, key, default) = match arguments {
        [map, key] => (map, key, None),
        [map, key, default] => (map, key, Some(default)),
        _ => return wrong_count(),
    };
    let default = match (&map.kind, default) {
        (Kind::Entries(Some(item), _), Some(default)) => Some(convert(default, item)?),
        _ => default.cloned(),
    };
    map.entry(key)?.or(default).map_or(refused("a map lacks that key"), Ok)
}

fn keys(arguments: &[Value]) -> Outcome {
    let [map] = exactly(arguments)?;
    let keys = map.entries()?.all.keys().cloned();
    let is_object = matches!(map.kind, Kind::Entries(None, _));
    Ok(if is_object { Value::tuple(keys.map(Into::into)) } else { Value::texts(keys) }.in_the_order_of(map))
}

fn values(arguments: &[Value]) -> Outcome {
    let [map] = exactly(arguments)?;
    let sequence = match &map.kind {
        Kind::Entries(Some(item), _) => Sequence::List(item.clone()),
        _ => Sequence::Tuple,
    };
    Ok(Value::sequence(sequence, map.entries()?.all.values().cloned().collect()).in_the_order_of(map))
}

fn merge(arguments: &[Value]) -> Outcome {
    let is_no_map = |own: &Value| !Type::of(own).can_become(&Type::Map(Type::Any.into()));
    if arguments.iter().any(Value::is_null) && arguments.iter().any(is_no_map) {
        return beyond("`merge` is given a null, and what is no map");
    }
    let mut merged = Entries::new();
    for map in arguments.iter().filter(|map| !map.is_null()) {
        merged.extend(map.entries()?.all.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
    // It is a map only if all of them are, and of one type.
    let mut items = arguments.iter().map(|map| match &map.kind {
        Kind::Entries(item, _) => item.clone(),
        Kind::Null(Type::Map(item)) => Some(Type::clone(item)),
        _ => None,
    });
    let first = items.next().flatten();
    if arguments.iter().all(Value::is_null) && arguments.iter().any(|null| Type::of(null) != Type::Any) {
        return beyond("`merge` is given nothing but nulls");
    }
    Ok(Value::mapping(first.clone().filter(|_| items.all(|item| item == first)), merged))
}

fn zipmap(arguments: &[Value]) -> Outcome {
    let [keys, values] = exactly(arguments)?;
    let (keys, items) = (convert(keys, &Type::List(Type::Text.into()))?, values.list_items()?);
    if keys.items()?.len() != items.len() {
        return refused("`zipmap` is given lists of two lengths");
    }
    let entries = keys.items()?.iter().zip(items).map(|(key, value)| Ok((key.text_with_symbols()?, value.clone())));
    let item = match &values.kind {
        Kind::Items(Sequence::List(item), _) => Some(item.clone()),
        _ => None,
    };
    Ok(Value::mapping(item, entries.collect::<Outcome<_>>()?).marked(&keys.all_marks()))
}

fn transpose(arguments: &[Value]) -> Outcome {
    let mut turned = BTreeMap::<_, Vec<_>>::new();
    let map = convert(&exactly::<1>(arguments)?[0], &Type::Map(Type::List(Type::Text.into()).into()));
    let map = map.or_else(|_| beyond("`transpose` is given no map of lists"))?;
    for (key, list) in &map.entries()?.all {
        for item in list.items()? {
            turned.entry(item.text_with_symbols()?).or_default().push(key.clone());
        }
    }
    let entries = turned.into_iter().map(|(key, keys)| (key, Value::texts(keys)));
    Ok(Value::mapping(Some(Type::List(Type::Text.into())), entries.collect()))
}
