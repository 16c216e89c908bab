//! Terraform's JSON syntax, in which a block's keyword and labels are the keys of nested objects.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::expression::parse_expression;
use super::template::parse_template;
use super::tree::{Argument, Block, DEEPEST, Expression, Form};

/// What a string in a value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Strings {
    Plain,
    Templates,
    /// As in `"provider": "google.beta"`.
    Expressions,
}

struct Text<'a> {
    whole: &'a str,
    newlines: Vec<usize>,
}

/// A whole file of code, as a block with no keyword.
pub fn body(text: &str) -> Result<Block, String> {
    let file = Text::new(text);
    let blocks = top_entries(text)?.into_iter().flat_map(|(keyword, value)| file.blocks(&keyword, value, 0));
    Ok(Block { blocks: blocks.collect(), ..Block::default() })
}

/// A whole file of variables.
pub fn values(text: &str) -> Result<Block, String> {
    let file = Text::new(text);
    let arguments = top_entries(text)?.into_iter().map(|(name, value)| file.argument(&name, value, Strings::Plain));
    Ok(Block { arguments: arguments.collect(), ..Block::default() })
}

/// A value that is in no file.
pub fn constant(value: &RawValue) -> Expression {
    Text { whole: value.get(), newlines: Vec::new() }.expression(value, Strings::Plain, DEEPEST)
}

fn top_entries(text: &str) -> Result<Vec<(String, &RawValue)>, String> {
    let entries = serde_json::from_str::<Entries>(text);
    Ok(entries.map_err(|error| format!("line {} does not parse", error.line()))?.0)
}

impl<'a> Text<'a> {
    fn new(whole: &'a str) -> Self {
        Self { whole, newlines: whole.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    fn span(&self, value: &RawValue) -> std::ops::Range<usize> {
        // A raw value is a slice of the file's text.
        let start = value.get().as_ptr().addr() - self.whole.as_ptr().addr();
        start..start + value.get().len()
    }

    fn line(&self, value: &RawValue) -> usize {
        let start = self.span(value).start;
        self.newlines.partition_point(|newline| *newline < start) + 1
    }

    fn blocks(&self, keyword: &str, value: &RawValue, depth: usize) -> Vec<Arc<Block>> {
        let label_count = match keyword {
            "resource" | "data" => 2,
            "module" | "output" | "variable" | "provider" | "dynamic" | "backend" => 1,
            _ => 0,
        };
        let mut bodies = vec![(Vec::new(), value)];
        for _ in 0..label_count {
            let labelled = bodies.into_iter().flat_map(|(labels, value): (Vec<String>, _)| {
                entries(value).into_iter().map(move |(label, inner)| ([labels.clone(), vec![label]].concat(), inner))
            });
            bodies = labelled.collect();
        }
        // A list of bodies is several blocks with the same labels, as for a provider and its aliases.
        let each = bodies.into_iter().flat_map(|(labels, body)| {
            serde_json::from_str(body.get()).unwrap_or(vec![body]).into_iter().map(move |body| (labels.clone(), body))
        });
        each.map(|(labels, body)| self.block(keyword, labels, body, depth).into()).collect()
    }

    /// This syntax writes an inner block as it does an argument, so only Terraform's own are told apart here.
    fn block(&self, keyword: &str, labels: Vec<String>, body: &RawValue, depth: usize) -> Block {
        let (line, span) = (self.line(body), self.span(body));
        let mut block = Block { keyword: keyword.into(), labels, line, span, is_json: true, ..Block::default() };
        for (name, value) in entries(body) {
            let strings = match (keyword, name.as_str()) {
                ("resource" | "data" | "content" | "provider", "lifecycle" | "dynamic")
                | ("dynamic", "content")
                | ("removed", "lifecycle")
                | ("terraform", "backend" | "cloud") => {
                    if depth < 16 {
                        block.blocks.extend(self.blocks(&name, value, depth + 1));
                    }
                    continue;
                }
                ("variable", "default") => Strings::Plain,
                ("variable", "type")
                | ("resource" | "data", "provider")
                | ("module", "providers")
                | ("dynamic", "iterator")
                | ("moved" | "removed", _) => Strings::Expressions,
                _ => Strings::Templates,
            };
            block.arguments.push(self.argument(&name, value, strings));
        }
        block
    }

    fn argument(&self, name: &str, value: &RawValue, strings: Strings) -> Argument {
        Argument { name: name.into(), value: self.expression(value, strings, DEEPEST), span: self.span(value) }
    }

    fn expression(&self, value: &RawValue, strings: Strings, depth: usize) -> Expression {
        let (json, line) = (value.get(), self.line(value));
        let of_string = |text: String| match strings {
            Strings::Expressions => parse_expression(&text, line),
            Strings::Templates if text.contains("${") || text.contains("%{") => parse_template(&text, line),
            _ => Expression::text(&text, line),
        };
        let inner = |value| self.expression(value, strings, depth - 1);
        let form = match json.as_bytes().first() {
            _ if depth == 0 => Form::TOO_DEEP,
            Some(b'"') => return of_string(serde_json::from_str(json).unwrap_or_default()),
            Some(b'[') => {
                Form::Tuple(serde_json::from_str::<Vec<&RawValue>>(json).into_iter().flatten().map(inner).collect())
            }
            Some(b'{') => {
                Form::Object(entries(value).into_iter().map(|(key, value)| (of_string(key), inner(value))).collect())
            }
            Some(b'n') => Form::Null,
            Some(b't' | b'f') => Form::Bool(json == "true"),
            _ => Form::Number(json.into()),
        };
        Expression { line, form }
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
