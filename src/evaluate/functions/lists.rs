//! Functions on lists and sets.

use std::collections::HashSet;

use super::Work::{Arranges, Computes, Gathers, Picks};
use super::{Row, exactly, wrong_count};
use crate::evaluate::convert::{self, convert, identity, set, to_list};
use crate::evaluate::limits;
use crate::evaluate::operators::equals;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Kind, Outcome, Sequence, Stop, Value, beyond, refused};

pub const FUNCTIONS: &[Row] = &[
    ("alltrue", Computes, |all| Ok((!has_flag(all, false)?).into())),
    ("anytrue", Computes, |all| Ok(has_flag(all, true)?.into())),
    ("chunklist", Arranges, chunklist),
    ("coalescelist", Picks, coalescelist),
    ("compact", Gathers, compact),
    ("concat", Gathers, concat),
    ("contains", Computes, |all| Ok(position(all, false)?.is_some().into())),
    ("distinct", Gathers, distinct),
    ("element", Picks, element),
    ("flatten", Gathers, flatten),
    ("index", Computes, |all| position(all, true)?.map_or(refused("a list lacks that item"), |at| Ok(at.into()))),
    ("matchkeys", Computes, matchkeys),
    ("one", Picks, one),
    ("reverse", Gathers, reverse),
    ("setintersection", Computes, |all| filtered_set(all, true)),
    ("setproduct", Arranges, setproduct),
    ("setsubtract", Computes, |all| filtered_set(exactly::<2>(all)?, false)),
    ("setunion", Gathers, setunion),
    ("slice", Arranges, slice),
    ("sort", Gathers, sort),
];

/// A tuple stays one, and the rest are lists.
fn like(original: &Value, items: Vec<Value>) -> Value {
    match &original.kind {
        Kind::Items(Sequence::List(item) | Sequence::Set(item), _) => {
            Value::sequence(Sequence::List(item.clone()), items)
        }
        _ => Value::tuple(items),
    }
    .in_the_order_of(original)
}

/// A null counts as false.
fn has_flag(arguments: &[Value], wanted: bool) -> Outcome<bool> {
    let list = convert(&exactly::<1>(arguments)?[0], &Type::List(Type::Bool.into()))?;
    let flags: Vec<_> = list.items()?.iter().map(|item| if item.is_null() { Ok(false) } else { item.flag() }).collect();
    if flags.iter().flatten().any(|flag| *flag == wanted) {
        return Ok(true);
    }
    flags.into_iter().collect::<Outcome<Vec<_>>>().map(|_| false)
}

fn chunklist(arguments: &[Value]) -> Outcome {
    let [list, size] = exactly(arguments)?;
    let (list, size) = (to_list(list)?, usize::try_from(size.integer()?).or_else(|_| refused("a size is negative"))?);
    let chunks =
        list.items()?.chunks(if size == 0 { usize::MAX } else { size }).map(|chunk| like(&list, chunk.to_vec()));
    Ok(Value::sequence(Sequence::List(Type::of(&list)), chunks.collect()))
}

fn coalescelist(arguments: &[Value]) -> Outcome {
    if arguments.iter().any(Value::is_null) {
        return beyond("`coalescelist` is given a null");
    } else if arguments.iter().any(|list| matches!(list.list_items(), Err(Stop::Refused(_)))) {
        return refused("`coalescelist` is given what is no list");
    }
    for list in arguments {
        if !list.list_items()?.is_empty() {
            return Ok(list.clone());
        }
    }
    refused("every argument of `coalescelist` is empty")
}

fn compact(arguments: &[Value]) -> Outcome {
    let list = convert(&exactly::<1>(arguments)?[0], &Type::List(Type::Text.into()))?;
    if list.items()?.iter().any(|item| item.as_open().is_some()) {
        return Err(Stop::Open);
    }
    let kept = list.items()?.iter().filter(|item| !item.is_null() && !item.text().is_ok_and(|text| text.is_empty()));
    Ok(like(&list, kept.cloned().collect()).marked(&list.all_marks()))
}

fn concat(arguments: &[Value]) -> Outcome {
    let mut items = Vec::new();
    for list in arguments {
        items.extend_from_slice(list.list_items()?);
    }
    let are_lists = arguments.iter().all(|list| matches!(list.kind, Kind::Items(Sequence::List(_), _)));
    match are_lists.then(|| Type::common_to(arguments)).flatten() {
        _ if arguments.is_empty() => wrong_count(),
        Some(common) => convert(&Value::tuple(items), &common),
        None => Ok(Value::tuple(items)),
    }
}

fn position(arguments: &[Value], is_ordered: bool) -> Outcome<Option<usize>> {
    let [list, wanted] = exactly(arguments)?;
    if wanted.is_null() {
        return beyond("a list is searched for a null");
    }
    let mut doubt = None;
    for (index, item) in if is_ordered { list.list_items()? } else { list.items()? }.iter().enumerate() {
        match equals(item, wanted) {
            Ok(true) if !is_ordered || doubt.is_none() => return Ok(Some(index)),
            Ok(_) => {}
            Err(stop) => doubt = Some(stop),
        }
    }
    doubt.map_or(Ok(None), Err)
}

fn distinct(arguments: &[Value]) -> Outcome {
    let list = to_list(&exactly::<1>(arguments)?[0])?;
    Ok(like(&list, convert::distinct(list.items()?.to_vec())))
}

fn element(arguments: &[Value]) -> Outcome {
    let [list, index] = exactly(arguments)?;
    let items = list.items_by_position()?;
    let index = index.integer()?.checked_rem_euclid(items.len() as i64);
    index.map_or(refused("`element` is given an empty list"), |index| Ok(items[index as usize].clone()))
}

fn flatten(arguments: &[Value]) -> Outcome {
    fn add(list: &Value, items: &mut Vec<Value>, marks: &mut crate::evaluate::marks::Marks) -> Outcome<()> {
        marks.add(&list.marks);
        for item in list.items()? {
            match &item.kind {
                Kind::Items(..) | Kind::Open(_) => add(item, items, marks)?,
                Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => beyond("`flatten` is given a null list")?,
                _ => items.push(item.clone()),
            }
        }
        Ok(())
    }
    let (mut items, mut marks) = Default::default();
    add(&exactly::<1>(arguments)?[0], &mut items, &mut marks)?;
    Ok(Value::tuple(items).marked(&marks))
}

fn matchkeys(arguments: &[Value]) -> Outcome {
    let [values, keys, wanted] = exactly(arguments)?;
    let (values, [keys, wanted]) = (to_list(values)?, [keys, wanted].map(to_list));
    let pair = convert(&Value::tuple([keys?, wanted?]), &Type::List(Type::Any.into()))?;
    let [keys, wanted] = exactly(pair.items()?)?;
    if !pair.is_known() {
        return Err(Stop::Open);
    } else if keys.items()?.len() != values.items()?.len() {
        return refused("`matchkeys` is given lists of two lengths");
    }
    let wanted: HashSet<_> = wanted.items()?.iter().map(identity).collect();
    let kept = values.children().zip(keys.children()).filter(|(_, key)| wanted.contains(&identity(key)));
    Ok(like(&values, kept.map(|(value, _)| value.clone()).collect()))
}

fn one(arguments: &[Value]) -> Outcome {
    let [list] = exactly(arguments)?;
    match (list.items_in_order()?, &list.kind) {
        ([only], _) => Ok(only.clone()),
        ([], Kind::Items(Sequence::List(item) | Sequence::Set(item), _)) => Ok(Kind::Null(item.clone()).into()),
        ([], _) => Ok(Value::NULL),
        _ => refused("`one` is given several items"),
    }
}

fn reverse(arguments: &[Value]) -> Outcome {
    let [list] = exactly(arguments)?;
    Ok(like(list, list.items_in_order()?.iter().rev().cloned().collect()))
}

fn slice(arguments: &[Value]) -> Outcome {
    let [list, start, end] = exactly(arguments)?;
    let [start, end] = [start.integer()?, end.integer()?].map(|index| usize::try_from(index).unwrap_or(usize::MAX));
    let items = list.items_by_position()?.get(start..end);
    items.map_or(refused("a slice is outside of its list"), |items| Ok(like(list, items.to_vec())))
}

fn sort(arguments: &[Value]) -> Outcome {
    let list = convert(&exactly::<1>(arguments)?[0], &Type::List(Type::Text.into()))?;
    let mut texts = list.items()?.iter().map(Value::text).collect::<Outcome<Vec<_>>>()?;
    texts.sort();
    Ok(Value::texts(texts).marked(&list.all_marks()))
}

/// Each argument as a set, and the type that their items have in common.
fn sets(arguments: &[Value]) -> Outcome<(Type, Vec<Vec<Value>>)> {
    let each = arguments.iter().map(|own| convert(own, &Type::Set(Type::Any.into()))).collect::<Outcome<Vec<_>>>()?;
    each.iter().try_for_each(|own| own.items().map(drop))?;
    let Some(ref common @ Type::Set(ref item)) = Type::common_to(&each) else {
        return beyond("sets have no common type");
    };
    let items = each.iter().map(|own| Ok(convert(own, common)?.items()?.to_vec()));
    Ok((Type::clone(item), items.collect::<Outcome<_>>()?))
}

fn setunion(arguments: &[Value]) -> Outcome {
    let (item, each) = sets(arguments)?;
    set(item, each.concat())
}

/// The first set's items that are in each of the others, or in none.
fn filtered_set(arguments: &[Value], are_kept: bool) -> Outcome {
    let (item, mut each) = sets(arguments)?;
    let mut kept = each.remove(0);
    for other in each {
        let identities: HashSet<_> = other.iter().map(identity).collect();
        let is_exact = other.iter().chain(&kept).all(Value::is_known);
        let is_unsure =
            |own: &Value| !identities.contains(&identity(own)) && other.iter().any(|item| equals(own, item).is_err());
        if !is_exact && (kept.len() * other.len() > 1 << 20 || kept.iter().any(is_unsure)) {
            return Err(Stop::Open);
        }
        kept.retain(|own| identities.contains(&identity(own)) == are_kept);
    }
    set(item, kept)
}

fn setproduct(arguments: &[Value]) -> Outcome {
    if arguments.len() < 2 {
        return wrong_count();
    }
    let lists = arguments.iter().map(to_list).collect::<Outcome<Vec<_>>>()?;
    let count =
        lists.iter().try_fold(1usize, |count, list| list.items().map(|items| count.saturating_mul(items.len())))?;
    let row_size: usize = lists.iter().map(|list| list.size() / list.width().max(1)).sum();
    limits::allow(count.saturating_mul(row_size))?;
    let mut rows = vec![Vec::new(); usize::from(count > 0)];
    for list in &lists {
        let longer =
            rows.iter().flat_map(|row| list.children().map(move |item| [row, std::slice::from_ref(item)].concat()));
        rows = longer.collect();
    }
    let items = lists.iter().map(|list| match Type::of(list) {
        Type::List(item) => Type::clone(&item),
        other => other,
    });
    let (row, rows) = (Type::Tuple(items.collect()), rows.into_iter().map(Value::tuple).collect());
    if arguments.iter().any(Value::is_set) { set(row, rows) } else { Ok(Value::sequence(Sequence::List(row), rows)) }
}
