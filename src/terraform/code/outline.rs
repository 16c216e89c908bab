//! A file's blocks and values with their places in its text, for those who need more than its top level.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::hcl::{children, in_body, tree};

/// What lies deeper than this is `Shape::Other`.
const DEEPEST: usize = 24;

/// A block, an argument, an entry of an object, or an item of a list.
#[derive(Clone, Debug)]
pub struct Part {
    /// A block's keyword and labels, with dots between them. An item has no name.
    pub name: String,
    pub span: Range<usize>,
    /// The same without its name.
    pub value: Range<usize>,
    pub shape: Shape,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Block,
    Object,
    List,
    /// A call of this function. The parts are its arguments.
    Function(String),
    /// A string with nothing to fill in.
    Text(String),
    Other,
}

impl Part {
    pub fn part(&self, name: &str) -> Option<&Self> {
        self.parts.iter().find(|part| part.name == name)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Every plain string in it.
    pub fn texts(&self) -> Vec<&str> {
        self.text().into_iter().chain(self.parts.iter().flat_map(Self::texts)).collect()
    }
}

/// The error is the offset of the first fault.
pub fn outline(text: &str) -> Result<Vec<Part>, usize> {
    Ok(body(tree(text)?.root_node(), text, DEEPEST))
}

/// The lines, from 0, that go on with a heredoc or a comment. None if the text does not parse.
pub fn verbatim_lines(text: &str) -> Option<BTreeSet<usize>> {
    let (tree, mut lines) = (tree(text).ok()?, BTreeSet::new());
    let mut waiting = vec![tree.root_node()];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "heredoc_template" | "comment" => lines.extend(node.start_position().row + 1..=node.end_position().row),
            _ => waiting.extend(node.named_children(&mut node.walk())),
        }
    }
    Some(lines)
}

fn body(node: Node, text: &str, depth: usize) -> Vec<Part> {
    let blocks = in_body(node, "block").into_iter().map(|block| {
        let mut cursor = block.walk();
        let words = block.named_children(&mut cursor).filter(|word| matches!(word.kind(), "identifier" | "string_lit"));
        let words: Vec<_> = words.map(|word| text[word.byte_range()].trim_matches('"')).collect();
        let start = children(block, "block_start").first().map_or(block.start_byte(), Node::start_byte);
        Part {
            name: words.join("."),
            span: block.byte_range(),
            value: start..block.end_byte(),
            shape: Shape::Block,
            parts: depth.checked_sub(1).map(|depth| body(block, text, depth)).unwrap_or_default(),
        }
    });
    let mut parts: Vec<_> =
        blocks.chain(in_body(node, "attribute").into_iter().filter_map(|node| named(node, text, depth))).collect();
    parts.sort_by_key(|part| part.span.start);
    parts
}

/// An argument, or an entry of an object.
fn named(node: Node, text: &str, depth: usize) -> Option<Part> {
    let name = &text[node.named_child(0)?.byte_range()];
    let value = value(children(node, "expression").pop()?, text, depth);
    Some(Part {
        name: literal(name).unwrap_or_else(|| name.to_owned()),
        span: node.start_byte()..value.span.end,
        ..value
    })
}

fn value(expression: Node, text: &str, depth: usize) -> Part {
    let mut inner = expression;
    while matches!(inner.kind(), "expression" | "collection_value")
        && let Some(only) = inner.named_child(0).filter(|only| only.byte_range() == expression.byte_range())
    {
        inner = only;
    }
    let items = |node| children(node, "expression").into_iter().map(|item| value(item, text, depth - 1)).collect();
    let (shape, parts) = match inner.kind() {
        _ if depth == 0 => (Shape::Other, Vec::new()),
        "tuple" => (Shape::List, items(inner)),
        "object" => {
            let entries = children(inner, "object_elem").into_iter();
            (Shape::Object, entries.filter_map(|entry| named(entry, text, depth - 1)).collect())
        }
        "function_call" => {
            let name = children(inner, "identifier").pop().map_or("", |name| &text[name.byte_range()]);
            (
                Shape::Function(name.to_owned()),
                children(inner, "function_arguments").pop().map(items).unwrap_or_default(),
            )
        }
        _ => (literal(&text[expression.byte_range()]).map_or(Shape::Other, Shape::Text), Vec::new()),
    };
    Part { name: String::new(), span: expression.byte_range(), value: expression.byte_range(), shape, parts }
}

/// The text of a plain string, which is quoted as JSON quotes one.
fn literal(written: &str) -> Option<String> {
    serde_json::from_str(written).ok().filter(|text: &String| !text.contains("${"))
}
