//! Changes one list, map or argument where it stands.

use super::files::{Files, Found};
use super::find::{self, item_in};
use crate::model::{CodeChange, Entry, Operation, Place};
use crate::terraform::{Shape, quoted};

pub fn make(files: &mut Files, change: &CodeChange) -> Result<(), String> {
    let place = &change.place;
    let absent = || format!("{place} is not there");
    match &change.operation {
        Operation::AddItems(items) => items.iter().try_for_each(|item| add_item(files, place, item)),
        Operation::RemoveItem(item) => {
            let list = find::list_in(find::at(files, place)?.ok_or_else(absent)?);
            let found = item_in(files, &list, item).ok_or_else(|| format!("{item:?} is not written out in {place}"))?;
            // An empty entry would revoke the role from all, should the module ever own it.
            if list.part.shape == Shape::List && list.part.parts.len() == 1 {
                remove_entry(files, place)
            } else {
                files.remove(&found)
            }
        }
        Operation::RemoveEntry => {
            // Only a list that is written out can be seen to have all of the owner's members.
            let is_worked_out =
                |entry: Found| entry.part.text().is_none() && !find::is_written_out(&find::list_in(entry));
            if files.has_block_of_kind("include") && find::at(files, place)?.is_some_and(is_worked_out) {
                return Err(format!("an included file may add to {place}"));
            }
            remove_entry(files, place)
        }
        Operation::AddEntry { key, value } => {
            if find::argument(files, place)?.is_none() {
                if files.has_block_of_kind("include") {
                    return Err(format!(
                        "an included file may set {place}. If none does, set it to {{}} and try again"
                    ));
                }
                add_argument(files, place, "{}")?;
            }
            let map = last_piece(files, &find::argument(files, place)?.ok_or_else(absent)?, &Shape::Object, place)?;
            if map.named(key).is_some() { Ok(()) } else { files.append(&map, &format!("{} = {value}", quoted(key))) }
        }
        Operation::RemoveInstance => Ok(()),
        Operation::Set(_) if !place.block.key().is_empty() => {
            Err(format!("{place} is not set for that instance alone"))
        }
        Operation::Set(value) => match find::argument(files, place)? {
            Some(argument) => files.replace_value(&argument, value),
            None => add_argument(files, place, value),
        },
    }
}

pub fn is_made(files: &Files, CodeChange { place, operation }: &CodeChange) -> bool {
    let argument = find::argument(files, place).ok().flatten();
    let is_wrapped = |item: &String| {
        argument.as_ref().is_some_and(|own| {
            files.value(own).contains(&format!("{}]", quoted(item))) && files.value(own).contains("flatten([")
        })
    };
    if matches!(operation, Operation::AddItems(items) if items.last().is_some_and(is_wrapped)) {
        return true;
    }
    let Ok(found) = find::at(files, place) else { return false };
    let has = |item: &String| found.clone().is_some_and(|found| item_in(files, &find::list_in(found), item).is_some());
    match operation {
        Operation::AddItems(items) => {
            items.iter().all(|item| has(item) || role_of_member(files, place, item).is_some())
        }
        Operation::RemoveItem(item) => !has(item),
        Operation::RemoveInstance => false,
        Operation::RemoveEntry => found.is_none() && find::holders(files, place).is_empty(),
        Operation::AddEntry { key, .. } => {
            found.is_some_and(|map| find::pieces(files, &map).iter().any(|piece| piece.named(key).is_some()))
        }
        Operation::Set(value) => found.is_some_and(|found| files.value(&found) == value),
    }
}

fn last_piece(files: &Files, value: &Found, shape: &Shape, place: &Place) -> Result<Found, String> {
    let mut pieces = find::pieces(files, value).into_iter();
    pieces.rfind(|piece| piece.part.shape == *shape).ok_or_else(|| find::from_elsewhere(files, value, place))
}

fn add_argument(files: &mut Files, place: &Place, value: &str) -> Result<(), String> {
    let block = find::block(files, &place.block)?;
    let shape = if block.part.shape == Shape::Block { Shape::Block } else { Shape::Object };
    let body = last_piece(files, &block, &shape, &Place::block(&place.block))?;
    files.append(&body, &format!("{} = {value}", place.argument.as_deref().unwrap_or_default()))
}

fn add_item(files: &mut Files, place: &Place, item: &str) -> Result<(), String> {
    let Some(list) = find::at(files, place)?.map(find::list_in) else {
        return match &place.entry {
            None => add_argument(files, place, &format!("[{}]", quoted(item))),
            Some(_) => add_by_member(files, place, item),
        };
    };
    let pieces = find::pieces(files, &list);
    let mut parts = pieces.iter().flat_map(|piece| [&piece.part].into_iter().chain(&piece.part.parts));
    if list.part.text().is_some() || parts.any(|part| part.shape == Shape::Object) {
        return Err(format!("{place} is not a list of strings"));
    } else if item_in(files, &list, item).is_some() {
        return Ok(());
    }
    files.append(&last_piece(files, &list, &Shape::List, place)?, &quoted(item))
}

fn by_member(place: &Place, member: &str) -> Place {
    Place { entry: Some(Entry::Key(member.to_owned())), ..place.clone() }
}

fn role_of_member(files: &Files, place: &Place, member: &str) -> Option<Found> {
    let Some(Entry::Key(role)) = &place.entry else { return None };
    item_in(files, &find::at(files, &by_member(place, member)).ok()??, role)
}

/// For a map that is the other way round: each member is a key, with a list of its roles.
fn add_by_member(files: &mut Files, place: &Place, member: &str) -> Result<(), String> {
    let absent = || format!("{place} is not there");
    let Some((Entry::Key(role), argument)) = place.entry.as_ref().zip(find::argument(files, place)?) else {
        return Err(absent());
    };
    let has_the_role = |map: &Found| map.parts().any(|entry| item_in(files, &entry, role).is_some());
    let map =
        find::pieces(files, &argument).into_iter().rfind(|map| map.part.shape == Shape::Object && has_the_role(map));
    let (map, own) = (map.ok_or_else(absent)?, by_member(place, member));
    match find::at(files, &own)? {
        Some(_) => add_item(files, &own, role),
        None => files.append(&map, &format!("{} = [{}]", quoted(member), quoted(role))),
    }
}

fn remove_entry(files: &mut Files, place: &Place) -> Result<(), String> {
    let whole = Place { entry: None, ..place.clone() };
    let pieces = find::argument(files, place)?.map(|argument| find::pieces(files, &argument)).unwrap_or_default();
    // The same key may be there too, and would take this one's place.
    if let Some(piece) = pieces.iter().find(|piece| !find::is_written_out(piece)) {
        return Err(find::from_elsewhere(files, piece, &whole));
    }
    let Some(entry) = find::at(files, place)? else { return remove_from_each_member(files, place, &pieces) };
    files.remove(&entry)?;
    match find::at(files, place)? {
        Some(_) => Err(format!("{place} is written twice")),
        None => Ok(()),
    }
}

/// For a map that has a key for each member. A member with no other role goes too.
fn remove_from_each_member(files: &mut Files, place: &Place, maps: &[Found]) -> Result<(), String> {
    let Some(Entry::Key(role)) = place.entry.as_ref().filter(|_| !find::holders(files, place).is_empty()) else {
        return Err(format!("{place} is not there"));
    };
    // A list that is worked out may have the role too, and the owner would come back with that member alone.
    let is_plain =
        |entry: Found| entry.part.shape == Shape::List && entry.parts().all(|item| item.part.text().is_some());
    if !maps.iter().flat_map(Found::parts).all(is_plain) {
        return Err(format!("not every list in {} is written out", Place { entry: None, ..place.clone() }));
    }
    while let Some(entry) = find::holders(files, place).pop() {
        let item = item_in(files, &entry, role).filter(|_| entry.part.parts.len() > 1);
        files.remove(&item.unwrap_or(entry))?;
    }
    Ok(())
}
