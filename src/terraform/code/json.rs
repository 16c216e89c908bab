//! Terraform's JSON syntax, in which a block's keyword and labels are the keys of nested objects.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::TopBlock;

/// The error is the line of the first fault.
pub fn blocks(text: &str) -> Result<Vec<TopBlock<'_>>, usize> {
    let mut blocks = Vec::new();
    for (keyword, value) in serde_json::from_str::<Entries>(text).map_err(|error| error.line())?.0 {
        let labels = match keyword.as_str() {
            "resource" | "data" => 2,
            "module" | "output" | "variable" => 1,
            _ => 0,
        };
        let mut bodies = vec![(vec![keyword], value)];
        for _ in 0..labels {
            bodies = bodies.into_iter().flat_map(|(header, value)| with_next_label(&header, value)).collect();
        }
        blocks.extend(bodies.into_iter().map(|(header, body)| top_block(header, body, text)));
    }
    Ok(blocks)
}

fn with_next_label<'a>(header: &[String], value: &'a RawValue) -> Vec<(Vec<String>, &'a RawValue)> {
    entries(value).into_iter().map(|(label, inner)| ([header, &[label]].concat(), inner)).collect()
}

fn top_block<'a>(header: Vec<String>, body: &'a RawValue, text: &str) -> TopBlock<'a> {
    let named =
        |value: &'a RawValue, key: &'static str| entries(value).into_iter().filter(move |(name, _)| name == key);
    let lists = named(body, "lifecycle").flat_map(|(_, lifecycle)| named(lifecycle, "ignore_changes"));
    let items = lists.flat_map(|(_, list)| serde_json::from_str(list.get()).unwrap_or(vec![list]));
    let dynamic = named(body, "dynamic").flat_map(|(_, blocks)| entries(blocks));
    let dynamic = dynamic.filter_map(|(name, block)| Some((name, named(block, "for_each").next()?.1.get())));
    // A raw value is a slice of the file's text.
    let start = body.get().as_ptr().addr() - text.as_ptr().addr();
    TopBlock {
        header,
        span: start..start + body.get().len(),
        arguments: entries(body).into_iter().map(|(name, value)| (name, value.get())).collect(),
        // This syntax writes an inner block as it does an argument.
        blocks: Vec::new(),
        dynamic: dynamic.collect(),
        inner_texts: named(body, "dynamic")
            .flat_map(|(_, all)| entries(all))
            .map(|(name, own)| (name, own.get()))
            .collect(),
        ignore_changes: items.map(RawValue::get).collect(),
    }
}

fn entries(value: &RawValue) -> Vec<(String, &RawValue)> {
    serde_json::from_str::<Entries>(value.get()).map_or(Vec::new(), |entries| entries.0)
}

/// The keys and values of an object or of a list of objects. A key may come twice, and `//` is a comment.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Entries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object, or a list of objects")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut object: M) -> Result<Self, M::Error> {
        while let Some(entry) = object.next_entry()? {
            self.0.push(entry);
        }
        self.0.retain(|(key, _)| key != "//");
        Ok(self)
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut list: S) -> Result<Self, S::Error> {
        while let Some(Entries(more)) = list.next_element()? {
            self.0.extend(more);
        }
        Ok(self)
    }
}
