//! Finds the block, the argument or the entry that an edit names.

use super::files::{Files, Found};
use super::follow::follow;
use crate::model::{Address, Entry, Place};
use crate::terraform::{Shape, words};

/// These give what they are given, put together.
const JOINING: [&str; 10] =
    ["merge", "concat", "flatten", "setunion", "tomap", "tolist", "toset", "distinct", "compact", "sort"];
/// Of references, one after another.
pub const MOST_HOPS: usize = 8;

/// Otherwise it is a call, or a unit's inputs.
pub fn is_resource(address: &Address) -> bool {
    !address.as_str().is_empty() && !address.is_in_module()
}

pub fn header(address: &Address) -> String {
    match address.unkeyed().as_str() {
        "" => "inputs".to_owned(),
        module if address.is_in_module() => module.to_owned(),
        resource => format!("resource.{resource}"),
    }
}

pub fn block(files: &Files, address: &Address) -> Result<Found, String> {
    let (mut blocks, name) = (files.blocks(&header(address)), Place::block(address));
    match blocks.pop() {
        Some(only) if blocks.is_empty() => Ok(only.for_block(address)),
        Some(_) => Err(format!("{name} is written in more than one file")),
        None => Err(format!("{name} is in no file of HCL there")),
    }
}

/// The argument of a resource, or all of its inner blocks of that name.
pub fn written(files: &Files, address: &Address, name: &str) -> Result<Vec<Found>, String> {
    let is_it = |found: &Found| found.part.name.trim_start_matches("dynamic.") == name;
    Ok(block(files, address)?.parts().filter(is_it).collect())
}

/// What a value is put together from, in order.
pub fn pieces(files: &Files, value: &Found) -> Vec<Found> {
    pieces_within(files, value, MOST_HOPS)
}

fn pieces_within(files: &Files, value: &Found, hops: usize) -> Vec<Found> {
    if matches!(&value.part.shape, Shape::Function(name) if JOINING.contains(&name.as_str())) {
        return value.parts().flat_map(|piece| pieces_within(files, &piece, hops)).collect();
    }
    match hops.checked_sub(1).and_then(|left| Some((follow(files, value, left)?, left))) {
        Some((written, left)) => pieces_within(files, &written, left),
        None => vec![value.clone()],
    }
}

/// The entry that a map has under this key, or the same item of a list. None unless that is written out.
pub fn last_named(files: &Files, value: &Found, key: &str, hops: usize) -> Option<Found> {
    let pieces = pieces_within(files, value, hops);
    let entry = Entry::Key(key.to_owned());
    pieces
        .iter()
        .rev()
        .take_while(|piece| is_written_out(piece))
        .find_map(|piece| piece.parts().filter(|own| is_entry(own, &entry)).last())
}

/// The entry of a block's `for_each` that makes the instance which the block was looked up for.
pub fn entry_of_the_instance(files: &Files, block: &Found, hops: usize) -> Option<Found> {
    last_named(files, &block.named("for_each")?, &block.block()?.key_text()?, hops)
}

pub fn is_written_out(piece: &Found) -> bool {
    matches!(piece.part.shape, Shape::Block | Shape::Object | Shape::List)
}

/// The last part that fits, as that is the one that `merge` keeps. None if there surely is none.
fn last_in(files: &Files, value: &Found, fits: impl Fn(&Found) -> bool, name: &Place) -> Result<Option<Found>, String> {
    for piece in pieces(files, value).iter().rev() {
        if !is_written_out(piece) {
            return Err(from_elsewhere(files, piece, name));
        } else if let Some(part) = piece.parts().filter(&fits).last() {
            return Ok(Some(part));
        }
    }
    Ok(None)
}

/// It names a variable or a local, and never quotes a value.
pub fn from_elsewhere(files: &Files, piece: &Found, name: &Place) -> String {
    match words(files.value(piece)).collect::<Vec<_>>()[..] {
        [local] if local.starts_with("local.") => {
            format!("{name} comes from {local}, which is used for more than that, or is not written out")
        }
        [variable] if variable.starts_with("var.") => format!("{name} comes from {variable}, which is set elsewhere"),
        _ => format!("{name} is worked out by an expression"),
    }
}

pub fn argument(files: &Files, place: &Place) -> Result<Option<Found>, String> {
    let block = block(files, &place.block)?;
    let Some(name) = &place.argument else { return Ok(Some(block)) };
    last_in(files, &block, |found| found.part.name == *name, &Place::block(&place.block))
}

/// The place's entry, or its argument if it names no entry.
pub fn at(files: &Files, place: &Place) -> Result<Option<Found>, String> {
    match (argument(files, place)?, &place.entry) {
        (Some(argument), Some(entry)) => {
            last_in(files, &argument, |found| is_entry(found, entry), &Place { entry: None, ..place.clone() })
        }
        (argument, _) => Ok(argument),
    }
}

fn is_entry(found: &Found, entry: &Entry) -> bool {
    let text = |of: &Found, name| of.named(name)?.part.text().map(str::to_owned);
    match entry {
        Entry::Key(key) => found.part.name == *key || found.part.name.is_empty() && found.part.text() == Some(key),
        Entry::Titled { role, title } => {
            let condition = found.named("condition").unwrap_or_else(|| found.clone());
            text(found, "role").as_ref() == Some(role) && text(&condition, "title").as_ref() == Some(title)
        }
    }
}

/// An entry is a list of members, or an object that has one.
pub fn list_in(found: Found) -> Found {
    found.named("members").filter(|_| found.part.shape == Shape::Object).unwrap_or(found)
}

pub fn item_in(files: &Files, list: &Found, item: &str) -> Option<Found> {
    let pieces = pieces(files, list);
    let mut items = pieces.iter().filter(|piece| piece.part.shape == Shape::List).flat_map(Found::parts);
    items.find(|found| found.part.text().is_some_and(|text| text.eq_ignore_ascii_case(item)))
}

/// In a map that has a key for each member: the entries whose lists have the role that the place names.
pub fn holders(files: &Files, place: &Place) -> Vec<Found> {
    let (Some(Entry::Key(role)), Ok(Some(argument))) = (&place.entry, argument(files, place)) else {
        return Vec::new();
    };
    let maps = pieces(files, &argument).into_iter().filter(|map| map.part.shape == Shape::Object);
    let entries = maps.flat_map(|map| Vec::from_iter(map.parts()));
    entries.filter(|entry| item_in(files, entry, role).is_some()).collect()
}

/// Whether a word of the code is the block's name, or that of something in it.
pub fn names(word: &str, block: &Address) -> bool {
    word.strip_prefix(block.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
